// The changes to QuickJS and to wasm-rquickjs that cannot be made from JavaScript. Both are at pinned versions.

import { readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fail } from "../programs.ts";

type Patch = [file: string, find: string | RegExp, replacement: string];

/** These are defined in `rust/`. The library's macros build the engine for the host too, and never run it. */
const HOOKS = `
#ifdef __wasi__
JSValue toolcell_bind_reaction(JSContext *ctx, JSValueConst handler);
int toolcell_zone_offset(int64_t time, bool is_local);
bool toolcell_is_loading_library(void);
#else
#define toolcell_is_loading_library() false
#define toolcell_bind_reaction(ctx, handler) js_dup(handler)
#define toolcell_zone_offset(time, is_local) ((time) * 0)
#endif`;

/** C code that takes this much of the stack in memory, for as long as its function runs. */
function room(bytes: number): string {
  return `char room[${bytes}]; __asm__ volatile("" : : "r"(room) : "memory");`;
}

export const ENGINE_PATCHES: Patch[] = [
  // Without this line, Cargo keeps the C code of an earlier build when a patch has changed.
  ["build.rs", "fn main() {", '$& println!("cargo:rerun-if-changed=quickjs");'],
  // On WASI QuickJS never looks at its stack, so deep recursion traps where it should throw.
  ["quickjs/quickjs.c", "#if defined(__wasi__)\n    rt->stack_limit = 0;", "#if 0\n    rt->stack_limit = 0;"],
  // It sees only the stack in memory. Each level must take some of that, or the engine's own stack would end first.
  [
    "quickjs/quickjs.c",
    "sp = js_get_stack_pointer() - alloca_size;",
    `${room(512)} sp = (uintptr_t)room - alloca_size;`,
  ],
  // Recursion through these takes much of the engine's stack between two checks.
  ["quickjs/quickjs.c", "static JSProxyData *get_proxy_method(", "__attribute__((always_inline)) inline $&"],
  ["quickjs/quickjs.c", /static JSValue JS_CallFree\([^;{]*\{/, `__attribute__((noinline)) $& ${room(1024)}`],
  ["quickjs/quickjs.c", /int js_parse_(unary|assign_expr2|statement_or_decl)\([^;{]*\{/g, `$& ${room(1024)}`],
  ["quickjs/libregexp.c", /int re_parse_disjunction\([^;{]*\{/, `$& ${room(1024)}`],
  // Each function has its own copy of its text, for `toString`. The long ones are mostly wrappers around whole files,
  // and nobody reads the library's. The start of a text is enough to tell a class or the names of parameters.
  [
    "quickjs/quickjs.c",
    "b->source = fd->source;",
    `int kept = toolcell_is_loading_library() ? 40 : fd->source_len > 16384 ? 1024 : fd->source_len;
    if (fd->source && kept < fd->source_len) {
        char *whole = fd->source;
        fd->source = js_strndup(ctx, whole, fd->source_len = kept);
        js_free(ctx, whole);
    }
    $&`,
  ],
  // A module that is imported by a computed path must be the one in the bundle, and no second copy of it.
  [
    "quickjs/quickjs.c",
    /JSValue js_dynamic_import\([^;{]*\{/,
    `$&
    JSValue hook = JS_GetPropertyStr(ctx, ctx->global_obj, "__toolcell_import");
    JSValue bundled = JS_IsFunction(ctx, hook) ? JS_Call(ctx, hook, JS_UNDEFINED, 1, &specifier) : JS_UNDEFINED;
    JS_FreeValue(ctx, hook);
    if (!JS_IsUndefined(bundled)) return bundled;`,
  ],
  // Servers pass this commonest of errors on in their results, and some code looks for Node's words in it.
  ["quickjs/quickjs.c", /cannot read property '%s' of (\w+)/g, "Cannot read properties of $1 (reading '%s')"],
  // Rust takes no lone surrogate, such as half of an emoji that was cut. Node writes U+FFFD, which is as long.
  [
    "src/inlines/common.rs",
    "JS_ToCStringLen2(ctx, plen as _, val, (false).into())",
    `let text = $&;
    if !text.is_null() && !plen.is_null() {
        let bytes = core::slice::from_raw_parts_mut(text as *mut u8, *plen);
        for at in 0..if bytes.contains(&0xed) { bytes.len() - 2 } else { 0 } {
            if bytes[at] == 0xed && bytes[at + 1] >= 0xa0 { bytes[at..at + 3].copy_from_slice(b"\\xef\\xbf\\xbd"); }
        }
    }
    text`,
  ],
  ["quickjs/quickjs.c", '#include "quickjs.h"', `$&\n${HOOKS}`],
  [
    "quickjs/quickjs.c",
    "static int getTimezoneOffset(int64_t time) {",
    "$&\nreturn toolcell_zone_offset(time, false);",
  ],
  // QuickJS takes a local time for UTC when it looks up the offset, which is wrong for hours around each change.
  ["quickjs/quickjs.c", "tv += getTimezoneOffset(ti) * 60000;", "tv += toolcell_zone_offset(ti, true) * 60000;"],
  // `await` does not call `then`, so only the engine can carry an AsyncLocalStorage's value across it.
  ["quickjs/quickjs.c", "rd->handler = js_dup(handler);", "rd->handler = toolcell_bind_reaction(ctx, handler);"],
  [
    "quickjs/quickjs.c",
    /args\[2\] = then;(\s+JS_EnqueueJob\(ctx, js_promise_resolve_thenable_job, 3, args\);)/,
    "JSValue bound = toolcell_bind_reaction(ctx, then);\nargs[2] = bound;$1\nJS_FreeValue(ctx, bound);",
  ],
];

const ANY_REQUIRE = "globalThis.require ?? globalThis.process.getBuiltinModule";

const MANIFEST_END = `
fixed_decimal = "0.7"
icu_calendar = { version = "2.4", default-features = false }
icu_collator = "2.4"
icu_datetime = { version = "2.4", default-features = false, features = ["compiled_data"] }
icu_decimal = { version = "2.4", features = ["unstable"] }
icu_experimental = "0.7"
icu_list = { version = "2.4", features = ["alloc"] }
icu_locale = "2.4"
icu_plurals = "2.4"
icu_time = "2.4"
jiff = { version = "1.1", default-features = false, features = ["std", "tzdb-bundle-always"] }
writeable = "0.6"

[patch.crates-io]
rquickjs-sys = { path = "engine" }
`;

const [FS, MODES] = ["src/builtin/fs.rs", "crate::modules::modes"];

/** The library keeps each mode in a table of its own, and leaves the file as it is. */
const MODE_PATCHES: Patch[] = [
  [FS, /fn set_mode_override_for_(path|fd)\([^{]*\{/g, "$& return;"],
  [FS, 'obj.set("mode", mode)', `obj.set("mode", mode as u32 & !0o777 | ${MODES}::of_last_status())`],
  // Code that walks a tree would take all files for one.
  [
    FS,
    /(fn metadata_to_obj[\s\S]*?"ino", )0_f64([\s\S]*?"nlink", )1_f64/,
    `$1(${MODES}::identity() % (1 << 53)) as f64$2${MODES}::links() as f64`,
  ],
  [FS, "opts.open(&fs_path)", `${MODES}::creating_with(mode as u32, || $&)`],
  [FS, /if recursive \{\s+std::fs::create_dir_all\(p\)[^;]*/, `${MODES}::creating_with(mode, || $&)`],
  [FS, "std::fs::create_dir(&dir_path)", `${MODES}::creating_with(0o700, || $&)`],
  [FS, "std::fs::copy(&fs_src, &fs_dest)", `${MODES}::copy(&fs_src, &fs_dest)`],
  [
    FS,
    /chmod is not supported on WASI; verify.*\s+match std::fs::metadata\(&fs_path\)/,
    `$&.and_then(|_| ${MODES}::set(mode))`,
  ],
  [
    FS,
    /Some\(_\) => \{\s+\/\/ fchmod is not supported[\s\S]*?None\s+\}/,
    `Some(file) => file.metadata().and_then(|_| ${MODES}::set(mode)).err().map(|it| super::make_fs_error(&ctx, &it, "fchmod", None)),`,
  ],
  ...["fs", "fs_promises"].map(
    (name): Patch => [`src/builtin/${name}.js`, /fs_mkdir\(pathString, recursive, mode/g, "$& & ~process.umask()"],
  ),
];

export const LIBRARY_PATCHES: Patch[] = [
  // The manifest's end names forks and a crate that is not published. Nothing that is built here needs them.
  ["Cargo.toml", /golem-websocket = \{ version[\s\S]*/, MANIFEST_END],
  ["Cargo.toml", /, "golem-websocket\?\/p[23]"|"dep:golem-websocket"/g, ""],
  ["Cargo.toml", "[workspace]", '[workspace]\nexclude = ["engine"]'],
  // The engine's crate has bindings for this target, so no libclang is needed.
  ["Cargo.toml", '"bindgen", ', ""],
  ["Cargo.toml", "lto = true", ""],
  // The library's loader reads through each module that it is given, which takes seconds. So `src/` is run directly.
  [
    "src/internal/p2.rs",
    /pub fn wizer_initialize\(\) \{([\s\S]*?)block_on\(STATE.as_ref\(\).unwrap\(\).finish_init\(\)\);([\s\S]*)\}\s*$/,
    `pub fn wizer_initialize(load: impl FnOnce(Ctx) -> Result<(), String>) -> Result<(), String> {$1
    let state = STATE.as_ref().unwrap();
    block_on(state.init_engine());
    block_on(state.ctx.with(load))?;
    block_on(state.init_user_module());$2 Ok(()) }`,
  ],
  [
    "src/internal/p2.rs",
    "pub fn async_exported_function",
    `#[allow(static_mut_refs)]
    pub fn before_start<T>(work: impl FnOnce(Ctx) -> T) -> T { block_on(unsafe { STATE.as_ref() }.unwrap().ctx.with(work)) }
    $&`,
  ],
  [
    "src/internal/runtime_services.rs",
    "std::env::set_current_dir(path)",
    "crate::modules::process::change_folder(path)",
  ],
  // undici needs this function to end a response that is cancelled or cut off.
  ["src/builtin/stream.js", /isErrored,/g, "$& isReadable,"],
  // A server passes this text on to the model, which should learn why its request has failed.
  [
    "src/builtin/node_http.rs",
    'let message = format!("{err:?}");',
    'let message = format!("{err:?}").replace("ErrorCode::HttpRequestDenied", "toolcell denied the request");',
  ],
  // A header's bytes are Latin-1 in Node.
  [
    "src/builtin/node_http.rs",
    /String::from_utf8\(value\)\s+.*"Invalid header value".*/,
    "value.into_iter().map(char::from).collect(),",
  ],
  // `appendFile` would leave out the encoding, the flag and the mode.
  [
    "src/builtin/fs_promises.js",
    "export async function appendFile(path, data, options) {",
    `$& if (!(path instanceof FileHandle)) {
      return writeFile(path, data, { flag: 'a', ...(typeof options === 'string' ? { encoding: options } : options) });
    }`,
  ],
  ...MODE_PATCHES,
  // A file that is opened with "a+" is read from its start.
  [FS, "let _ = file.seek(SeekFrom::End(0));", ""],
  [
    FS,
    /(remove_directory_tree\(&ctx, &fs_path\)\s+\} else \{\s+)std::fs::remove_dir\(&fs_path\)/,
    "$1Err(std::io::ErrorKind::IsADirectory.into())",
  ],
  // An object that was meant to be stringified would leave an empty file.
  [
    "src/builtin/fs.js",
    "function writeFileSync(path, data, options) {",
    `$& if (typeof data !== 'string' && !ArrayBuffer.isView(data)) {
      const why = 'The "data" argument must be of type string or an instance of Buffer, TypedArray, or DataView';
      throw Object.assign(new TypeError(why), { code: 'ERR_INVALID_ARG_TYPE' });
    }`,
  ],
  [
    "src/builtin/fs.js",
    "this.parentPath = parentPath;",
    "this.parentPath = parentPath = parentPath?.replace?.('//', '/') ?? parentPath;",
  ],
  // Code that is made from text may import Node's modules too.
  [
    "src/internal/module_loading.rs",
    'if base != "<input>" {\n            return Err(Error::new_resolving(base, name));',
    "if true {\n return Err(Error::new_resolving(base, name));",
  ],
  // `src/pending-work.ts` must know whether a request is on its way.
  ["src/builtin/node_http.js", /await (this\._nativeRe[qs]\.[^;]*);/g, "await __wasm_rquickjs_in_flight($1);"],
  // These would use a global `require`, which Node does not have.
  ...["events", "fs", "fs_promises", "internal/fs/utils"].map(
    (name): Patch => [`src/builtin/${name}.js`, /(globalThis\.|(?<![\w.]))require\('node:/g, `(${ANY_REQUIRE})('node:`],
  ),
  // `src/async-context.ts` does this work, and costs nothing while no AsyncLocalStorage is in use.
  ["src/builtin/async_hooks.js", /^Promise\.prototype\.(then|catch|finally) = /gm, "const unused_$1 = "],
];

export function patch(folder: string, patches: Patch[]): void {
  const { mtime } = statSync(import.meta.filename);
  for (const [file, find, replacement] of patches) {
    const path = join(folder, file);
    const text = readFileSync(path, "utf8");
    const patched = text.replace(find, replacement);
    if (patched === text) fail(`${path} has no ${find}`);
    writeFileSync(path, patched);
    // With this file's time, Cargo builds it again only when a patch has changed.
    utimesSync(path, mtime, mtime);
  }
}
