const EARTH_RADIUS_METERS = 6_371_008.8;
const RADIANS = Math.PI / 180;

/** The great-circle distance between two points given in degrees. */
export function straightLineMeters(lon1: number, lat1: number, lon2: number, lat2: number): number {
  const across = Math.sin(((lon2 - lon1) * RADIANS) / 2) ** 2 * Math.cos(lat1 * RADIANS) * Math.cos(lat2 * RADIANS);
  const along = Math.sin(((lat2 - lat1) * RADIANS) / 2) ** 2;
  return 2 * EARTH_RADIUS_METERS * Math.asin(Math.min(1, Math.sqrt(across + along)));
}

export function toDecimeters(meters: number): number {
  return Math.round(meters * 10) / 10;
}
