//! The runtime's root. The build lays these files over the sources of wasm-rquickjs, which has the other modules.

#[allow(warnings, clippy::all, reason = "it is wasm-rquickjs's code")]
mod builtin;
#[allow(warnings, clippy::all, reason = "it is wasm-rquickjs's code")]
mod internal;
#[allow(warnings, clippy::all, reason = "it is wasm-rquickjs's code")]
mod wrappers;

mod build_steps;
mod modules;

use std::sync::LazyLock;

/// QuickJS throws once it has used this much of the stack in memory. That is about as deep as Node goes.
const JS_STACK_BYTES: usize = 7 << 20;

// wasm-rquickjs looks for the next three names.
static JS_EXPORT_MODULE_NAME: &str = "toolcell";
#[expect(clippy::type_complexity, reason = "wasm-rquickjs sets the type")]
static JS_ADDITIONAL_MODULES: LazyLock<Vec<(&str, Box<dyn Fn() -> String + Send + Sync>)>> = LazyLock::new(Vec::new);

fn js_export_module() -> &'static str {
    "export const { start, finish } = globalThis.__toolcell;"
}

struct Command;

impl wasip2::exports::cli::run::Guest for Command {
    fn run() -> Result<(), ()> {
        // Each of these returns once the event loop has nothing left to wait for.
        for step in [&["start"], &["finish"]] {
            internal::async_exported_function(internal::call_js_export::<_, ()>("toolcell", step, ()));
        }
        Ok(())
    }
}

wasip2::cli::command::export!(Command);
