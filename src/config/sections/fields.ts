import { z } from "zod";

export const name = z.string().min(1);
export const optionalName = name.nullable().default(null);
export const seconds = z.number().positive().max(2_000_000);
export const wholeNumber = z.int().positive();

export const location = name
  .refine((url) => /^s3:\/\/[^/\s]+/.test(url) || !/^([a-z][a-z0-9+.-]*:\/\/|s3:)/i.test(url), {
    error: "must be s3://bucket/prefix or a folder",
  })
  .nullable()
  .default(null);

export function autoOrUpTo(most: number): z.ZodDefault<z.ZodType<"auto" | number, "auto" | number>> {
  const error = `must be auto or a whole number from 1 to ${most}`;
  return z.union([z.literal("auto"), z.int().min(1, error).max(most, error)], { error }).default("auto");
}
