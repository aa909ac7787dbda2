import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder, toolgate } from '../support/process.js';
import { reported } from '../support/reported.js';
import { testServer } from '../support/stdio.js';
import { serverEnv, useToolgate } from '../support/toolgate.js';

function fileOf(text: string) {
  const file = join(scratchFolder(), 'mcp.json');
  writeFileSync(file, text);
  return file;
}

const { files, wiki } = reported('stdio.client-fields').input.file.mcpServers;
const server = testServer([], { sandbox: false });
const entry = (more: object) => JSON.stringify({ ...server, ...more });
const refusing = `
  require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const error = { code: -32000, message: 'The licence ' + process.env.API_TOKEN + ' has expired' };
    console.log(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, error }));
  });`;

const file = fileOf(`// Copied from several clients.
{
  "globalShortcut": "",
  "mcpServers": {
    "//": "Ask before you add one.",
    "files": ${JSON.stringify({ ...files, ...server, timeout: 60, transportType: 'stdio' })},
    "wiki": ${JSON.stringify({ ...wiki, url: `${wiki.url}?key=the-wikis-key` })},
    "off": ${entry({ disabled: true })},
    "Brave Search": ${entry({})},
    "nosy": ${entry({ env: { URL: '${DATABASE_URL}', KEY: '${env:TOOLGATE_SECRET_KEY}' } })},
    "refusing": ${entry({ args: ['-e', refusing], env: { API_TOKEN: 'its-own-token-1' } })},
  },
  /* VS Code's. */
  "inputs": [{ "type": "promptString", "id": "token" }],
  "servers": {
    "asks": ${entry({ env: { TOKEN: '${input:token}' } })},
    "filled": ${entry({
      type: 'stdio',
      env: { A: '${SITE}/a//b', B: '${env:SITE}', C: '${UNSET:-south}', D: null, E: 'ID' },
    }).replace('"ID"', '1844674407370955161')},
    "script": ${entry({ command: '/bin/sh', args: ['-c', 'exec "${0}" "${1}"', server.command, ...server.args] })},
  },
}`);
const world = useToolgate(() => ({ TOOLGATE_STDIO_FILE: file, SITE: 'north' }));

async function importOf(name: string) {
  await world.owner.apply({ upstreams: [{ name, kind: 'mcp', url: `stdio:${name}` }] });
  return (await world.owner.post(`/api/upstreams/${name}/import`)).body;
}

test("a client's file starts the servers that can run here, and the log names what was passed over", async () => {
  for (const name of ['files', 'script']) expect((await importOf(name)).tools.length).toBeGreaterThan(0);
  for (const name of ['wiki', 'off', 'nosy', 'asks'])
    expect((await importOf(name)).error.message).toContain('TOOLGATE_STDIO_FILE');
  const warnings = world.server.command.logs.filter(({ msg }) => msg === 'stdio_file_warning');
  expect(warnings.map(({ warning }) => warning)).toEqual(
    [
      /files .*: alwaysAllow, timeout, transportType/,
      /wiki .* remote server/,
      /off .* disabled/,
      /Brave Search .* Rename it/,
      /nosy .*\$\{DATABASE_URL\} and \$\{env:TOOLGATE_SECRET_KEY\} cannot be filled/,
      /asks .*\$\{input:token\} cannot be filled/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(JSON.stringify(warnings)).not.toContain('the-wikis-key');
});

test('placeholders are filled in, and numbers keep their digits', async () => {
  await importOf('filled');
  const { PATH: _, HOME: __, ...env } = (await world.caller.invoke('filled_about')).body.result.env;
  expect(env).toEqual({ A: 'north/a//b', B: 'north', C: 'south', E: '1844674407370955161' });
});

test("a server's refusal of the handshake is quoted, without its secrets", async () => {
  expect((await importOf('refusing')).error.message).toContain('handshake: The licence [masked] has expired');
});

test.each([
  [
    `{"mcpServers":{"a":${entry({ disable: true, Sandbox: true, evn: {}, arg: [] })}}}`,
    /a.disable .*disabled; .*sandbox; .*env; .*args/,
  ],
  [`{"mcpServers":{"a":${entry({ disabled: 'yes' })}}}`, /a.disabled must be/],
  ['{"mcpservers":{}}', /needs mcpServers, or servers/],
])('a slip in one of our fields stops the start: %#', async (text, fault) => {
  const env = { ...serverEnv(world.database), TOOLGATE_STDIO_FILE: fileOf(text) };
  expect(await toolgate(['start'], env)).toMatchObject({ code: 1, stderr: expect.stringMatching(fault) });
});
