import { Failure } from "../core/errors.ts";
import { hashKeys } from "../core/keys.ts";
import type { Log } from "../core/log.ts";
import { collectAfter } from "../core/memory.ts";
import { type Forgotten, hasLineBreak } from "../state/forgotten.ts";
import { type KeyFacts, writeKeyFile } from "../state/key-files.ts";
import type { Entry } from "../store/store.ts";
import { hasFloatKeys } from "../tables/columns/damaged-keys.ts";
import { type Chunk, readChunks, type StoredFiles } from "./scan-rows.ts";

/** Writes a key file for each published file whose keys are read. If that fails, a later run writes the key file. */
export class KeyFileWriter {
  private open: { file: Entry; facts: KeyFacts; hashes: Int32Array[] } | undefined;

  /** `published` lists the month's published files, oldest first. */
  constructor(
    private readonly published: readonly Entry[],
    private readonly forgotten: Forgotten,
    private readonly stored: StoredFiles & { log: Log },
  ) {}

  /** Writes the key files of newly published files. No key in them may occur twice in the month. */
  async writeDistinct(files: readonly Entry[]): Promise<void> {
    await this.optionally(async () => {
      for await (const chunk of readChunks(files, this.stored)) await this.add(chunk, 0);
      await this.finish();
    });
  }

  /**
   * Adds a chunk of a file's keys, `repeats` of which occurred before. A new file's first chunk finishes the last file.
   */
  async add({ file, keys, type }: Chunk, repeats: number): Promise<void> {
    if (this.open?.file !== file) await this.finish();
    this.open ??= { file, facts: { type, repeats: 0, floats: false, suspect: false }, hashes: [] };
    const { facts, hashes } = this.open;
    hashes.push(hashKeys(keys));
    facts.repeats += repeats;
    facts.floats ||= hasFloatKeys(keys);
    facts.suspect ||= hasLineBreak(keys) || this.forgotten.rowsIn(keys).length > 0;
  }

  /** Writes the current file's key file. Call it only after that file's last chunk. */
  async finish(): Promise<void> {
    if (!this.open) return;
    const { file, facts, hashes } = this.open;
    this.open = undefined;
    await this.optionally(() => writeKeyFile(this.stored.output, file, this.published, facts, hashes));
    collectAfter(hashes.reduce((rows, { length }) => rows + length / 2, 0));
  }

  private async optionally(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      this.stored.log.info(`A key file was not written, so a later run writes it. ${error.message}`);
    }
  }
}
