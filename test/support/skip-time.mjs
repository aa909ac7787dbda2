// Loaded into a server with --import. Each SIGUSR2 moves its monotonic clock six minutes on.
const now = performance.now.bind(performance);
let skippedMs = 0;

performance.now = () => now() + skippedMs;
process.on('SIGUSR2', () => {
  skippedMs += 6 * 60_000;
  console.error('{"msg":"time_skipped"}');
});
