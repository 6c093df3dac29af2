import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { ChangedError, ConflictError } from "../../src/store/store.ts";
import { MemoryStore } from "../promises/harness/memory-store.ts";
import { hasMinio } from "../support/minio.ts";
import { scratch } from "../support/scratch.ts";
import { newSite } from "../support/stores.ts";

const text = (bytes) => new TextDecoder().decode(bytes);

for (const kind of ["folder", "s3", "memory"] as const) {
  describe.skipIf(kind === "s3" && !hasMinio())(`a store on ${kind}`, () => {
    const newStore = async () => (kind === "memory" ? new MemoryStore() : (await newSite(kind)).output);

    test("gives back what was put, under any name", async () => {
      const store = await newStore();
      const key = "year=2025/São João + 100% #1 & <b>.txt";
      const etag = await store.put(key, "olá");
      expect(await store.get(key)).toEqual({ bytes: new TextEncoder().encode("olá"), etag });
      expect(await store.stat(key)).toMatchObject({ key, size: 4, etag });
      expect(await store.list("")).toEqual([await store.stat(key)]);
      expect((await store.stat(key)).modified % 1000).toBe(0);
      expect(await store.copy(key, "copy")).toBe(true);
      expect(text((await store.get("copy")).bytes)).toBe("olá");
    });

    test("tells a missing file from a failure", async () => {
      const store = await newStore();
      expect(await store.get("no/file")).toBeNull();
      expect(await store.stat("no/file")).toBeNull();
      expect(await store.list("no/")).toEqual([]);
      expect(await store.copy("no/file", "copy")).toBe(false);
      await store.delete(["no/file"]);
      expect(await store.list("")).toEqual([]);
    });

    test("lists and deletes past a page, in order, and inside the folder only", async () => {
      const store = await newStore();
      const keys = Array.from({ length: 1005 }, (_, i) => `a/${i % 3}/${i}`).sort();
      for (let at = 0; at < keys.length; at += 50)
        await Promise.all(keys.slice(at, at + 50).map((k) => store.put(k, k)));
      await store.put("ab", "");
      expect((await store.list("a/")).map((entry) => entry.key)).toEqual(keys);
      await store.delete(keys);
      expect((await store.list("")).map((entry) => entry.key)).toEqual(["ab"]);
    });

    test("reads ranges of one version only", async () => {
      const store = await newStore();
      await store.put("f", "0123456789");
      const entry = await store.stat("f");
      expect(text(await store.read(entry, 2, 5))).toBe("234");
      expect(await store.read(entry, 4, 4)).toHaveLength(0);
      await store.put("f", "9876543210");
      await expect(store.read(entry, 2, 5)).rejects.toBeInstanceOf(ChangedError);
      await store.delete(["f"]);
      await expect(store.read(entry, 2, 5)).rejects.toBeInstanceOf(ChangedError);
    });

    test("writes only when the condition holds", async () => {
      const store = await newStore();
      const first = await store.put("f", "1", { ifAbsent: true });
      await expect(store.put("f", "2", { ifAbsent: true })).rejects.toBeInstanceOf(ConflictError);
      await store.put("f", "3", { ifMatch: first });
      await expect(store.put("f", "4", { ifMatch: first })).rejects.toBeInstanceOf(ConflictError);
      expect(text((await store.get("f")).bytes)).toBe("3");
    });

    test("lets exactly one of several racing writers win", async () => {
      const store = await newStore();
      let condition = { ifAbsent: true };
      for (let round = 0; round < 5; round++) {
        const tries = await Promise.allSettled([0, 1, 2, 3].map((n) => store.put("f", `${round}-${n}`, condition)));
        const winners = tries.filter((each) => each.status === "fulfilled");
        expect(winners).toHaveLength(1);
        expect((await store.get("f")).etag).toBe(winners[0].value);
        condition = { ifMatch: winners[0].value };
      }
    });

    test("uploads a local file", async () => {
      const store = await newStore();
      const path = join(scratch(), "large");
      const bytes = new Uint8Array(3e6).map((_, i) => i % 251);
      await Bun.write(path, bytes);
      await store.upload("up/large", path);
      expect(Buffer.compare(await store.read(await store.stat("up/large"), 0, bytes.length), bytes)).toBe(0);
    });
  });
}
