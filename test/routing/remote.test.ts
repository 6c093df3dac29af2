import { describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cli } from "../support/executable.ts";
import { fakeOsrm } from "../support/fake-osrm.ts";
import { available } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";
import { expectAllAnswered, orders, routerFor } from "./harness.ts";

const SECRET = "s3cr3t-t0ken";
const keyed = { osrm: { header_variables: { "X-Api-Key": "OSRM_KEY" } }, environment: { OSRM_KEY: SECRET } };

function routeFile(url: string, env = {}, ...flags: string[]) {
  const file = join(scratch(), "orders.csv");
  const header = "poc_longitude,poc_latitude,order_longitude,order_latitude";
  writeFileSync(file, [header, ...orders(50).map(String)].join("\n"));
  return cli(
    ["route", file, "-o", `${file}.out.csv`, "--json", "--osrm", url, "--set", "osrm.ready_seconds=0", ...flags],
    { env },
  );
}

describe.concurrent("a remote OSRM", () => {
  test("gets its path prefix, query, credentials and headers with every request", async () => {
    const fake = await fakeOsrm();
    const seen = new Set<string>();
    fake.fault = ({ url, headers }) =>
      void seen.add(
        [url.split("/", 3).join("/"), url.split("&").at(-1), headers.authorization, headers["x-api-key"]].join(" "),
      );
    const router = routerFor(`${fake.url.replace("//", "//ana:p%40ss@")}/maps/br/?key=k1`, keyed);
    await router.ready();
    await expectAllAnswered(router, orders(50));
    expect([...seen]).toEqual([`/maps/br key=k1 Basic ${btoa("ana:p@ss")} ${SECRET}`]);
  });

  test.each([400, 401, 500])(
    "that echoes our secrets with status %d gets none of them into the output",
    async (status) => {
      const fake = await fakeOsrm();
      fake.fault = ({ number, url, headers }) =>
        number > 1 ? Response.json({ code: SECRET, message: url, headers }, { status }) : undefined;
      const url = `${fake.url.replace("//", `//ana:${SECRET}@`)}?key=${SECRET}`;
      const { code, stdout, stderr } = await routeFile(
        url,
        keyed.environment,
        "--set",
        "osrm.header_variables={X-Api-Key: OSRM_KEY}",
      );
      expect(code).toBe(1);
      expect(stderr).toContain(`OSRM at ${fake.url} `);
      expect(stdout + stderr).not.toContain(SECRET);
    },
  );

  test.each([
    ["in a malformed address", `ftp://ana:${SECRET}@127.0.0.1:9`, "{}", {}],
    ["written in place of its variable", "http://127.0.0.1:9", `{X-Api-Key: ${SECRET}}`, {}],
    ["with a line break", "http://127.0.0.1:9", "{X-Api-Key: OSRM_KEY}", { OSRM_KEY: `${SECRET}\nmore` }],
    ["that is not set", "http://127.0.0.1:9", "{X-Api-Key: OSRM_KEY}", {}],
  ])("secret %s is a usage error that does not repeat it", async (_, url, headers, env) => {
    const { code, stdout, stderr } = await routeFile(url, env, "--set", `osrm.header_variables=${headers}`);
    expect(code).toBe(2);
    expect(stdout + stderr).not.toContain(SECRET);
  });

  test("cannot redirect our headers elsewhere", async () => {
    const [fake, elsewhere] = await Promise.all([fakeOsrm(), fakeOsrm()]);
    fake.fault = ({ url }) => Response.redirect(elsewhere.url + url);
    const router = routerFor(fake.url, { ...keyed, osrm: { ...keyed.osrm, ready_seconds: 0 } });
    expect(await router.ready().catch(String)).toContain("HTTP 302");
    expect(elsewhere.requests).toBe(0);
  });

  test("is sent no more than max_requests_per_second, however many workers there are", async () => {
    const fake = await fakeOsrm();
    const router = routerFor(fake.url, { osrm: { max_requests_per_second: 50 }, run: { workers: 4 } });
    const started = performance.now();
    await expectAllAnswered(router, orders(17_000));
    expect(performance.now() - started).toBeGreaterThan((fake.requests - 1) * 20);
  });

  test.if(available("openssl", !!Bun.which("openssl")))("over HTTPS needs a certificate that is trusted", async () => {
    const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(scratch(), name));
    await Bun.$`openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout ${key} -out ${cert}`.quiet();
    const fake = await fakeOsrm();
    await using gateway = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      tls: { key: readFileSync(key), cert: readFileSync(cert) },
      fetch: ({ url }) => fetch(url.replace(/^https:\/\/[^/]+/, fake.url)),
    });
    const distrustful = await routeFile(gateway.url.origin);
    expect(distrustful.code).toBe(3);
    expect(distrustful.stderr).toContain("NODE_EXTRA_CA_CERTS");
    expect((await routeFile(gateway.url.origin, { NODE_EXTRA_CA_CERTS: cert })).code).toBe(0);
    expect(fake.pairs).toBe(50);
  });
});

test("an OSRM on loopback is never reached through a proxy", async () => {
  const [fake, proxy] = await Promise.all([fakeOsrm(), fakeOsrm()]);
  const env = { HTTP_PROXY: proxy.url, http_proxy: proxy.url, NO_PROXY: "", no_proxy: "" };
  expect((await routeFile(fake.url, env)).code).toBe(0);
  expect([fake.pairs, proxy.requests]).toEqual([50, 0]);
});
