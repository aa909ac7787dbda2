import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';

const text = (words: string) => ({ type: 'text', text: words });
const image = { type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo=' };
const resource = {
  type: 'resource',
  resource: { uri: 'test://resource', mimeType: 'text/plain', text: 'A resource.' },
};
const string = { type: 'string' };

// The tools that the suite calls, by the names and with the schema that it asks for.
const tools = {
  test_simple_text: { content: [text('Some text.')] },
  test_image_content: { content: [image] },
  test_audio_content: { content: [{ type: 'audio', mimeType: 'audio/wav', data: 'UklGRg==' }] },
  test_embedded_resource: { content: [resource] },
  test_multiple_content_types: { content: [text('All kinds:'), image, resource] },
  test_error_handling: { content: [text('It failed on purpose.')], isError: true },
  test_tool_with_progress: { content: [text('Finished.')] },
  test_custom_headers: { content: [text('Routed.')] },
  test_logging_tool: { content: [text('Nothing was logged.')] },
  test_streaming_elicitation: { content: [text('Nothing was asked.')] },
  json_schema_2020_12_tool: { content: [text('Taken.')] },
};

const schemas = {
  test_custom_headers: { type: 'object', properties: { region: { ...string, 'x-mcp-header': 'Region' } } },
  json_schema_2020_12_tool: JSON.parse(`{
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": { "address": { "$anchor": "addressDef", "type": "object", "properties": { "street": { "type": "string" }, "city": { "type": "string" } } } },
    "properties": {
      "name": { "type": "string" }, "phone": { "type": "string" }, "email": { "type": "string" },
      "address": { "$ref": "#/$defs/address" }, "contactMethod": { "type": "string", "enum": ["phone", "email"] }
    },
    "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
    "if": { "properties": { "contactMethod": { "const": "phone" } }, "required": ["contactMethod"] },
    "then": { "required": ["phone"] },
    "else": { "required": ["email"] },
    "additionalProperties": false
  }`),
};

/** An upstream on the official server SDK. */
export async function startFixture() {
  const handle = toNodeHandler(
    createMcpHandler(() => {
      const server = new Server({ name: 'fixture', version: '1' }, { capabilities: { tools: {} } });
      server.setRequestHandler('tools/list', () => ({
        tools: Object.keys(tools).map((name) => ({
          name,
          description: `The tool ${name}.`,
          inputSchema: schemas[name] ?? { type: 'object' },
        })),
      }));
      server.setRequestHandler('tools/call', async ({ params: { name, _meta } }, context) => {
        for (const progress of name.endsWith('progress') && _meta?.progressToken !== undefined
          ? [0, 50, 100]
          : []) {
          await context.mcpReq.notify({
            method: 'notifications/progress',
            params: { progressToken: _meta!.progressToken!, progress, total: 100 },
          });
          await sleep(50);
        }
        return tools[name];
      });
      return server;
    }),
  );
  const http = createServer((request, response) => void handle(request, response));
  await once(http.listen(0, '127.0.0.1'), 'listening');
  return http;
}
