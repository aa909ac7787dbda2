import { readdirSync } from 'node:fs';

const libs = readdirSync(new URL('libs', import.meta.url)).join('|');

export default {
  roots: ['<rootDir>/test'],
  testMatch: [`**/*.${process.env.TEST_SUITE ?? 'test'}.ts`],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {
    [`^#(${libs})$`]: '<rootDir>/libs/$1/src/index.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  transform: {
    '\\.ts$': ['@swc/jest', { jsc: { parser: { syntax: 'typescript' }, target: 'es2023' } }],
  },
  globalSetup: '<rootDir>/test/support/start-postgres.mjs',
  globalTeardown: '<rootDir>/test/support/stop-postgres.mjs',
  // Tests mostly wait for servers, so one more worker than the default pays even on two cores.
  maxWorkers: 2,
  testTimeout: 90_000,
};
