// Binary values as text, for keys and CSV cells.
import { isUtf8 } from "node:buffer";
import type { Field } from "apache-arrow";

export const UUID_METADATA: readonly [string, string] = ["ARROW:extension:name", "arrow.uuid"];

export function isUuid(field: Field): boolean {
  return field.metadata.get(UUID_METADATA[0]) === UUID_METADATA[1];
}

export function binaryText(bytes: Uint8Array): string {
  return isUtf8(bytes) ? Buffer.from(bytes).toString() : `0x${bytes.toHex()}`;
}

export function uuidText(bytes: Uint8Array): string {
  return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
