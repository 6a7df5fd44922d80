import * as z from "zod";
import { isRecord } from "../types/mod.ts";

export const text = z.string();
export const maybe = { text: text.optional(), int: z.int().optional(), flag: z.boolean().optional() };
/** Always written, and read as empty when it is missing. */
export const always = { text: text.default(""), flag: z.boolean().default(false) };
export const object = z.record(text, z.unknown());
/** Go writes an empty list as null. */
export const list = <Item extends z.ZodType>(item: Item) => z.array(item).nullable().default(null);
export const maybeList = <Item extends z.ZodType>(item: Item) => z.array(item).nullish();
/** Missing means true, so it is written only as false. */
export const unlessFalse = z.boolean().optional();
/** Written with its keys in order. */
export const sorted = object.optional();

type Shapes = Record<string, z.ZodRawShape>;
type Frame<S extends Shapes> = {
  [Type in keyof S]: { type: Type } & (keyof S[Type] extends never ? unknown : z.output<z.ZodObject<S[Type]>>);
}[keyof S];

export type Of<Frames, Type> = Extract<Frames, { type: Type }>;

export interface Codec<F> {
  /** The frame, or why the value is not one. Unknown fields are dropped. */
  decode(value: unknown): F | string;
  /** The frame as its wire has it: fields in order, and empty optional ones left out. */
  encode(frame: F): Record<string, unknown>;
}

export type FrameOf<C> = C extends Codec<infer F> ? F : never;

function isLeftOut(field: z.core.$ZodType, value: unknown): boolean {
  if (field === unlessFalse) return value !== false;
  return field instanceof z.ZodOptional && (!value || (Array.isArray(value) && value.length === 0));
}

function written(schema: z.core.$ZodType, value: unknown): unknown {
  if (schema === sorted && isRecord(value)) {
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1));
  }
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodDefault) {
    return written(schema.unwrap(), value);
  }
  if (schema instanceof z.ZodArray && Array.isArray(value)) return value.map((item) => written(schema.element, item));
  return schema instanceof z.ZodObject && isRecord(value) ? fields(schema.shape, value) : value;
}

const fields = (shape: z.ZodRawShape, value: Record<string, unknown>) =>
  Object.fromEntries(
    Object.entries(shape).filter(([key, field]) => !isLeftOut(field, value[key]))
      .map(([key, field]) => [key, written(field, value[key])]),
  );

/** One direction of a protocol. Each shape lists its fields in wire order. */
export function codec<const S extends Shapes>(shapes: S): Codec<Frame<S>> {
  const schemas = new Map(Object.entries(shapes).map(([type, shape]) => [type, z.object(shape)]));
  return {
    decode(value) {
      if (!isRecord(value)) return "it is not a JSON object";
      const schema = typeof value.type === "string" && schemas.get(value.type);
      if (!schema) return `unknown type ${JSON.stringify(value.type)?.slice(0, 60)}`;
      const { data, error } = schema.safeParse(Object.fromEntries(Object.entries(value).filter(([, v]) => v !== null)));
      const [issue] = error?.issues ?? [];
      return issue
        ? `${value.type}.${issue.path.join(".")}: ${issue.message}`
        : { type: value.type, ...data } as Frame<S>;
    },
    encode: (frame) => ({ type: frame.type, ...fields(shapes[frame.type] ?? {}, frame as Record<string, unknown>) }),
  };
}
