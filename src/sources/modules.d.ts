// The package declares no types for its browser entry, so this reuses those of the main entry.
declare module "roaring-wasm/browser" {
  export * from "roaring-wasm";
}
