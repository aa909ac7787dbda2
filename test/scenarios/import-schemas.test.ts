import { objectOf, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

test('an import keeps a closed schema closed, and names what it does not check', async () => {
  const schema = objectOf({
    box: { $ref: '#/components/schemas/Box', properties: { admin: { type: 'boolean' } } },
    tree: { $dynamicRef: '#node' },
  });
  const { body } = await world.owner.post('/api/upstreams/up/import', {
    document: {
      openapi: '3.1.0',
      paths: {
        '/boxes': { post: { requestBody: { required: true, content: { 'application/json': { schema } } } } },
      },
      components: {
        schemas: { Box: { ...objectOf({ kg: { type: 'number' } }), unevaluatedProperties: false } },
      },
    },
  });
  expect(body.warnings).toContainEqual({
    path: 'POST /boxes',
    message: '$dynamicRef is left for the upstream to check',
    wording: { code: 'openapi_keyword_unchecked', values: { keyword: '$dynamicRef' } },
  });
  const [{ name }] = body.tools;
  expect((await world.caller.invoke(name, { body: { box: { kg: 1 } } })).body.error).toBeUndefined();
  expect((await world.caller.invoke(name, { body: { box: { admin: true } } })).body.error.message).toContain(
    'box.admin: is not a known argument',
  );
});
