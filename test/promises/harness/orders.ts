// Orders that can be traced: each has an id of its own, which its destination carries and its distance repeats.

/** What becomes of an order on its own, by its destination's latitude. `road_closed` routes on the first map only. */
const LATITUDES = {
  routed: -30,
  road_closed: -31,
  /** OSRM fails on it each time. */
  owed: -32,
  no_route: 70,
  far_from_road: -70,
  invalid_coordinate: 95,
  missing_coordinate: Number.NaN,
};

export type Fate = keyof typeof LATITUDES;
/** `cells` are its values in the columns that do not follow from its id. */
export type Order = { id: number; key: string; fate: Fate; cells?: Record<string, string> };

export interface SourceFile {
  key: string;
  month: string;
  modified: number;
  /** Counts the files in the order in which they appeared, which their times need not show. */
  arrival: number;
  /** Those that can be read. */
  orders: Order[];
  /** The columns that it has to carry. */
  columns: string[];
  /** A damaged file cannot be read past its `orders`. */
  flaw?: "damaged" | "mostly rejects" | "stuck";
}

export const coordinatesOf = ({ id, fate }: Order) => [-51.2, -30.1, -50 - id / 1e6, LATITUDES[fate]];

export const cellOf = (column: string, id: number) => `${column} of ${id}`;

/** Every third range is wide enough to be a doubt. */
export const rangeOf = (id: number) => [
  Math.floor(id) / 2,
  Math.floor(id) + (id % 1) * 8 + (Math.floor(id) % 3 ? 1 : 1000),
];

export const idAt = (longitude: number) => Math.round((-50 - longitude) * 8e6) / 8;

/**
 * In a fleet, the eighths of an id are its vehicle's position here, and the position after them is an unknown label. They
 * are too small to change a pair, so orders that share a whole id differ in nothing but their vehicle.
 */
export const VEHICLES = ["car", "bicycle", "motorcycle"];

export const vehicleOf = (id: number) => VEHICLES[(id % 1) * 8];

export function verdictOf({ id = 0, key, fate }: Order, map = 1) {
  if (key === "") return "missing_key";
  if (!vehicleOf(id)) return "unknown_vehicle";
  if (fate !== "road_closed") return fate;
  return map === 1 ? "routed" : "no_route";
}

export const inOrder = (a: SourceFile, b: SourceFile) => a.modified - b.modified || (a.key < b.key ? -1 : 1);

/** The rule that everything serves: of each key's rows, the first that routes. */
export function winnersOf(files: SourceFile[], map = 1) {
  const winners = new Map<string, number>();
  for (const order of files.toSorted(inOrder).flatMap(({ orders }) => orders)) {
    if (verdictOf(order, map) === "routed" && !winners.has(order.key)) winners.set(order.key, order.id);
  }
  return winners;
}

const MARKS = { "": "routed", "~": "road_closed", "!": "no_route", "?": "far_from_road", "#": "invalid_coordinate" };

/** `a b! -` is an order that routes, one that has no route, and one without a key. */
export function spell(text: string) {
  return text.split(" ").map((word) => {
    const [, key, mark] = /^-?(\w*)(.?)$/.exec(word);
    return { key, fate: MARKS[mark] as Fate };
  });
}
