// What scripts/container-test does not run: the lines that kustomization.yaml offers as a comment.
import { describe, expect, test } from "bun:test";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { available, ROOT } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";

const hasKustomize = available("kustomize (from the PATH or micromamba)", !!Bun.which("kustomize"), {
  essential: true,
});

/** The manifests, after a user's edits to their files. */
function render(edits: Record<string, (text: string) => string>) {
  const folder = scratch();
  cpSync(join(ROOT, "deploy/kubernetes"), folder, { recursive: true });
  for (const [name, edit] of Object.entries(edits)) {
    writeFileSync(join(folder, name), edit(readFileSync(join(folder, name), "utf8")));
  }
  const { stdout, stderr, success } = Bun.spawnSync(["kustomize", "build", folder]);
  if (!success) throw new Error(stderr.toString());
  const all = parseAllDocuments(stdout.toString()).map((document) => document.toJS());
  const job = (name: string) => all.find(({ metadata }) => metadata.name === `backfill-${name}`).spec;
  return { shards: job("shards"), finish: job("finish") };
}

const worker = (job) => job.template.spec.containers[0];

describe.if(hasKustomize)("the Kubernetes manifests", () => {
  test("give the shards and the final Job the same image, map, settings and month", () => {
    const { shards, finish } = render({ "kustomization.yaml": (text) => text.replace(/^ {2}# (?=- | {2})/gm, "  ") });
    expect(worker(finish).args).toEqual(["run", "--job", "$(JOB)", "--finish", "--month=2025-11", "--reprocess"]);
    expect(worker(shards).args.slice(-3)).toEqual(["auto/8", "--month=2025-11", "--reprocess"]);
    const { image, envFrom } = worker(shards);
    expect(worker(finish)).toMatchObject({ image, envFrom });
    expect(finish.template.spec.volumes).toEqual(shards.template.spec.volumes);
  });
});
