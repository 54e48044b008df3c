//! A guest's request to change the mode of a file or a folder.

use super::guard::Restriction;
use super::metadata::{FileResult, file_error};
use super::modes::{self, OF_OWNER, PERMISSIONS};
use super::operations::{Intent, Operation, shown};
use cap_primitives::fs::{self, FollowSymlinks, Metadata, OpenOptions};
use std::fs::File;
use toolcell_core::Remedy;
use toolcell_core::services::files::{FileError, FileKind, Mode, Subject};

const PROVIDED: &str = "toolcell provides that path";

#[cfg_attr(not(unix), expect(unused_variables, reason = "Windows has no modes"))]
fn change(file: &File, mode: Mode) -> FileResult {
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode)).map_err(file_error)?;
    Ok(())
}

impl Operation<'_> {
    pub(super) fn set_mode(&self, subject: &Subject, mode: Mode) -> FileResult {
        if mode & !PERMISSIONS != 0 {
            return self.refuse("setting a setuid, setgid or sticky bit".into(), Remedy::never("no grant allows that"));
        }
        let (path, follow) = match subject {
            Subject::Path { path, follow } => (path, *follow),
            Subject::File(id) => {
                let open = self.open.get(*id).ok().filter(|open| open.is_writable).ok_or(FileError::NotPermitted)?;
                return change(&open.file, mode);
            }
        };
        if self.status(subject)?.mode == mode {
            return Ok(());
        }
        let node = self.find(path, follow, Intent::Change)?;
        let is_granted = node.row.is_some_and(|row| self.call.table.rows[row].grant().is_some());
        let refuse = |why| self.refuse(format!("changing the mode of `{}`", shown(path)), Remedy::never(why));
        match node.kind() {
            Some(FileKind::Link) => return Err(FileError::Unsupported),
            Some(FileKind::Special) => return self.refuse_special_file(path),
            // The server's own folders stay private, whatever is in them.
            _ if !is_granted && (node.depth == 0 || node.metadata.is_none()) => return refuse(PROVIDED),
            _ => {}
        }
        // A change by name would follow a link that another call has put there since the look.
        let (folder, name) = node.on_host()?;
        let open = |reads: bool| {
            let options = &mut OpenOptions::new();
            options.read(reads).write(!reads)._cap_fs_ext_follow(FollowSymlinks::No)._cap_fs_ext_nonblock(true);
            fs::open(folder, name, options._cap_fs_ext_maybe_dir(true))
        };
        let file = open(true).or_else(|_| open(false)).map_err(file_error)?;
        let before = Metadata::from_file(&file).map_err(file_error)?;
        // A folder that its owner cannot enter would hide what is in it from the guards, as if it had been moved.
        let is_closed = before.is_dir() && mode & OF_OWNER != OF_OWNER;
        let is_widened = before.is_dir() && mode & !modes::of(&before) != 0;
        if is_closed && !is_granted {
            return refuse(PROVIDED);
        }
        if (is_closed || is_widened) && (node.depth == 0 || node.restriction() == Restriction::Fixed) {
            return refuse("it is granted itself, or leads to a path that is granted, hidden or read-only");
        }
        change(&file, mode)
    }
}
