//! Which file requests must wait for the instance's turn.

use super::operations::Operation;
use super::table::{Backing, plain_names_of};
use crate::own_files::is_sealed;
use toolcell_core::services::files::{FileRequest, Subject};

/// Libraries look for their settings under these names, as `requests` does before each request. Tools only read them.
const SETTINGS_OF_LIBRARIES: [&str; 4] = [".aws", ".env", ".netrc", "_netrc"];

/// A path that a request is about.
pub(super) struct Touch {
    path: String,
    is_change: bool,
}

impl Touch {
    /// A request on an open file has none, since opening it has taken the turn.
    pub(super) fn of(request: &FileRequest) -> Option<Self> {
        use FileRequest::*;
        let (path, is_change) = match request {
            Open { path, how } => (path, how.changes_file()),
            Status(Subject::Path { path, .. }) | List(path) => (path, false),
            MakeFolder { path, .. } | RemoveFolder(path) | RemoveFile(path) | SymbolicLink { path, .. } => (path, true),
            Rename { to, .. } | HardLink { to, .. } => (to, true),
            _ => return None,
        };
        Some(Self { path: path.clone(), is_change })
    }
}

impl Operation<'_> {
    /// It goes by the path's spelling, so that a file in a folder that is yet to be made counts too.
    pub(super) fn needs_turn(&self, Touch { path, is_change }: &Touch) -> bool {
        let (table, names) = (&self.call.table, plain_names_of(path));
        let Some(row) = table.row_around(&names) else { return false };
        let inside = &names[row.path.len()..];
        match (&row.backing, &table.own_files) {
            (Backing::Grant(folder), _) => folder.write,
            _ if !is_change && inside.iter().any(|name| SETTINGS_OF_LIBRARIES.contains(&name.as_str())) => false,
            (Backing::Home, _) => !inside.is_empty() || *is_change,
            (Backing::Own, Some(files)) => {
                let packed = files.find(inside);
                let has_copy = || self.walk().to(path, true).is_ok_and(|it| it.metadata.is_some_and(|it| it.is_file()));
                !is_sealed(inside, packed) && (*is_change || packed.is_none() || has_copy())
            }
            _ => false,
        }
    }
}
