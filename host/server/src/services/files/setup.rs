//! The files that a guest gets without a grant.

use super::home::Home;
use super::open_files::InstanceFiles;
use super::turn::SharedTurn;
use crate::own_files::OwnFiles;
use std::sync::Arc;

/// What a guest has beside its grants and `/tmp`.
#[derive(Clone, Default)]
pub(crate) struct FileSetup {
    /// The open files of the instance, if it is a kept one.
    pub(crate) kept: Option<Arc<InstanceFiles>>,
    pub(crate) is_command: bool,
    pub(crate) own_files: Option<Arc<OwnFiles>>,
    pub(crate) home: Option<Home>,
    /// Only the instances of an SDK's guest take turns.
    pub(crate) turns: Option<SharedTurn>,
}
