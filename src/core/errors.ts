/** The exit code of each status. When several statuses apply, the first in this list is reported. */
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

/** An expected failure, shown without a stack trace. Its message names the thing, the cause and the way out. */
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

/** A fault in one file's content. Only that file fails, and the run continues with the others. */
export class FileError extends Failure {}

/** A `catch` handler that ignores a FileError, and rethrows any other error. */
export function ignoreFileError(error: unknown): undefined {
  if (!(error instanceof FileError)) throw error;
}

/** OSRM, the store or the machine failed. No row is at fault, so a later run retries the work. */
export class ServiceError extends Failure {
  constructor(message: string, options?: ErrorOptions) {
    super(message, "pipeline_failed", options);
  }
}

/** The abort reason that asks a run to stop cleanly, at its deadline or on a signal. */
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
