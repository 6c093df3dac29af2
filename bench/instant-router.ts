// A stand-in for OSRM that costs next to nothing, so that a month of 60 M rows measures the job alone.
// usage: instant-router.ts PORT

const CELL_WIDTH = "1234.5,".length;
const POOL_CELLS = 200_000;
/** Varied, so that results compress no better than real ones. */
const CELLS = Array.from({ length: POOL_CELLS }, () => (1000 + Math.random() * 8999).toFixed(1)).join();

function cells(count: number): string {
  const start = Math.floor(Math.random() * (POOL_CELLS - count)) * CELL_WIDTH;
  return `[[${CELLS.slice(start, start + count * CELL_WIDTH - 1)}]]`;
}

function waypoints(count: number): string {
  return `[${'{"distance":5},'.repeat(count - 1)}{"distance":5}]`;
}

function pointsIn(url: string): number {
  const polyline = decodeURIComponent(url.slice(url.indexOf("(") + 1, url.indexOf(")")));
  let numbers = 0;
  // A character below the underscore ends a number.
  for (let i = 0; i < polyline.length; i++) if (polyline.charCodeAt(i) < 95) numbers++;
  return numbers / 2;
}

function reply(url: string): string {
  if (!url.includes("/table/")) return `"routes":[{"distance":1234.5,"duration":123.4}],"waypoints":${waypoints(2)}`;
  const count = pointsIn(url);
  const snaps = url.includes("skip_waypoints") ? "" : `,"sources":${waypoints(1)},"destinations":${waypoints(count)}`;
  return `"distances":${cells(count)},"durations":${cells(count)}${snaps}`;
}

Bun.serve({
  hostname: "127.0.0.1",
  port: Number(process.argv[2]),
  fetch: ({ url }) => new Response(`{"code":"Ok",${reply(url)}}`),
});
