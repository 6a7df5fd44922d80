import * as z from "zod";
import { isRecord } from "../../../base/mod.ts";

export const text = z.string();
export const maybe = {
  text: text.optional(),
  int: z.int().optional(),
  flag: z.boolean().optional(),
};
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
  [Type in keyof S]:
    & { type: Type }
    & (keyof S[Type] extends never ? unknown : z.output<z.ZodObject<S[Type]>>);
}[keyof S];

export type Of<Frames, Type> = Extract<Frames, { type: Type }>;

interface Codec<F> {
  /** The frame, or why the value is not one. Unknown fields are dropped. */
  decode(value: unknown): F | string;
  /** The frame as its wire has it: fields in order, and empty optional ones left out. */
  encode(frame: F): Record<string, unknown>;
}

export type FrameOf<C> = C extends Codec<infer F> ? F : never;

const isGiven: Keeps = (_, value) => value !== null && value !== undefined;

const isWritten: Keeps = (field, value) => {
  if (field === unlessFalse) return value === false;
  return !(field instanceof z.ZodOptional) ||
    (Array.isArray(value) ? value.length > 0 : Boolean(value));
};

type Keeps = (field: z.core.$ZodType, value: unknown) => boolean;

/**
 * `value` with the protocol's own fields in order, and only those that `keeps` wants. Arguments
 * stay as they are.
 */
function sifted(schema: z.core.$ZodType, value: unknown, keeps: Keeps): unknown {
  if (schema === sorted && isRecord(value)) {
    return Object.fromEntries(Object.entries(value).sort(([a], [b]) => a < b ? -1 : 1));
  }
  if (
    schema instanceof z.ZodOptional || schema instanceof z.ZodNullable ||
    schema instanceof z.ZodDefault
  ) {
    return sifted(schema.unwrap(), value, keeps);
  }
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item) => sifted(schema.element, item, keeps));
  }
  return schema instanceof z.ZodObject && isRecord(value)
    ? fields(schema.shape, value, keeps)
    : value;
}

const fields = (shape: z.ZodRawShape, value: Record<string, unknown>, keeps: Keeps) =>
  Object.fromEntries(
    Object.entries(shape).filter(([key, field]) => keeps(field, value[key]))
      .map(([key, field]) => [key, sifted(field, value[key], keeps)]),
  );

/** One direction of a protocol. Each shape lists its fields in wire order. */
export function codec<const S extends Shapes>(shapes: S): Codec<Frame<S>> {
  const schemas = new Map(Object.entries(shapes).map(([type, shape]) => [type, z.object(shape)]));
  return {
    decode(value) {
      if (!isRecord(value)) return "it is not a JSON object";
      const schema = typeof value.type === "string" && schemas.get(value.type);
      if (!schema) return `unknown type ${JSON.stringify(value.type)?.slice(0, 60)}`;
      const { data, error } = schema.safeParse(fields(schema.shape, value, isGiven));
      const [issue] = error?.issues ?? [];
      return issue
        ? `${value.type}.${issue.path.join(".")}: ${issue.message}`
        : { type: value.type, ...data } as Frame<S>;
    },
    encode: (frame) => ({
      type: frame.type,
      ...fields(shapes[frame.type] ?? {}, frame as Record<string, unknown>, isWritten),
    }),
  };
}
