// The package does not point to its types from this entry.
declare module "roaring-wasm/browser" {
  export * from "roaring-wasm";
}
