//! What a cell has for an Extism plug-in.

mod memory;
mod variables;

pub use memory::ExtismMemory;
use variables::Variables;

#[derive(Default)]
pub(crate) struct ExtismState {
    /// Each call has a new one.
    pub(crate) memory: Option<ExtismMemory>,
    /// They are used only if the key-value store is not granted.
    pub(crate) variables: Variables,
    /// The status of the latest HTTP response.
    pub(crate) status: u16,
    /// The headers of that response, as a JSON object.
    pub(crate) headers: String,
}
