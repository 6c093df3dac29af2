// The way from a build in the guest to Debian's and npm's packages, at the sources that this machine is set to use.
const ask = async (command: Bun.$.ShellPromise) => (await command.text()).split("\n")[0].replace(/\/$/, "");

/** Serves Debian's archive under /debian and npm's registry under /npm. */
export async function relayPackages() {
  const sources = {
    debian: await ask(Bun.$`apt-get indextargets --format '$(REPO_URI)' 'Label: Debian'`),
    npm: await ask(Bun.$`npm config get registry`),
  };
  if (!sources.debian) throw new Error("apt knows no Debian archive. Run apt-get update on a Debian machine.");
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch({ url, headers }) {
      const [, name, path] = /^\/(debian|npm)(\/.*)/.exec(new URL(url).pathname) ?? [];
      if (!name) return new Response(null, { status: 404 });
      const reply = await fetch(sources[name] + path, { headers: { accept: headers.get("accept") ?? "*/*" } });
      const type = reply.headers.get("content-type") ?? "application/octet-stream";
      // The registry's answers hold the addresses of its archives.
      const body = type.includes("json")
        ? (await reply.text()).replaceAll(sources.npm, `${new URL(url).origin}/npm`)
        : await reply.bytes();
      return new Response(body, { status: reply.status, headers: { "content-type": type } });
    },
  });
}
