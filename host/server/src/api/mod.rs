//! What an embedding program sees. This module puts the layers together.

mod builder;
mod component;
mod process;
mod server;

pub use builder::ServerBuilder;
pub use component::Component;
pub(crate) use process::this_program;
pub use process::{on_thread_park, run_child_if_asked};
pub use server::{RequestError, Server};
