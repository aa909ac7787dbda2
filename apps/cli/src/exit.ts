export const exitCodes = { done: 0, failed: 1, usage: 2, unreachable: 3 } as const;

/** Ends a command with one line and an exit code. */
export class CliError extends Error {
  constructor(
    message: string,
    readonly exitCode: number = exitCodes.failed,
  ) {
    super(message);
  }
}
