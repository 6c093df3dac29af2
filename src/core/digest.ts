/** MD5 in hex. It names things; it protects nothing. */
export function digest(content: string | Uint8Array): string {
  return Bun.CryptoHasher.hash("md5", content, "hex");
}

/** Eight random hex digits. */
export function randomId(): string {
  return crypto.randomUUID().slice(0, 8);
}
