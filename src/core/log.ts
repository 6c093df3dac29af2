/** The log of a command, written for a person to read. */
export interface Log {
  info(message: string): void;
  /** A warning that has a `code` is also listed under `warnings` in the command's JSON. */
  warn(message: string, code?: string): void;
  error(message: string): void;
  /** Shows how far a long task is: a bar on a terminal, an occasional line elsewhere. `total` counts rows. */
  progress(label: string, total: number | null): Progress;
}

export interface Warning {
  code: string;
  message: string;
}

export interface Progress {
  /** Sets the number of rows done so far. */
  update(done: number): void;
  end(): void;
}
