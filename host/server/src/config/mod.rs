//! The operator's file, parsed into types that the rest of the host never checks again.

mod auth;
mod caller;
mod command;
mod component;
mod directories;
mod file;
mod folder;
mod http;
mod isolation;
mod load;
mod oauth;
mod outbound;
mod private_paths;
mod rewrite;
mod secret;
mod signatures;
mod store;
mod traced;

pub use auth::{Auth, Token};
pub use caller::Caller;
pub(crate) use caller::WiderScope;
pub use component::{HttpGrant, KeyValueGrant, PagePermission, QuestionGrants, SecretHeader, Settings};
pub use directories::cache_dir;
pub use file::{lock_path, read_text};
pub use folder::Folder;
pub use http::{HostName, Http, HttpSettings, ReplicaName};
pub(crate) use isolation::with_isolation_resolved;
pub use load::{Audit, Config, Inputs};
pub use oauth::{OAuth, Rights};
pub use outbound::Outbound;
pub(crate) use private_paths::PrivatePaths;
pub use rewrite::{RewriteLock, followed, replace_file};
pub use signatures::{Signatures, Signer, TrustedSigner};
pub use store::Store;
pub(crate) use traced::Traced;
