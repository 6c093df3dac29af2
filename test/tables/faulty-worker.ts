// A table worker that fails in the way that the file's name asks for.
self.onmessage = ({ data }) => {
  if (data.kind === "next") self.postMessage({ kind: "done" });
  if (data.kind !== "start") return;
  if (data.source.name === "throws") throw new Error("broken");
  if (data.source.name === "exits") process.exit(1);
  if (data.source.name === "sound") self.postMessage({ kind: "value", value: { sound: "yes" } });
};
