//! The operator's file, parsed into types that the rest of the host never checks again.

mod auth;
mod caller;
mod command;
mod command_template;
mod component;
mod digest;
mod exposure;
mod file;
mod folder;
mod http;
mod limits;
mod load;
mod machine;
mod name;
mod origin;
mod secret;
mod store;
mod units;

pub use auth::{Allow, Auth, OAuth, Token};
pub use caller::Caller;
pub use command::{CommandSettings, Parameter, TypedCommand};
pub use command_template::{Piece, Template};
pub use component::{HttpGrant, KeyValueGrant, QuestionGrants, SecretHeader, Settings};
pub use digest::Digest;
pub use file::{lock_path, read_text};
pub use folder::{Folder, open_folder};
pub use http::{Http, HttpSettings};
pub use limits::{LimitSettings, Limits};
pub use load::{Audit, Config, Inputs};
pub use machine::cache_dir;
pub use name::ComponentName;
pub use origin::{Origin, trusted_url};
pub use secret::Secret;
pub use store::Store;
pub use units::{Count, Rate, Size, Time};
