import { Option, type Command } from 'commander';
import type { RemoteOptions } from './client/request.js';
import type { ApplyOptions } from './commands/apply.js';
import type { ExportManifestOptions } from './commands/export.js';
import type { ImportOptions } from './commands/import.js';
import type { ListToolsOptions, RestoreToolOptions } from './commands/tools.js';
import { commaList, list, number, remote } from './remote-command.js';

export function addRegistryCommands(program: Command): void {
  remote(program, 'apply <paths...>', 'admin')
    .description('create or update what YAML or JSON manifests name: files, folders, or - for standard input')
    .option('--dry-run', 'only report what would change')
    .option(
      '--check',
      "the same, and exit 1 on any change, or where a tool serves another version than the file's",
    )
    .option('--prune', 'also retire what they all omit, in the sections that they have')
    .option('--release', 'take release: now for each tool that has no release of its own')
    .option('--again', 'make a new version even of a definition that was rolled back')
    .addHelpText(
      'after',
      "\n${NAME} in an upstream's url or headers is filled from the environment; $${ stands for ${.",
    )
    .action(async (paths: string[], options: ApplyOptions) =>
      (await import('./commands/apply.js')).apply(paths, options),
    );

  remote(program, 'export', 'admin')
    .description("print the configuration as a YAML manifest, with each tool's stable version and no secrets")
    .option('--only <sections>', 'such as tools,groups,roles', commaList)
    .action(async (options: ExportManifestOptions) =>
      (await import('./commands/export.js')).exportManifest(options),
    );

  remote(program, 'import <upstream> [document]', 'admin')
    .description(
      "make tools from an OpenAPI document in a file or at a URL, or without one from an MCP server's list",
    )
    .option('--from <url>', 'first register the upstream at this address, if it is new')
    .option(
      '--header <name: value>',
      'for a new upstream, and for a document on its site; may be repeated',
      list,
    )
    .option('--query <name=value>', 'the same for a key in the query; that of --from goes here too', list)
    .option('--root <folder>', "from which the document may refer to files; default: the document's own")
    .option('--group <name>', "default: the last import's, or the upstream's name")
    .option(
      '--prefix <text>',
      "for the tools' names; default: the last import's, or the upstream's name and _",
    )
    .option('--tag <tag>', 'only operations with this tag; may be repeated, as may the next three', list)
    .option('--method <method>', 'only operations with this method', list)
    .option('--path <pattern>', 'only these paths, with * as a wildcard', list)
    .option('--tool <pattern>', 'only these tools of an MCP server', list)
    .addOption(
      new Option('--all', 'everything, and not only what the last import chose').conflicts([
        'tag',
        'method',
        'path',
        'tool',
      ]),
    )
    .option('--release', 'release at once the tools that serve nothing: new, restored or held earlier')
    .option('--restore', 'also bring back the tools of earlier imports that were retired')
    .option('--dry-run', 'only report what would change')
    .addHelpText(
      'after',
      '\nExamples:\n  toolgate import pets petstore.yaml --from http://127.0.0.1:9000/v3\n  toolgate import git http://127.0.0.1:3000/swagger.v1.json --header "Authorization: token $TOKEN"',
    )
    .action(async (upstream: string, file: string | undefined, options: ImportOptions) =>
      (await import('./commands/import.js')).importTools(upstream, file, options),
    );

  const tools = program.command('tools').description('list, retire and restore tools');
  const toolCommands = (): Promise<typeof import('./commands/tools.js')> => import('./commands/tools.js');

  remote(tools, 'list', 'admin', { isDefault: true })
    .description('list tools, with the version that each serves and any that waits')
    .option('--search <words>', 'only tools that have all these words')
    .option('--state <state>', 'only those that are held, candidate, disabled or retired')
    .action(async (options: ListToolsOptions) => (await toolCommands()).listTools(options));

  remote(tools, 'retire <tool>', 'admin')
    .description('retire a tool, or one of its versions')
    .argument('[version]', 'by default the whole tool', number)
    .action(async (tool: string, version: number | undefined, options: RemoteOptions) =>
      (await toolCommands()).retireTool(tool, version, options),
    );

  remote(tools, 'restore <tool>', 'admin')
    .description('bring a retired tool back, as a held version of what it last served')
    .option('--release', 'serve it at once')
    .action(async (tool: string, options: RestoreToolOptions) =>
      (await toolCommands()).restoreTool(tool, options),
    );
}
