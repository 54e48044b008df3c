// Puts the licences of all that the runtime is made of into it, so that they go wherever it goes.

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { customSection } from "../wasm.ts";

interface Sources {
  /** What `cargo metadata` says of the runtime's crate. */
  crates: string;
  /** The folder of wasm-rquickjs. */
  library: string;
  /** The `node_modules` with the packages that are bundled. */
  packages: string;
}

const LICENCE = /^(licen[cs]e|copying|notice|third_party_component_licenses_p2)/i;

export function withNotices(runtime: Buffer, { crates, library, packages }: Sources): Buffer {
  const manifests: { name: string; manifest_path: string }[] = JSON.parse(crates).packages;
  const folders = [
    ["wasm-rquickjs", join(library, "licenses")],
    ...manifests.map(({ name, manifest_path }) => [name, dirname(manifest_path)]),
    ...manifests
      .filter(({ name }) => name === "rquickjs-sys")
      .map((it) => ["QuickJS", join(it.manifest_path, "../quickjs")]),
    ...["undici", "cldr-dates-full"].map((name) => [name, join(packages, name)]),
  ];
  // Many crates have the very same text, which then stands once.
  const owners = new Map<string, string[]>();
  for (const [name, folder] of folders) {
    for (const file of readdirSync(folder, { withFileTypes: true })) {
      if (!file.isFile() || !LICENCE.test(file.name)) continue;
      const text = readFileSync(join(folder, file.name), "utf8").trim();
      owners.set(text, [...(owners.get(text) ?? []), name]);
    }
  }
  const notices = [...owners].map(([text, names]) => `=== ${names.join(", ")}\n\n${text}\n\n`).join("");
  return Buffer.concat([runtime, customSection("licenses", Buffer.from(notices))]);
}
