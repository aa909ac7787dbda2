import { OwnTool } from '#routing';

export const callTool = new OwnTool<{ name: string }>(
  'call_tool',
  'Calls a tool that search_tools found. Give its exact name, and arguments that fit its inputSchema.',
  {
    type: 'object',
    properties: {
      name: { type: 'string', description: "The tool's name." },
      arguments: {
        type: 'object',
        properties: {},
        additionalProperties: true,
        description: "The tool's arguments.",
      },
    },
    required: ['name'],
  },
);

export const getInvocation = new OwnTool<{ id: string }>(
  'get_invocation',
  'Fetches the result of a call that was still running or waiting for approval, and waits a while for it. Use it instead of calling that tool again.',
  {
    type: 'object',
    properties: { id: { type: 'string', description: 'The id that the call answered with.' } },
    required: ['id'],
  },
);
