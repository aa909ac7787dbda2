import { posix, win32 } from 'node:path';
import { unescape } from 'node:querystring';
import fc from 'fast-check';
import { ToolAbility } from '#access';
import { holds } from '../support/properties.js';

const caller = { name: 'Ann', attributes: { home: '/home/Ann/' } };

/** Whether an allow with these tests lets the value through, and whether a deny does. */
function passes(tests: object) {
  const rule = (decision: string, when?: object) => ({ decision, tools: ['t'], when });
  const under = (...rules: object[]) => {
    const ability = new ToolAbility([{ name: 'role', rules: rules as never }]);
    return (v: any) => ability.mayCall({ name: 't' }, { v }, caller).reason === 'allowed';
  };
  return {
    allow: under(rule('allow', { v: tests })),
    deny: under(rule('allow'), rule('deny', { v: tests })),
  };
}

test.each([
  [
    { startsWith: '/srv/docs/' },
    ['/srv/docs/', '/srv/docs/a/../手册 1.txt', '/srv/docs//a..b', '/srv/docs/a/..', '/srv/docs/100%'],
    [
      ...[
        '..',
        '%2e%2e',
        '%252e%252E',
        '．．',
        '..;',
        '%2e%2e;x',
        '..%00',
        'a%2fb/../..',
        'a\\b/../..',
        '/..',
        '.\t.',
      ].map((dots) => `/srv/docs/${dots}/hr`),
      '/srv/docs/..\\hr',
      '/srv/docs/.. ',
      '/srv/docs/../../../srv/docs/a',
      '/SRV/docs/a',
    ],
  ],
  [
    { startsWith: 'https://a/pub/' },
    ['https://a/pub/', 'https://a/pub/文档?next=https://a/b', 'https://a/pub/a%20b'],
    ['https://a/pub/../admin?/../pub/', 'https://a/pub/../../a/pub/', 'https://a/pub/a%2fb/../..%2fadmin'],
  ],
  [{ startsWith: 'https://a' }, ['https://a', 'https://a/b'], []],
  [{ startsWith: 'C:\\Docs\\' }, ['C:\\Docs\\a\\..\\b'], ['C:\\Docs\\..\\hr', 'C:\\Docs\\../hr']],
  [{ startsWith: './' }, ['./', './a/../b'], ['./../a']],
  [{ startsWith: { caller: 'attributes.home' } }, ['/home/Ann/a'], ['/home/Ann/../Bob/a']],
  [{ eq: 'CN' }, ['CN'], ['cn', 'CN ']],
  [
    { endsWith: '.md' },
    ['https://a/b.md', '/src/C#/a.md'],
    ['pay.txt\0.md', 'https://a/pay.txt#.md', 'https://a/pay.txt?.md'],
  ],
  [{ startsWith: 'https://a/#/orders?' }, ['https://a/#/orders?id=1'], []],
  [{ matches: '^https://a/find\\?q=\\w+$' }, ['https://a/find?q=b'], []],
  [{ matches: '^https://\\S+$' }, ['https://a/b%20c'], ['https://a/b c', 'https://a/b%0Ac']],
  [
    { matches: '^https://a/[\\w%.-]*$' },
    ['https://a/%E4%B8%AD.pdf'],
    ['https://a/b%2Fc', 'https://a/b%EF%BC%8Fc'],
  ],
  [{ in: ['a//b', '１％', ' x', '.', 'a%20b'] }, ['a//b', '１％', ' x', '.', 'a%20b'], ['a/b']],
  [{ notIn: ['payroll'] }, ['wiki', 'Wiki'], ['Payroll', 'payroll/']],
  [{ some: { eq: 'a' } }, [['a', 'A']], [['A']]],
  [{ matches: '^/srv/docs/.*$' }, ['/srv/docs/', '/srv/docs/文档'], ['/srv/docs/../hr']],
  [{ matches: '^https?://[a-z]+\\.a\\.com(/.*)?$' }, ['https://w.a.com', 'http://w.a.com/文档'], []],
  [{ matches: '^[A-Z]{2}[^a-z]$' }, ['CNX'], ['cnx']],
  [{ matches: '^（[\\p{Script=Han}，。]+）$' }, ['（你好，世界。）'], []],
  [{ matches: '^C:\\\\docs[\\\\]\\w+$' }, ['C:\\docs\\a'], []],
])('an allow with %j holds on every reading, or not at all', (tests, good, bad) => {
  expect([...good, ...bad].filter(passes(tests).allow)).toEqual(good);
});

test.each([
  [
    { eq: 'payroll' },
    ['payrolls', 'pay roll'],
    [
      'Payroll',
      ' payroll\n',
      'ｐａｙｒｏｌｌ',
      'payr%6Fll',
      '%20PAYROLL',
      './payroll/',
      'a/../payroll',
      'pay\u200broll',
    ],
  ],
  [{ eq: 'Payroll' }, ['wiki'], ['payroll']],
  [{ ne: 'CN' }, ['CN'], ['cn']],
  [
    { startsWith: '/srv/hr/' },
    ['/srv/hr-public/a', '/srv/docs/a'],
    ['/srv//hr/a', '/srv/./HR/a', '/../srv/hr/a', '\\srv\\hr\\a', '/SRV/a／b/../hr/a', '/srv/docs/../hr/.'],
  ],
  [
    { startsWith: 'https://a/admin/' },
    ['https://a/pub/'],
    ['https://a/../admin/x', 'https://u@A:443/admin/', 'https:a\\admin\\'],
  ],
  [{ startsWith: 'rm ' }, ['rmdir a'], [' RM a']],
  [{ startsWith: '/srv/.' }, ['/srv/a'], ['/srv//.env']],
  [{ endsWith: '.env' }, ['a.envy'], ['.ENV', '.env/.', '%2eenv ']],
  [{ endsWith: '/' }, ['a'], ['a/']],
  [{ endsWith: '.env' }, ['https://a/b?c'], ['https://a/.env#', 'https://a/.env?x', '/.env?x']],
  [{ startsWith: '/srv/hr/' }, ['docs/hr/a', 'a.txt', ''], ['/srv/hr', 'hr/a', '../srv/hr/a', './HR']],
  [{ in: ['/srv/hr/a'] }, ['docs/a', 'r/a'], ['hr/a']],
  [{ eq: 'https://a/b?id=1' }, ['https://a/b?id=2', 'https://a/b'], ['https://A/b?id=1']],
  [{ startsWith: '//' }, ['/a/b'], ['//a', '%2f/a']],
  [
    { matches: 'secret|//|\\\\|%2e|%2f|[\\\\]|\\.\\.' },
    ['/a/b.txt', '请稍等……'],
    ['a//b', 'a\\b', 'a%2Fb', '．．'],
  ],
  [{ every: { eq: 'a' } }, [['A', 'b']], [['A', 'a']]],
  [{ matches: 'DROP\\s+TABLE' }, ['SELECT 1'], ['drop table a', 'ＤＲＯＰ　ｔａｂｌｅ']],
  [{ matches: '^/etc/' }, ['/srv/etc/'], ['/srv/../ETC/passwd']],
  [{ matches: '/\\.\\./' }, ['/a/b'], ['/a/%2e%2e/b']],
])('a deny with %j holds on any reading', (tests, good, bad) => {
  expect([...good, ...bad].filter(passes(tests).deny)).toEqual(good);
});

const pieces = [
  '/',
  '/',
  '/',
  '..',
  '..',
  '.',
  '\\',
  '%2f',
  '%2e%2e',
  '%252f',
  '%5c',
  '／',
  'a',
  'docs',
  'hr',
  'HR',
  '?',
  ' ',
];
const path = fc
  .array(fc.constantFrom(...pieces), { maxLength: 14 })
  .map((parts) => `/docs/${parts.join('')}`);

/** What real programs make of a path. */
const upstreams: ((path: string) => string)[] = [
  (text) => posix.resolve(text),
  (text) => posix.resolve(unescape(text)),
  (text) => posix.resolve(unescape(unescape(text))),
  (text) => posix.resolve(text.trim().normalize('NFKC')),
  (text) => win32.resolve('C:\\', text).slice(2).replaceAll('\\', '/').toLowerCase(),
  (text) => new URL(`http://host${text}`).pathname,
  (text) => posix.resolve(unescape(new URL(`http://host${text}`).pathname)),
];

test.each([
  [{ startsWith: '/docs/' }, { startsWith: '/hr/' }],
  [{ matches: '^/docs/.*$' }, { matches: '^/hr/' }],
])('no path gets out of a folder that %j allows, or into one that is denied', (inDocs, inHr) => {
  const [{ allow }, { deny }] = [passes(inDocs), passes(inHr)];
  const seen = { left: 0, entered: 0, allowed: 0 };
  holds(
    fc.property(path, (text) => {
      const places = upstreams.map((resolve) => resolve(text));
      const left = places.some((place) => !`${place}/`.startsWith('/docs/'));
      const entered = places.some((place) => /^\/hr\/./.test(place));
      seen.left += Number(left);
      seen.entered += Number(entered);
      seen.allowed += Number(allow(text));
      return !(left && allow(text)) && !(entered && deny(text));
    }),
    20_000,
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(5);
});

test('a rule still allows the very value that it spells out, and no value gets past both an allow and a deny', () => {
  const text = fc
    .array(fc.constantFrom(...pieces, 'https://', 'C:', '，', '中', '%20', '(', '#'), {
      minLength: 1,
      maxLength: 6,
    })
    .map((parts) => parts.join(''));
  holds(
    fc.property(
      text,
      text,
      fc.constantFrom('eq', 'ne', 'startsWith', 'endsWith'),
      (value, other, operator) => {
        const matches = `^${value.replace(/[\\.?(]/g, '\\$&')}$`;
        const { allow, deny } = passes({ [operator]: other });
        expect([passes({ eq: value }).allow(value), passes({ matches }).allow(value)]).toEqual([true, true]);
        expect(allow(value) && deny(value)).toBe(false);
      },
    ),
    1000,
  );
});
