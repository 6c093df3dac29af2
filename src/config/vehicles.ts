// The vehicles of `input.vehicle`, as `osrm.vehicles` describes them.
import { UsageError } from "../core/errors.ts";
import { codeOfVehicle } from "../core/vehicles.ts";
import { fold } from "../core/words.ts";
import { BUILTIN, LOCAL, profileName } from "./osrm.ts";
import type { Settings } from "./settings-schema.ts";

export interface Vehicle {
  name: string;
  code: number;
  profile: string;
  /** The vehicle's router. If `osrm.url` selects a router on this machine, that replaces every vehicle's own url. */
  url: string | null;
  container: string | null;
  /** The cell values that name this vehicle, in folded form. */
  labels: string[];
}

/** Returns the vehicles by name, or none without `input.vehicle`. */
export function vehiclesOf({ input, osrm }: Settings): Vehicle[] {
  const names = input.vehicle ? Object.keys(osrm.vehicles).sort() : [];
  return names.map((name) => {
    const { profile = name, url = null, container = null, labels = [] } = withServer(name, osrm);
    return {
      name,
      code: codeOfVehicle(name),
      profile,
      url: osrm.url === LOCAL || osrm.url === BUILTIN ? osrm.url : url,
      container,
      labels: [name, ...labels].map((label) => fold(`${label}`)),
    };
  });
}

/** Maps each folded label to its vehicle's code. The order is fixed, however the settings list the labels. */
export function labelsOf(settings: Settings): Map<string, number> {
  return new Map(vehiclesOf(settings).flatMap(({ labels, code }) => labels.toSorted().map((label) => [label, code])));
}

/**
 * Returns a vehicle's settings. A vehicle without a url gets the server of its profile in `osrm.served_profiles`, at
 * the port and with the container name that the appliance and the container image use.
 */
function withServer(name: string, osrm: Settings["osrm"]): NonNullable<Settings["osrm"]["vehicles"][string]> {
  const own = osrm.vehicles[name] ?? {};
  const stem = (profile: string): string => profileName(profile).replace(/\.lua$/, "");
  const at = osrm.served_profiles.map(stem).indexOf(stem(own.profile ?? name));
  const url = URL.parse(osrm.url);
  if (own.url || at < 0 || !url) return own;
  url.port = String(Number(url.port || (url.protocol === "https:" ? 443 : 80)) + at);
  const container = at > 0 && osrm.container ? `${osrm.container}_${osrm.served_profiles[at]}` : osrm.container;
  return { ...own, url: url.href, container: own.container ?? container ?? undefined };
}

/** Returns the settings with which a run would route this vehicle alone. */
export function settingsFor({ name, url, profile, container }: Vehicle, settings: Settings): Settings {
  if (url === null) {
    const served = settings.osrm.served_profiles.join(", ");
    const wayOut = served
      ? `The maps here are for ${served}: give it one of these as its profile, or add a map for ${profile}.`
      : "Give it the url of its server, or use --map FILE --engine osrm.";
    throw new UsageError(`osrm.vehicles.${name} has no url. ${wayOut}`);
  }
  return {
    ...settings,
    input: { ...settings.input, vehicle: null },
    osrm: { ...settings.osrm, url, profile, container },
  };
}

export function requireDistinctVehicles(settings: Settings): void {
  const vehicles = vehiclesOf(settings);
  if (settings.input.vehicle && vehicles.length === 0) {
    throw new UsageError(
      "input.vehicle is set, but osrm.vehicles names no vehicle. Set it as in " +
        "--set 'osrm.vehicles={ car: {}, bicycle: { labels: [bike] } }', with a url for each that a server routes.",
    );
  }
  for (const [at, { name, code, labels }] of vehicles.entries()) {
    for (const other of vehicles.slice(0, at)) {
      const both = `osrm.vehicles.${other.name} and osrm.vehicles.${name}`;
      const shared = labels.find((label) => other.labels.includes(label));
      if (shared !== undefined)
        throw new UsageError(`${both} both match the cell "${shared}". Keep that label for only one of them.`);
      if (code === other.code)
        throw new UsageError(`${both} would be stored under the same code. Rename the newer one.`);
    }
  }
}
