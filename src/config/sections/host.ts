import { z } from "zod";

export const host = z.strictObject({});
