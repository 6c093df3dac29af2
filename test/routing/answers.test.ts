import { test } from "bun:test";
import { FAR_FROM_ROAD, fakeOsrm, NO_ROUTE } from "../support/fake-osrm.ts";
import { expectAllAnswered, orders, routerFor } from "./harness.ts";

test.each(["table", "route"])("method: %s answers every row in its place", async (method) => {
  const fake = await fakeOsrm();
  const [[store, home]] = orders(1);
  const odd = [
    [store, FAR_FROM_ROAD],
    [store, NO_ROUTE],
    [store, store],
    [NO_ROUTE, FAR_FROM_ROAD],
    [home, store],
  ];
  await expectAllAnswered(routerFor(fake.url, { osrm: { method } }), [...orders(900), ...odd, ...orders(50)]);
});
