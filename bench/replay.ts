// The ceiling: sends recorded requests as fast as OSRM takes them, and throws the replies away.
// usage: replay.ts OSRM_URL REQUESTS_FILE

const LANES = 256;
/** The same mix of connections as the product's, which is the fastest that we know. */
const KEPT_ALIVE = 224;

const [server, file] = process.argv.slice(2);
const urls = (await Bun.file(file!).text()).split("\n").map((path) => server + path);
const waiting = urls.values();
const headers = { "accept-encoding": "identity" };

async function lane(keepalive: boolean): Promise<void> {
  const send = async (url: string): Promise<unknown> =>
    (await fetch(url, { headers, keepalive, proxy: false as never })).arrayBuffer();
  // OSRM closes connections unannounced.
  for (const url of waiting) await send(url).catch(() => send(url));
}

const started = performance.now();
await Promise.all(Array.from({ length: LANES }, (_, number) => lane(number < KEPT_ALIVE)));
console.log(JSON.stringify({ requests: urls.length, seconds: (performance.now() - started) / 1000 }));

export {};
