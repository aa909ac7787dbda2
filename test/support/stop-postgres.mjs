import { rmSync } from 'node:fs';

export default async function stopPostgres() {
  await globalThis.cluster.stop('immediate');
  rmSync(globalThis.cluster.folder, { recursive: true, force: true });
}
