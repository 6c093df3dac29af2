import { basename } from "node:path";

/** The `osrm.url` that chooses the built-in router. */
export const BUILTIN = "builtin";
/** The value of `osrm.url` that makes a command prepare `osrm.map` and serve it with real OSRM. */
export const LOCAL = "local";

/** The profiles that a map can be prepared for by name. */
export const VEHICLES: readonly string[] = ["car", "motorcycle", "bicycle", "foot"];

/** Returns the canonical name of a profile: `car` for `driving`, and a Lua file's name without its folder. */
export function profileName(profile: string): string {
  if (profile.endsWith(".lua")) return basename(profile);
  return profile === "driving" ? "car" : profile;
}

/** Returns the name that JSON output gives to the configured router. */
export function routerKind({ url }: { url: string }): "builtin" | "osrm" {
  return url === BUILTIN ? BUILTIN : "osrm";
}

/** Removes the user, the password and the query from an `osrm.url`, so that it can be logged. */
export function withoutSecrets(url: string): string {
  const parsed = /^https?:/i.test(url) ? URL.parse(url) : null;
  return parsed ? `${parsed.origin}${parsed.pathname.replace(/\/+$/, "")}` : url.replace(/[^/]*@|\?.*/g, "");
}

/** OSRM's own options that can change a distance or a duration. */
const ROUTING_OPTIONS = [
  "approaches",
  "bearings",
  "continue_straight",
  "exclude",
  "fallback_coordinate",
  "fallback_speed",
  "radiuses",
  "scale_factor",
  "snapping",
];

/** Returns the routing options of an `osrm.url`, in one order. Any other parameter may be a secret, and is left out. */
export function routingOptions(url: string): string {
  const query = URL.parse(url)?.searchParams;
  const valuesOf = (name: string): string[] =>
    (query?.getAll(name) ?? [])
      .filter((value) => value !== "default")
      .map((value) => (name === "exclude" ? value.split(",").sort().join(",") : value));
  return ROUTING_OPTIONS.flatMap((name) => valuesOf(name).map((value) => `${name}=${value}`)).join("&");
}
