// Loaded into a server with --import, to have it live some days ago. Each SIGUSR2 sets it back another hour.
let shiftMs = Number(process.env.DAYS_AGO) * 86_400_000;
const now = Date.now;

globalThis.Date = new Proxy(Date, {
  construct: (Real, args) => (args.length > 0 ? new Real(...args) : new Real(now() - shiftMs)),
  get: (Real, name) => (name === 'now' ? () => now() - shiftMs : Real[name]),
});
process.on('SIGUSR2', () => {
  shiftMs += 3_600_000;
  console.error('{"msg":"clock_set_back"}');
});
