import { toolgate } from './process.js';

/** The exit code, and each finding as `level: message` under its subject. */
export async function doctor(env: Record<string, string>) {
  const { stdout, code } = await toolgate(['doctor', '--json'], env);
  const said = JSON.parse(stdout).findings.map(({ subject, level, message }) => [
    subject,
    `${level}: ${message}`,
  ]);
  return { code, ...Object.fromEntries(said) };
}
