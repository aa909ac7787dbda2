import { parentPort, workerData } from 'node:worker_threads';
import { ok, writeJson } from '#kernel';
import { readYaml } from './read-yaml.js';

const read = readYaml(String(workerData));
// oxlint-disable-next-line unicorn/require-post-message-target-origin
parentPort?.postMessage(read.ok ? ok(writeJson(read.value)) : read);
