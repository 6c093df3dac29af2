// Type declarations for the imports that have none of their own.
declare module "*.lua" {
  const text: string;
  export default text;
}

declare module "@mapbox/polyline" {
  const polyline: {
    /** Points are `[latitude, longitude]`. */
    decode(text: string, precision: number): [number, number][];
    encode(points: [number, number][], precision: number): string;
  };
  export default polyline;
}
