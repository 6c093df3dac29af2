// The layout that users rely on, spelt out again so that the model does not take it from the product.
export const BOOKMARK = "control/bookmark.json";

const partition = (month: string) => (month ? `year=${month.slice(0, 4)}/month=${month.slice(5)}/` : "year=");

export const DELTA_LOG = "osrm_landing/_delta_log/";

/** Without a month, the prefix of all months. */
export const landingOf = (month = "") => `osrm_landing/${partition(month)}`;
export const rejectsOf = (month = "") => `osrm_rejects/${partition(month)}`;

export const isPublished = (key = "") => /^osrm_landing\/.*\/dedupe_/.test(key);
