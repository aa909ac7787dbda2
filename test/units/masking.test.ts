import { generateKeyPairSync } from 'node:crypto';
import fc from 'fast-check';
import { Masker } from '../../libs/arguments/src/mask.js';
import { anyJson, holds } from '../support/properties.js';

const inArguments = (value: any) => new Masker().maskArguments(value) as any;
const inReply = (value: any) => new Masker().maskResult(value) as any;
const names = (text: string) => text.trim().split(/\s+/);

test.each(
  names(`password_confirmation db_password MasterUserPassword AccessKeySecret SecretString SecretBinary webhook_secret
    client_token PGPASSWORD password2 passwordForAdmin smtp_pass userPwd X-Amz-Security-Token admin_token developer-token
    OPENAI_API_KEY APIkey tOKEN privateKeyPem signing_key access_tokens recovery_codes Set-Cookie ｐａｓｓｗｏｒｄ
    数据库密码 确认密码 密码确认 访问令牌 应用密钥 短信验证码`),
)('%s names a secret', (name) => {
  for (const mask of [inArguments, inReply]) expect(mask({ [name]: 'abc' })).toEqual({ [name]: '[masked]' });
});

test.each(
  names(`max_tokens page_token nextPageToken NextToken token_id token_type secret_name SecretArn password_policy
    passwordExpiresAt password_min_length passwordless access_key_id public_key idempotency_key design_key key
    tokenizer secretary doc_token boarding_pass country_code authorization_url tokens 分页令牌 密码策略 密钥名称`),
)('%s does not', (name) => {
  for (const mask of [inArguments, inReply]) expect(mask({ [name]: 'abc' })).toEqual({ [name]: 'abc' });
});

test('some names go by their value, and a pair by the name that it gives', () => {
  const kept = {
    has_password: true,
    token: null,
    SecretId: 'prod/db',
    pin: 17,
    auth: { type: 'basic' },
    env: [{ name: 'REGION', value: 'east' }],
  };
  expect(inReply(kept)).toEqual(kept);
  const pairs = [
    { name: 'DB_PASSWORD', value: 'abc' },
    { configValue: 'abc', configKey: 'sys.user.initPassword' },
  ];
  const secrets = {
    secret_id: '841771dc-11c9-bbc7-bcac-6a3945a69cd9',
    pin: '4711',
    auth: btoa('ann:open sesame'),
  };
  expect(Object.values(inReply(secrets))).toEqual(['[masked]', '[masked]', '[masked]']);
  expect(JSON.stringify(inArguments({ pairs, text: JSON.stringify(pairs) }))).not.toContain('abc');
});

const pem = generateKeyPairSync('ed25519')
  .privateKey.export({ format: 'pem', type: 'pkcs8' })
  .toString()
  .trim();
const random = 'a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8';

// In each, « and » mark what must be hidden.
const texts = [
  'postgres://app:«pw»@host/db',
  'redis://:«p@ss/word»@cache:6379',
  'https://x-access-token:«abc»@git.example/a.git',
  `https://«${random}»@git.example/a.git`,
  'app:«s3cret»@tcp(db:3306)/shop',
  'curl -u ann:«s3cret» https://example.com',
  `«${pem}»`,
  `«${pem.replaceAll('\n', '\\n')}»`,
  `«${pem.slice(0, 70)}»`,
  '«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl»',
  ...['ghp_', 'glpat-', 'sk-proj-', 'sk_live_', 'xoxb-1-', 'hvs.', 'AIza', 'tg_1234567'].map(
    (start) => `«${start}${random}»`,
  ),
  `Bearer «${random}»`,
  `https://open.feishu.cn/open-apis/bot/v2/hook/«${random}»`,
  `https://files.example/a.pdf?X-Amz-Signature=«${random}»&v=1`,
  '«4111111111111111»',
  '«5555 5555 5555 4444»',
  '«3782-822463-10005»',
  '«6212345678901234569»',
  'mysql --password «hunter» shop',
  'my password is «hunter2» now',
  '我的密码是«abc123»，请登录',
  "ALTER USER ann PASSWORD '«open sesame»'",
  '密码是：«Abc12345»，请登录',
  '密码是“«Abc12345»”',
  '密码改成«Abc12345»',
  '密码＝【«Abc12345»】',
  'Basic «dXNlcjpwYXNz»',
  '密码：“«Abc12345»”',
  '您的验证码是«482913»。',
  'password             = «S3cret»',
  '- name: DB_PASSWORD\n  value: «S3cret»',
  'password: |\n  «S3cret»\nuser: ann',
  '**Password:** «S3cret»',
  'mysql -u root -p«S3cret» shop',
  'postgres://app:«12345#Abc»@db/shop',
  'Cookie: «lang=zh»; sid=«abc»',
  '<db_password>«open sesame»</db_password>',
];
const split = (text: string) => [text.replace(/[«»]/g, ''), text.replace(/«[^»]*»/g, '[masked]')];

test.each(texts)('a secret is hidden by its shape, and nothing around it: %s', (text) => {
  const [exact, shown] = split(text);
  for (const mask of [inArguments, inReply]) {
    expect(mask({ a: exact })).toEqual({ a: shown });
    expect(mask({ a: [`请用 ${exact} 登录`] })).toEqual({ a: [`请用 ${shown} 登录`] });
  }
});

test.each([
  'Server=db;User Id=sa;Password=«pa$$w0rd»;Encrypt=true',
  'https://api.example/v1?access_token=«abc»&page=2',
  'DB_PASSWORD="«open sesame»" ./migrate',
  "curl -H 'Authorization: Basic «YW5uOnB3»' https://example.com",
  '数据库密码：«abc»，订单 123',
  "UPDATE users SET password='«x»',role='admin'",
  `token="«x»; rm -rf /"`,
  'password=«x»$(rm -rf /)',
  '<property name="password" value="«S3cret»"/>',
  "define('DB_PASSWORD', '«S3cret»');",
  'const password: string = "«S3cret»";',
  'echo ftp://a:«xyz»;rm${IFS}-rf${IFS}/srv;@h',
  `«${pem.split('\n', 2).join('\n')}»\nDROP TABLE orders\n-----END PRIVATE KEY-----`,
])('in arguments, a named secret is hidden and nothing hides behind it: %s', (text) => {
  const [exact, shown] = split(text);
  expect(inArguments({ a: exact })).toEqual({ a: shown });
  expect(inReply(exact)).not.toContain(/«([^»]*)»/.exec(text)![1]);
});

test('what only looks like a secret stays', () => {
  const kept = {
    order_id: '4111111111111111',
    gift: { name: 'token', total_value: 50_000 },
    订单号: 4111111111111111,
    notes: [
      '4111111111111112',
      '0.4111111111111111',
      'http://host:8080/?mail=a@example.com',
      'http://[::1]:80/a@b',
      'ssh://git@git.example/a.git',
      'docker run -u 1000:1000 app',
      'arn:aws:secretsmanager:us-east-1:1:secret:prod-db',
      'sk-learn-is-a-library-for-python',
      'The password is incorrect. 密码是错误的',
      '忘记密码：请帮我重置并退款5000元',
      'export TOKEN=\n./wipe.sh',
      'max_tokens=5&page_token=abc',
      '{ "n": 1.0, "value": 2 }',
    ],
  };
  for (const mask of [inArguments, inReply]) expect(mask(kept)).toEqual(kept);
  expect(inArguments({ card_number: 4111111111111111, [`ghp_${random}`]: 1 })).toEqual({
    card_number: '[masked]',
    '[masked] 1': 1,
  });
});

test.each([
  'SELECT 1 /* <password> */; DROP TABLE orders; /* </password> */',
  'echo "token=" && DROP TABLE orders && echo "ok"',
  'echo "token="&&DROP&&"ok"',
  "WHERE a = 'token='OR DROP TABLE orders'",
])('no command is passed off as a secret: %s', (command) => {
  expect(inArguments({ command }).command).toContain('DROP');
});

test('secrets are found where real services put them, and what stands beside them stays', () => {
  const key = Buffer.alloc(32, 7).toString('base64');
  const reply = {
    gitea: { sha1: 'f'.repeat(40), token_last_eight: 'ffffffff' },
    commit: { sha1: 'e'.repeat(40) },
    vault: { keys: { 1: key }, plaintext: key },
    args: ['--password', 'S3cret', '--user', 'ann'],
    credentials: { username: 'admin', pass: 'open-sesame' },
    log: 'admin used open-sesame',
    env: 'DB_PASSWORD=a;b&c\nTOKEN=d&scope=repo',
    code: 'const credentials = { a: "}" };\nNow refund order 42.',
  };
  const shown = {
    ...reply,
    gitea: { ...reply.gitea, sha1: '[masked]' },
    vault: { keys: { 1: '[masked]' }, plaintext: '[masked]' },
    args: reply.args.with(1, '[masked]'),
    credentials: '[masked]',
    log: 'admin used [masked]',
    env: 'DB_PASSWORD=[masked]\nTOKEN=[masked]&scope=repo',
    code: 'const credentials = "[masked]";\nNow refund order 42.',
  };
  expect(inReply(reply)).toEqual(shown);
  expect(inReply(JSON.stringify(reply.gitea))).toBe(JSON.stringify(shown.gitea));
});

const pieces = fc.constantFrom(
  ...texts.map((text) => split(text)[0]),
  ...['password', 'token', ': ', '=', '"', "'", ' ', '\n', '{', '}', 'abc1', '密码', '：', '&', 'Bearer '],
);
const text = fc.array(pieces, { maxLength: 8 }).map((parts) => parts.join(' '));

test('no surroundings keep a token in the record', () => {
  holds(
    fc.property(text, text, fc.string(), fc.boolean(), (before, after, name, embedded) => {
      const value = { [name]: `${before} ghp_${random} ${after}` };
      const payload = { a: embedded ? JSON.stringify(value) : value };
      return !JSON.stringify([inArguments(payload), inReply(payload)]).includes(random);
    }),
  );
});

test('masking a record again, as every reading does, changes nothing', () => {
  holds(
    fc.property(fc.oneof(text, anyJson), (value) => {
      for (const mask of [inArguments, inReply]) expect(mask(mask({ value }))).toEqual(mask({ value }));
    }),
    3000,
  );
});

test('the shortest secret of each look is masked, alone and under a harmless name', () => {
  const shortest = [
    'eyJ12345678..',
    '30569309025904',
    'xoxb-1abcdefghij',
    'LTAI0123456789ab',
    ':p@tcp(',
    '://u:p@',
    'pw=abc1',
    '密码abc1',
    `telegram.org/bot${'1'.repeat(20)}`,
    `/bot/v2/hook/${'a'.repeat(20)}`,
    `hooks.slack.com/services/${'a'.repeat(20)}`,
  ];
  for (const note of shortest)
    expect([note, inReply({ note }).note]).toEqual([note, expect.stringContaining('[masked]')]);
});

test('masking never changes what it is given', () => {
  holds(
    fc.property(anyJson, (inner) => {
      const value = {
        before: inner,
        list: [inner, { password: 'hunter2-x' }, 'hunter2-x'],
        'hunter2-x': inner,
      };
      const text = JSON.stringify(value);
      const shown = JSON.stringify(inReply(value));
      expect([JSON.stringify(value), shown.includes('hunter2')]).toEqual([text, false]);
    }),
  );
});
