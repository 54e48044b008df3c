//! Rewrites a native Python module, so that componentize-py can link it. The Python builder asks for this through a
//! hidden command, as it has no parser for WebAssembly of its own.

mod arities;
mod emscripten;
mod exceptions;
mod sections;

pub(crate) use arities::with_arities;
pub(crate) use emscripten::from_emscripten;
pub(crate) use exceptions::without_throwing_functions;
