// A made-up town of 60 by 60 blocks. A river with three bridges cuts it in two, and no road leads to its island.

import { type Point, Streets } from "./graph.ts";
import { seededRandom } from "./random.ts";

export const TOWN = {
  west: -51.26,
  south: -30.11,
  east: -51.14,
  north: -29.99,
  /** A point on the island. It is near a road, but has no route to or from the town. */
  island: [-51.292, -30.052],
} as const;

const BLOCK_DEGREES = 0.002;
const TOWN_BLOCKS = 60;
const ISLAND_BLOCKS = 8;
const AVENUE_EVERY = 10;
const BRIDGE_ROWS = [10, 30, 50];
const SPEEDS = { avenue: 50, street: 25 };

export function generateTown(islandBlocks = ISLAND_BLOCKS): Streets {
  const streets = new Streets();
  const random = seededRandom(1);
  const islandRadius = (islandBlocks / 2) * BLOCK_DEGREES;
  const islandCorner: Point = [TOWN.island[0] - islandRadius, TOWN.island[1] - islandRadius];
  addGrid(streets, [TOWN.west, TOWN.south], TOWN_BLOCKS, random);
  addGrid(streets, islandCorner, islandBlocks, random);
  return streets;
}

function addGrid(streets: Streets, [west, south]: Point, blocks: number, random: () => number): void {
  const crooked = (line: number): number => (line + (random() - 0.5) * 0.4) * BLOCK_DEGREES;
  const join = (from: number, to: number, line: number): void => {
    const speed = line % AVENUE_EVERY === 0 ? SPEEDS.avenue : SPEEDS.street;
    // Odd streets are one-way, in alternating directions. Even streets are two-way, so every corner can be reached.
    if (line % 4 === 3) streets.addSegment(to, from, speed, true);
    else streets.addSegment(from, to, speed, line % 4 === 1);
  };
  for (let row = 0; row <= blocks; row++) {
    for (let column = 0; column <= blocks; column++) {
      const node = streets.addNode([west + crooked(column), south + crooked(row)]);
      const sameBank = (otherColumn: number, otherRow: number): boolean =>
        isEastBank(column, row) === isEastBank(otherColumn, otherRow);
      if (column > 0 && (sameBank(column - 1, row) || BRIDGE_ROWS.includes(row))) join(node - 1, node, row);
      if (row > 0 && sameBank(column, row - 1)) join(node - blocks - 1, node, column);
    }
  }
}

/** Whether a corner is east of the river. The river shifts two blocks at a time, so each bank has a two-way street. */
function isEastBank(column: number, row: number): boolean {
  return column > 24 + 2 * Math.round(1.5 * Math.sin(row / 9));
}
