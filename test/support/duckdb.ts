import { DuckDBInstance } from "@duckdb/node-api";

/** Runs `sql` in a new database, and returns a function that queries it. */
export async function duckdb(sql: string) {
  const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false", threads: "1" });
  const connection = await instance.connect();
  await connection.run(sql);
  return async (query: string) => (await connection.runAndReadAll(query)).getRowObjectsJS();
}
