// Lowest first. A lib may import only those before it.
const libs = [
  'kernel',
  'contracts',
  'platform',
  'arguments',
  'audit',
  'connectors',
  'registry',
  'access',
  'releases',
  'configuration',
  'snapshot',
  'imports',
  'calls',
  'queue',
  'workflows',
  'routing',
  'agent',
  'preview',
  'edge',
];

const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    ...libs.map((lib, index) =>
      forbid(
        'imports-go-down',
        { path: `^libs/${lib}/` },
        { path: '^(apps|examples|libs)/', pathNot: `^libs/(${libs.slice(0, index + 1).join('|')})/` },
      ),
    ),
    forbid('every-lib-has-a-place', { path: '^libs/', pathNot: `^libs/(${libs.join('|')})/` }, {}),
    forbid(
      'through-the-index',
      { path: '^((?:apps|libs)/[^/]+)/' },
      { path: '^libs/', pathNot: ['^$1/', '/src/index\\.ts$'] },
    ),
    forbid(
      'servers-stand-alone',
      { path: '^apps/(gateway|admin)/' },
      { path: '^apps/', pathNot: '^apps/$1/' },
    ),
    forbid(
      'nest-stays-at-the-edge',
      { path: '^libs/', pathNot: '^libs/edge/' },
      { path: 'node_modules/(@nestjs|fastify)/' },
    ),
    // Its types come from the contracts, and everything else from the public API.
    forbid(
      'the-console-is-a-client',
      { path: '^apps/admin/console/src/' },
      { path: '^(libs|apps/admin/src)/', pathNot: '^libs/kernel/', dependencyTypesNot: ['type-only'] },
    ),
    forbid('no-io', { path: '^libs/(kernel|contracts)/' }, { dependencyTypes: ['core'] }),
    forbid('no-cycle', {}, { circular: true }),
    { ...forbid('no-folder-cycle', { path: '^(apps|libs)/' }, { circular: true }), scope: 'folder' },
    forbid('resolvable', {}, { couldNotResolve: true }),
  ],
  options: {
    doNotFollow: 'node_modules',
    exclude: 'generated',
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'require', 'node', 'default'],
    },
  },
};
