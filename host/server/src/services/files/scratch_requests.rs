//! What the code that runs a command needs of its scratch folder.

use super::metadata::{FileResult, Identity, file_error};
use super::operations::{Operation, ambiguous};
use super::table::{TMP, names_of};
use cap_primitives::fs::{self, FollowSymlinks};
use toolcell_core::services::files::{FileAnswer, FileError, MAX_PATH, ScratchFile, ScratchRequest};

impl Operation<'_> {
    pub(super) fn on_scratch(&mut self, request: ScratchRequest) -> FileResult<FileAnswer> {
        match request {
            ScratchRequest::Claim { is_named_in_full: true, .. } => {}
            ScratchRequest::Claim { path, .. } => self.claim(&path)?,
            ScratchRequest::Start => self.call.written.clear(),
            ScratchRequest::ListFiles => return self.scratch_files().map(FileAnswer::ScratchFiles),
        }
        Ok(FileAnswer::Done)
    }

    /// Where relative paths start in the scratch folder, a name that a grant covers is refused at once. Where they
    /// start in a grant, the command may know to look in the scratch folder, so it is refused only if it does not.
    fn claim(&mut self, name: &str) -> FileResult {
        let table = &self.call.table;
        if name.len() > MAX_PATH {
            return Err(FileError::NameTooLong);
        }
        let path = [table.start.clone(), names_of(name)].concat();
        if table.is_granted(&table.start) {
            // The name may also lead into a grant by a link, or be taken from the root by a C library.
            let behind_links = self.walk().to(&format!("./{name}"), true).ok().map(|node| node.path);
            for path in [path, names_of(name)].into_iter().chain(behind_links) {
                let names = path.iter().map(|name| size_of::<String>() + name.len()).sum::<usize>();
                self.call.claimed_memory.grow(size_of::<(Vec<String>, String)>() + names + name.len())?;
                self.call.claimed.insert(path, name.to_owned());
            }
        } else if table.is_granted(&path) || table.ways_from(&path).next().is_some() {
            return Err(ambiguous(name));
        }
        Ok(())
    }

    fn scratch_files(&self) -> FileResult<Vec<ScratchFile>> {
        let Some(scratch) = &self.open.scratch else { return Ok(Vec::new()) };
        let starts_in_grant = self.call.table.is_granted(&self.call.table.start);
        let mut memory = self.call.scope.memory.empty_reservation();
        let (mut files, mut folders) = (Vec::new(), vec!["./".to_owned()]);
        while let Some(folder) = folders.pop() {
            // A folder that is too deep for the system to open by its path is passed over.
            for entry in fs::read_dir(&scratch.handle, folder.as_ref()).into_iter().flatten() {
                let path = format!("{folder}{}", entry.map_err(file_error)?.file_name().to_string_lossy());
                let Ok(metadata) = fs::stat(&scratch.handle, path.as_ref(), FollowSymlinks::No) else { continue };
                memory.grow(size_of::<ScratchFile>() + path.len())?;
                if metadata.is_dir() && path.len() < MAX_PATH && (path[2..] != *TMP || starts_in_grant) {
                    folders.push(path + "/");
                } else if metadata.is_file() {
                    let is_written = self.call.written.contains(&Identity::of(&metadata));
                    files.push(ScratchFile { path: path[2..].into(), size: metadata.len(), is_written });
                }
            }
        }
        files.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(files)
    }
}
