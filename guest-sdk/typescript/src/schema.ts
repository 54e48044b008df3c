// Standard Schema, which zod, ArkType and Valibot implement.

import type { Json } from "./host.ts";

type Side = "input" | "output";
type Issue = { readonly message: string; readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] };
type Checked<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

export interface Standard<T = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Checked<T> | Promise<Checked<T>>;
    readonly jsonSchema?: Record<Side, (options: { target: "draft-2020-12" }) => Json>;
  };
}

/** The schema of an object, or a schema for each of its members. */
export type Schema = Standard | Record<string, Standard>;

type ValueOf<S> = S extends { readonly "~standard": { readonly types?: { readonly output: infer T } } } ? T : unknown;
type Optional<S> = { [K in keyof S]: undefined extends ValueOf<S[K]> ? K : never }[keyof S];
export type Infer<S> = S extends Standard
  ? ValueOf<S>
  : { [K in Exclude<keyof S, Optional<S>>]: ValueOf<S[K]> } & { [K in Optional<S>]?: ValueOf<S[K]> };

export class InvalidArguments extends Error {}

function isStandard(schema: Schema): schema is Standard {
  return "~standard" in schema;
}

export function jsonSchemaOf(schema: Schema, side: Side): Json {
  if (isStandard(schema)) {
    const convert = schema["~standard"].jsonSchema?.[side];
    if (!convert) throw new TypeError("a schema must give its JSON Schema; use zod 4.2 or later, or ArkType");
    const { $schema: _, ...rest } = convert({ target: "draft-2020-12" });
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

/** The host has checked the JSON Schema. This applies the defaults, refinements and transforms that it cannot. */
export async function read(schema: Schema, value: unknown, path: PropertyKey[] = []): Promise<unknown> {
  if (!isStandard(schema)) {
    const members: Json = {};
    for (const [name, member] of Object.entries(schema)) {
      const one = await read(member, (value as Json)[name], [name]);
      if (one !== undefined) members[name] = one;
    }
    return members;
  }
  const checked = await schema["~standard"].validate(value);
  if (!checked.issues) return checked.value;
  const describe = (issue: Issue): string => {
    const keys = [...path, ...(issue.path ?? [])].map((part) => String(typeof part === "object" ? part.key : part));
    return keys.length ? `\`${keys.join(".")}\`: ${issue.message}` : issue.message;
  };
  throw new InvalidArguments(`invalid arguments: ${checked.issues.map(describe).join("; ")}`);
}
