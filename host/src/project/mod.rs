//! An author's source: `toolcell new` starts one, and `toolcell build` makes a component of it.

mod cargo;
mod embedded;
pub(crate) mod node;
mod program;
pub(crate) mod python;
mod script_builder;
pub(crate) mod side_module;
mod source;
mod template;
mod trial;

pub(crate) use source::{Language, Source};
pub(crate) use template::{create, update_sdk};
pub(crate) use trial::try_out;

use anyhow::Result;

/// Gives the component's bytes. The toolchain's own messages go straight to stderr.
pub(crate) fn build(source: &Source) -> Result<Vec<u8>> {
    match source.language {
        Language::Rust => cargo::build(&source.path),
        Language::Python => python::build(&source.path),
        Language::Ts => node::build(&source.path),
    }
}
