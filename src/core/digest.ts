/** Returns an MD5 hash in hex. Use it for names only, never for security. */
export function digest(content: string | Uint8Array): string {
  return Bun.CryptoHasher.hash("md5", content, "hex");
}

/** Eight random hex digits. */
export function randomId(): string {
  return crypto.randomUUID().slice(0, 8);
}
