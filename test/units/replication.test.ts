import { judgeReplication } from '../../apps/cli/src/doctor/check-replication.js';

test.each([
  ['', 'on', [], 'ok', 'No standby'],
  ['', 'on', ['async'], 'warn', 'Set synchronous_standby_names'],
  ['', 'on', [null], 'warn', 'Set synchronous_standby_names'],
  ['a', 'local', ['sync'], 'warn', 'Set synchronous_commit'],
  ['a', 'on', [], 'fail', 'none of those is connected'],
  ['a', 'on', ['async'], 'fail', 'none of those is connected'],
  ['a', 'on', [null], 'warn', 'pg_monitor'],
  ['a', 'on', ['sync', 'async'], 'ok', 'Promote only'],
  ['ANY 1 (a, b)', 'on', ['quorum', 'quorum'], 'ok', 'Promote only'],
  ['a', 'remote_apply', ['sync'], 'ok', 'Commits wait'],
])(
  'standby names %j, synchronous_commit %s and standbys %j are %s',
  (names, commit, standbys, level, words) => {
    expect(judgeReplication({ names, commit, standbys })).toEqual({
      level,
      message: expect.stringContaining(words),
    });
  },
);
