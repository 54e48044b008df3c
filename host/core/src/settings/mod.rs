//! The names and patterns that grants are written in, and the settings that hold inside a cell.

mod allow;
mod cell;
mod command;
mod command_template;
mod name;
mod origin;
mod secret;

pub use allow::Allow;
pub use cell::{CellSettings, HOME_FOLDER, OWN_FOLDER, SCRATCH_ASIDE};
pub use command::{CommandSettings, Parameter, TypedCommand};
pub use command_template::{Piece, Template, is_portable_name};
pub use name::ComponentName;
pub use origin::{Origin, trusted_url};
pub use secret::Secret;
