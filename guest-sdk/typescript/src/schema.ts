// Standard Schema, which zod, ArkType and Valibot implement.

import type { Json } from "./host.ts";

type Side = "input" | "output";
interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
  /** zod has these: the type that it wanted, and for a union the issues of each case. */
  readonly expected?: string;
  readonly errors?: Issue[][];
}
type Checked<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

export interface Standard<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Checked<T> | Promise<Checked<T>>;
    readonly jsonSchema?: Record<Side, (options: { target: "draft-2020-12"; libraryOptions?: Json }) => Json>;
  };
}

/** The schema of an object, or a schema for each of its members. */
export type Schema = Standard | Record<string, Standard>;

type ValueOf<S, D extends Side> = S extends { readonly "~standard": { readonly types?: Record<D, infer T> } }
  ? T
  : unknown;
type Optional<S, D extends Side> = { [K in keyof S]: undefined extends ValueOf<S[K], D> ? K : never }[keyof S];
type Shaped<S, D extends Side> = S extends Standard
  ? ValueOf<S, D>
  : { [K in Exclude<keyof S, Optional<S, D>>]: ValueOf<S[K], D> } & { [K in Optional<S, D>]?: ValueOf<S[K], D> };
/** What a schema makes of a value, and what it takes. */
export type Infer<S> = Shaped<S, "output">;
export type Given<S> = Shaped<S, "input">;

export class InvalidArguments extends Error {}

/** zod has no JSON Schema for these, and JSON has no form for them. */
const NOT_IN_JSON = ["bigint", "symbol", "map", "set", "function", "nan"];
const FOR_ZOD = {
  unrepresentable: "any",
  override({ zodSchema, jsonSchema }: { zodSchema: { _zod: { def: { type: string } } }; jsonSchema: Json }): void {
    const { type } = zodSchema._zod.def;
    if (type === "date") Object.assign(jsonSchema, { type: "string", format: "date-time" });
    if (NOT_IN_JSON.includes(type)) {
      throw new TypeError(`JSON cannot carry \`z.${type}()\`; use a string, a number, an array or a record`);
    }
  },
};

export function isStandard(schema: Schema): schema is Standard {
  return "~standard" in schema;
}

/** Whether it is the schema of an object, or of a choice among objects. */
export function isOfObject({ type, oneOf, anyOf }: Json): boolean {
  return type === "object" || !!((oneOf ?? anyOf) as Json[] | undefined)?.every((it) => it.properties);
}

export function jsonSchemaOf(schema: Schema, side: Side): Json {
  if (isStandard(schema)) {
    const convert = schema["~standard"].jsonSchema?.[side];
    if (!convert) throw new TypeError("a schema must give its JSON Schema; use zod 4.2 or later, or ArkType");
    const libraryOptions = "_zod" in schema ? FOR_ZOD : undefined;
    const { $schema: _, ...rest } = convert({ target: "draft-2020-12", libraryOptions });
    return rest;
  }
  const members = Object.entries(schema);
  const isRequired = (member: Standard): boolean => {
    const checked = member["~standard"].validate(undefined);
    return checked instanceof Promise || checked.issues !== undefined;
  };
  return {
    type: "object",
    properties: Object.fromEntries(members.map(([name, member]) => [name, nested(jsonSchemaOf(member, side), name)])),
    required: members.filter(([, member]) => isRequired(member)).map(([name]) => name),
  };
}

/** A member's references start at its own root, which is no longer the root of the whole. */
function nested(schema: Json, name: string): Json {
  const moved = (key: string, value: unknown): unknown =>
    key === "$ref" && typeof value === "string" ? value.replace(/^#/, `#/properties/${name}`) : value;
  return JSON.parse(JSON.stringify(schema, moved));
}

/** Applies the defaults, refinements and transforms that a JSON Schema cannot, and drops what is not declared. */
export async function read(
  schema: Schema,
  value: unknown,
  misfit = "invalid arguments",
  path: PropertyKey[] = [],
): Promise<unknown> {
  if (!isStandard(schema)) {
    const members: Json = {};
    for (const [name, member] of Object.entries(schema)) {
      const one = await read(member, (value as Json | undefined)?.[name], misfit, [name]);
      if (one !== undefined) members[name] = one;
    }
    return members;
  }
  const holder = { value };
  let checked = await schema["~standard"].validate(value);
  if (checked.issues && makeDates(holder, checked.issues, ["value"]))
    checked = await schema["~standard"].validate(holder.value);
  if (!checked.issues) return checked.value;
  const describe = (issue: Issue): string => {
    const keys = [...path, ...keysOf(issue)].map(String);
    return keys.length ? `\`${keys.join(".")}\`: ${issue.message}` : issue.message;
  };
  throw new InvalidArguments(`${misfit}: ${checked.issues.map(describe).join("; ")}`);
}

function keysOf({ path = [] }: Issue): PropertyKey[] {
  return path.map((part) => (typeof part === "object" ? part.key : part));
}

/** JSON carries a date as text. This makes a date of each text that the schema wanted one for, and says if there was any. */
function makeDates(holder: object, issues: readonly Issue[], outer: PropertyKey[]): boolean {
  const converted = issues.map((issue) => {
    const keys = [...outer, ...keysOf(issue)];
    if (issue.errors) return makeDates(holder, issue.errors.flat(), keys);
    const [parent, key] = [keys.slice(0, -1).reduce((it, step) => Object(it)[step], holder), keys[keys.length - 1]];
    const given = Object(parent)[key];
    return issue.expected === "date" && typeof given === "string" && Reflect.set(parent, key, new Date(given));
  });
  return converted.includes(true);
}
