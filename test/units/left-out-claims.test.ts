import fc from 'fast-check';
import { mayLoseLimits } from '../../libs/access/src/sso/left-out-claims.js';
import { principalOf } from '../../libs/access/src/sso/map-claims.js';
import { holds } from '../support/properties.js';

const roles = new Map<string, any>(
  ['allow', 'ask', 'deny'].map((decision) => [
    decision,
    { name: decision, rules: [{ decision, tools: ['*'] }] },
  ]),
);
const groups = fc.subarray(['a', 'b', 'c']);
const mapping = fc.record({
  match: fc.record({ groups, site: fc.constantFrom('east', 'west') }, { requiredKeys: [] }),
  roles: fc.subarray([...roles.keys()]),
  attributes: fc.constantFrom({}, {}, {}, { barred: 'x' }, { barred: { claim: 'groups' } }),
});

test('a token that is accepted without its groups has every limit that it would have with them', () => {
  let accepted = 0;
  holds(
    fc.property(fc.array(mapping, { maxLength: 3 }), groups, (mappings: any[], real) => {
      const userWith = (claims: object) => ({ subject: 's', claims: { site: 'east', ...claims } });
      const limitsOf = (claims: object) => {
        const principal = principalOf(userWith(claims), mappings);
        return [principal.roles.filter((role) => role !== 'allow'), principal.attributes];
      };
      const byName = new Map(mappings.map((each, index) => [String(index), each]));
      expect(mayLoseLimits(userWith({ groups: real }), byName, roles)).toBe(false);
      if (mayLoseLimits(userWith({ hasgroups: true }), byName, roles)) return;
      accepted += Number(mappings.length > 0);
      expect(limitsOf({ hasgroups: true })).toEqual(limitsOf({ groups: real }));
    }),
  );
  expect(accepted).toBeGreaterThan(50);
});
