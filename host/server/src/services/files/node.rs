//! The place in a guest's tree at which a walk stands.

use super::guard::{Restriction, Standing};
use super::metadata::{self, FileResult, file_error};
use super::modes::usual;
use crate::own_files::Packed;
use cap_primitives::fs::{self, Metadata};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toolcell_core::services::files::{FileError, FileKind, Status};

#[derive(Clone, Default)]
pub(super) struct Node {
    /// Its path in the guest, with no link in it.
    pub(super) path: Vec<String>,
    /// The row that it belongs to. A component's root and the folders above its grants belong to none.
    pub(super) row: Option<usize>,
    /// How many names lead to it from the root of its row.
    pub(super) depth: usize,
    /// The open folder that holds it, and its name there. It has none while no such folder exists on the host.
    pub(super) entry: Option<(Arc<File>, PathBuf)>,
    /// It has none if nothing is at that entry.
    pub(super) metadata: Option<Metadata>,
    /// What the component's own files have here. An entry on the host lies over it.
    pub(super) packed: Option<Packed>,
    /// Whether it is the root of a row or lies on the way to one. The table keeps such a folder in place.
    pub(super) is_in_table: bool,
    pub(super) standing: Standing,
    /// Whether the path had a slash at its end.
    pub(super) must_be_folder: bool,
}

impl Node {
    pub(super) fn guest_path(&self) -> String {
        format!("/{}", self.path.join("/"))
    }

    /// It is `None` if there is nothing here.
    pub(super) fn kind(&self) -> Option<FileKind> {
        let packed =
            self.packed.map(|packed| if let Packed::Folder = packed { FileKind::Folder } else { FileKind::File });
        self.metadata.as_ref().map(metadata::kind).or(packed).or(self.is_in_table.then_some(FileKind::Folder))
    }

    pub(super) fn status(&self) -> FileResult<Status> {
        let size = if let Some(Packed::File(file)) = self.packed { file.size } else { 0 };
        let of_table =
            |kind| Status { kind, size, mode: usual(kind), ..metadata::status_of_table_folder(&self.guest_path()) };
        self.metadata.as_ref().map(metadata::status).or_else(|| self.kind().map(of_table)).ok_or(FileError::NotFound)
    }

    pub(super) fn restriction(&self) -> Restriction {
        self.standing.restriction.max(if self.is_in_table { Restriction::Fixed } else { Restriction::None })
    }

    pub(super) fn on_host(&self) -> FileResult<(&File, &Path)> {
        self.entry.as_ref().map(|(folder, name)| (&**folder, name.as_path())).ok_or(FileError::NotFound)
    }

    /// Opens it as a folder. It gives `None` for one that exists only in the table.
    pub(super) fn open_folder(&self) -> FileResult<Option<Arc<File>>> {
        match (self.kind(), self.entry.as_ref().filter(|_| self.metadata.is_some())) {
            (None, _) => Err(FileError::NotFound),
            (Some(FileKind::Folder), None) => Ok(None),
            (Some(FileKind::Folder), Some((folder, name))) if name == Path::new(".") => Ok(Some(folder.clone())),
            (Some(FileKind::Folder), Some((folder, name))) => {
                Ok(Some(Arc::new(fs::open_dir_nofollow(folder, name).map_err(file_error)?)))
            }
            _ => Err(FileError::NotFolder),
        }
    }
}
