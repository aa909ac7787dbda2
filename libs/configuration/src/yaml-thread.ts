import { parentPort, workerData } from 'node:worker_threads';
import { ok, writeJson } from '#kernel';
import { readYaml } from './read-yaml.js';

const { text, lenient } = workerData as { text: string; lenient: boolean };
const read = readYaml(text, { lenient });
// oxlint-disable-next-line unicorn/require-post-message-target-origin
parentPort?.postMessage(read.ok ? ok(writeJson(read.value[0] ?? null)) : read);
