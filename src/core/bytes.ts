/** One fixed version of a file, read in ranges. */
export interface ByteSource {
  /** The file's name in messages. Its extension gives the file format. */
  name: string;
  size: number;
  /**
   * Returns the bytes from `start` up to `end`, in a buffer that the caller may keep. It retries failed reads itself.
   */
  read(start: number, end: number): Promise<Uint8Array>;
}
