export const DEFAULT_LAYOUT = "{year}-{month}";
