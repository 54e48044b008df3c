// Builds the runtime that Node servers run on: QuickJS, the Node modules of the crate wasm-rquickjs, and `src/`.
//
// Usage: build.ts OUTPUT WORK_FOLDER [clippy]

import { chmodSync, cpSync, existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { build } from "esbuild";
import { npm, run, succeeds } from "../programs.ts";
import { snapshot } from "../snapshot.ts";
import { CONNECTING, REPLACEMENT } from "../undici.ts";
import { datePatterns } from "./date-patterns.ts";
import { withNotices } from "./notices.ts";
import { ENGINE_PATCHES, LIBRARY_PATCHES, patch } from "./patches.ts";

const HERE = import.meta.dirname;
const TARGET = "wasm32-wasip2";
const CRATES = { "wasm-rquickjs": "0.4.14", "rquickjs-sys": "0.14.0" };
/** The version of undici is Node 22's, and that of CLDR is ICU4X's. */
const PACKAGES = ["undici@6.29.2", "cldr-core@48.0.0", "cldr-dates-full@48.0.0"];
const ZIG = "ziglang==0.15.2";
const FEATURES = "p2,node-http,crypto-full,zlib,brotli,encoding";
/** The stack in the module's memory. `rust/lib.rs` has QuickJS throw before it is used up. */
const STACK_BYTES = 8 << 20;
const GET_RUST = "install Rust with rustup, or use a toolcell package, which carries the runtime";

const [output, work] = process.argv.slice(2, 4).map((path) => resolve(path));
const isLint = process.argv[4] === "clippy";
const crate = join(work, "crate");

/** Cargo fetches both crates and checks their hashes. Only their sources are used. */
function fetchSources(): Record<string, string> {
  const folder = join(work, "sources");
  mkdirSync(folder, { recursive: true });
  const wanted = Object.entries(CRATES).map(([name, version]) => `${name} = "=${version}"`);
  const header = ["[package]", 'name = "sources"', 'edition = "2024"', "[lib]", 'path = "none.rs"', "[workspace]"];
  writeFileSync(join(folder, "Cargo.toml"), [...header, "[dependencies]", ...wanted].join("\n"));
  const metadata = run("cargo", ["metadata", "--quiet", "--format-version=1"], GET_RUST, { cwd: folder });
  const packages: { name: string; manifest_path: string }[] = JSON.parse(metadata).packages;
  return Object.fromEntries(packages.map(({ name, manifest_path }) => [name, dirname(manifest_path)]));
}

function writeCrate(): void {
  const sources = fetchSources();
  const skeleton = join(sources["wasm-rquickjs"], "skeleton");
  // Cargo builds again only what has a new time, and so each file keeps that of its source.
  const copy = (from: string, to: string): void => cpSync(from, to, { recursive: true, preserveTimestamps: true });
  copy(join(skeleton, "src"), join(crate, "src"));
  copy(join(skeleton, "Cargo.toml_"), join(crate, "Cargo.toml"));
  copy(sources["rquickjs-sys"], join(crate, "engine"));
  copy(join(HERE, "rust"), join(crate, "src"));
  copy(realpathSync(join(HERE, "posix.wit")), join(crate, "posix.wit"));
  copy(join(HERE, "crate.lock"), join(crate, "Cargo.lock"));
  patch(crate, LIBRARY_PATCHES);
  patch(join(crate, "engine"), ENGINE_PATCHES);
}

/** zig is a C compiler for WebAssembly that brings the C library's headers. */
function findZig(): string {
  if (succeeds("zig", ["version"])) return "zig";
  const [folder, why] = [join(work, "zig"), "install zig, or Python with pip, with which toolcell fetches zig"];
  if (!existsSync(folder)) run("python3", ["-m", "pip", "install", "-q", "--target", folder, ZIG], why);
  return join(folder, "ziglang", "zig");
}

function cargo(...args: string[]): string {
  const compiler = join(work, "cc");
  const zig = findZig();
  // zig does not know Rust's name for the target. The Rust code is built for size, and the interpreter for speed.
  const script = `for arg; do shift; case $arg in --target=*) ;; *) set -- "$@" "$arg" ;; esac; done`;
  writeFileSync(compiler, `#!/bin/sh\n${script}\nexec "$ZIG" cc -target wasm32-wasi -fno-sanitize=all "$@" -O3 -w\n`);
  writeFileSync(join(work, "ar"), `#!/bin/sh\nexec "$ZIG" ar "$@"\n`);
  for (const program of ["cc", "ar"]) chmodSync(join(work, program), 0o755);
  const env = {
    ...process.env,
    ZIG: zig,
    CC_wasm32_wasip2: compiler,
    AR_wasm32_wasip2: join(work, "ar"),
    RQUICKJS_SYS_NO_WASI_SDK: "1",
    CARGO_TARGET_DIR: join(work, "target"),
    // The runtime is in each component that is handed on, and must not tell the names of its maker's folders.
    CFLAGS_wasm32_wasip2: `"-ffile-prefix-map=${work}=/build"`,
    CC_SHELL_ESCAPED_FLAGS: "1",
    CARGO_ENCODED_RUSTFLAGS: [
      `-Clink-arg=-zstack-size=${STACK_BYTES}`,
      `--remap-path-prefix=${process.env.CARGO_HOME ?? join(homedir(), ".cargo")}=/cargo`,
      `--remap-path-prefix=${work}=/build`,
    ].join("\x1f"),
  };
  const [command, ...rest] = args;
  const flags = ["--locked", "--no-default-features", `--features=${FEATURES}`];
  return run("cargo", [command, ...flags, ...rest], "the runtime cannot be built, for the reason above", {
    cwd: crate,
    env,
  });
}

async function bundleModules(): Promise<string> {
  const folder = join(work, "packages");
  mkdirSync(folder, { recursive: true });
  npm(folder, ["install", "--save-exact", ...PACKAGES], "the runtime's packages cannot be fetched");
  const bundled = await build({
    entryPoints: [join(HERE, "src/main.ts")],
    bundle: true,
    write: false,
    platform: "node",
    format: "esm",
    minifyWhitespace: true,
    external: ["toolcell:native"],
    nodePaths: [join(folder, "node_modules")],
    define: {
      esbuildDetection: "true",
      DATE_PATTERNS: JSON.stringify(JSON.stringify(datePatterns(join(folder, "node_modules")))),
    },
    plugins: [
      {
        name: "undici",
        setup: (bundler) => bundler.onLoad({ filter: CONNECTING }, () => ({ contents: REPLACEMENT })),
      },
    ],
  });
  return bundled.outputFiles[0].text;
}

if (!existsSync(run("rustc", ["--print", "target-libdir", "--target", TARGET], GET_RUST).trim())) {
  run("rustup", ["target", "add", TARGET], GET_RUST);
}
writeCrate();
if (isLint) {
  cargo("clippy", `--target=${TARGET}`, "--no-deps", "--", "-D", "warnings");
} else {
  const modules = await bundleModules();
  cargo("build", `--target=${TARGET}`, "--release");
  const compiled = readFileSync(join(work, "target", TARGET, "release", "rquickjs_component.wasm"));
  const crates = cargo("metadata", "--format-version=1", `--filter-platform=${TARGET}`);
  const notices = { crates, library: fetchSources()["wasm-rquickjs"], packages: join(work, "packages/node_modules") };
  writeFileSync(
    output,
    withNotices(
      snapshot(compiled, (engine) => engine.step("toolcell_initialize", modules)),
      notices,
    ),
  );
}
