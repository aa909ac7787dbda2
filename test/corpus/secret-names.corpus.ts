import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { Masker } from '../../libs/arguments/src/mask.js';

const folder = join(process.env.CORPUS_DIR!, 'openapi');

/** Model-labelled: the names in these documents whose value would let someone in. */
const secrets =
  `access_token access_tokens refresh_token id_token token interaction_token webhook_token external_auth_token
  secret client_secret uaa_client_secret oidc_client_secret access_key access_secret credential access_credential api_key
  password newPassword oldPassword new_password old_password ldap_search_password Authorization auth_header auth_info`.split(
    /\s+/,
  );

function namesIn(node: any): string[] {
  if (typeof node !== 'object' || node === null) return [];
  const own = [
    ...Object.keys(node.properties ?? {}),
    ...(node.in && typeof node.name === 'string' ? [node.name] : []),
  ];
  return [...own, ...Object.values(node).flatMap(namesIn)];
}

test('of the names in real APIs, every secret is masked, and few others', () => {
  const documents = readdirSync(folder).filter((file) => /\.(json|yaml)$/.test(file));
  const names = new Set(
    documents.flatMap((file) => namesIn(parse(readFileSync(join(folder, file), 'utf8')))),
  );
  const hidden = [...names].filter((name) => new Masker().maskArguments({ [name]: 'abc' })![name] !== 'abc');
  expect(names.size).toBeGreaterThan(1300);
  expect(secrets.filter((name) => !hidden.includes(name))).toEqual([]);
  // The key of a data set, and two hints for a form.
  expect(hidden.filter((name) => !secrets.includes(name)).sort()).toEqual([
    'access_key_data',
    'access_secret_data',
    'apiKey',
  ]);
});
