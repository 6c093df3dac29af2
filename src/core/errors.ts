/** How a command ends. The order is the precedence: when several apply, the first is reported. */
export const EXIT_CODES = {
  invalid_usage: 2,
  locked: 5,
  dedupe_failed: 4,
  container_restart: 3,
  osrm_timeout: 3,
  pipeline_failed: 1,
  interrupted: 6,
  deadline: 6,
  success: 0,
} as const;

export type Status = keyof typeof EXIT_CODES;

export function worstStatus(statuses: readonly Status[]): Status {
  return (Object.keys(EXIT_CODES) as Status[]).find((status) => statuses.includes(status)) ?? "success";
}

/** A failure that we foresaw. Its message names the thing, the cause and the way out; it is shown without a stack. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly status: Status = "pipeline_failed",
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** A bad flag or setting. */
export class UsageError extends Failure {
  constructor(message: string) {
    super(message, "invalid_usage");
  }
}

/** A file that is bad in itself. It fails alone: other files go on. */
export class FileError extends Failure {}

/** For a `catch` that goes on past a file which is bad in itself. It throws any other error again. */
export function ignoreFileError(error: unknown): undefined {
  if (!(error instanceof FileError)) throw error;
}

/** OSRM, the store or the machine failed. No row is to blame, so the work is taken up again later. */
export class ServiceError extends Failure {
  constructor(message: string, options?: ErrorOptions) {
    super(message, "pipeline_failed", options);
  }
}

/** The reason of every `AbortSignal` that asks a run to stop in good order. */
export class Stopped extends Failure {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function statusOf(error: unknown): Status {
  return error instanceof Failure ? error.status : "pipeline_failed";
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" ? code : undefined;
}
