/** Where to start the worker at `path` under `src/`. `scripts/build` makes each `*.worker.ts` an entry point. */
export function workerUrl(path: `${string}.worker.ts`): string {
  // The executable bundles this module into entry points at any depth, so only the main one tells where the root is.
  return Bun.isStandaloneExecutable ? Bun.main.replace(/[^/]*$/, path) : new URL(`../${path}`, import.meta.url).href;
}
