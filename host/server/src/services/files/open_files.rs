//! The files that one instance holds open, and its private folder.

use super::home::HomeFolder;
use super::metadata::{FileResult, file_error};
use super::quota::FileQuota;
use super::scratch_folder::ScratchFolder;
use ahash::HashMap;
use bytes::Bytes;
use parking_lot::Mutex;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use toolcell_core::services::files::{FileError, FileId, MAX_TRANSFER, Status};
use toolcell_core::{Budget, CallScope, Charge, Fault, FaultKind, Reservation};

/// It lasts as long as its instance: for one call, or with `keep` until the instance is discarded.
#[derive(Default)]
pub(crate) struct InstanceFiles(pub(super) Mutex<OpenFiles>);

#[derive(Default)]
pub(super) struct OpenFiles {
    files: HashMap<FileId, OpenFile>,
    pub(super) unpacked: HashMap<FileId, UnpackedFile>,
    last_id: u64,
    pub(super) home: Option<HomeFolder>,
    /// It is made when something is first written there, since most calls never do that.
    pub(super) scratch: Option<ScratchFolder>,
}

pub(super) struct OpenFile {
    pub(super) file: File,
    /// Whether the guest may change it. The system lets anyone who owns a file set its times, however it was opened.
    pub(super) is_writable: bool,
    pub(super) is_in_home: bool,
    pub(super) charge: Charge,
    /// The start and the length of each range that it has locked or unlocked, since it last unlocked all.
    pub(super) locked_ranges: Vec<(u64, u64)>,
}

/// One of the component's own files, which is open for reading.
pub(super) struct UnpackedFile {
    pub(super) bytes: Bytes,
    pub(super) status: Status,
    pub(super) _memory: Reservation,
}

impl UnpackedFile {
    pub(super) fn read(&self, offset: u64, length: usize) -> Bytes {
        let start = offset.min(self.bytes.len() as u64) as usize;
        self.bytes.slice(start..self.bytes.len().min(start + length.min(MAX_TRANSFER)))
    }
}

impl InstanceFiles {
    /// Whether closing these files would make room in `budget`.
    pub(crate) fn count_against(&self, budget: &Budget) -> bool {
        self.0.try_lock().is_some_and(|open| open.files.values().any(|file| file.charge.counts_against(budget)))
    }
}

impl OpenFiles {
    /// Pays for one more file, before it is opened.
    pub(super) fn reserve(&self, scope: &CallScope) -> Result<Charge, Fault> {
        self.check_room(scope).and_then(|()| scope.charge_descriptor())
    }

    pub(super) fn check_room(&self, scope: &CallScope) -> Result<(), Fault> {
        let limit = scope.limits().max_handles;
        if self.files.len() + self.unpacked.len() >= limit.0 {
            return Err(Fault::limit(FaultKind::Resource, "held more handles than", limit, "max-handles"));
        }
        Ok(())
    }

    pub(super) fn add_unpacked(&mut self, file: UnpackedFile) -> FileId {
        self.last_id += 1;
        self.unpacked.insert(FileId(self.last_id), file);
        FileId(self.last_id)
    }

    /// The size of the home's files that have lost their names. They take room until they are closed.
    pub(super) fn unlinked_in_home(&self) -> u64 {
        let in_home = self.files.values().filter(|open| open.is_in_home);
        let all = in_home.filter_map(|open| cap_primitives::fs::Metadata::from_file(&open.file).ok());
        all.map(|it| super::metadata::status(&it)).filter(|status| status.links == 0).map(|status| status.size).sum()
    }

    pub(super) fn add(&mut self, file: OpenFile) -> FileId {
        self.last_id += 1;
        self.files.insert(FileId(self.last_id), file);
        FileId(self.last_id)
    }

    pub(super) fn get(&self, id: FileId) -> FileResult<&OpenFile> {
        self.files.get(&id).ok_or(FileError::BadDescriptor)
    }

    pub(super) fn get_mut(&mut self, id: FileId) -> FileResult<&mut OpenFile> {
        self.files.get_mut(&id).ok_or(FileError::BadDescriptor)
    }

    pub(super) fn close(&mut self, id: FileId) {
        self.files.remove(&id);
        self.unpacked.remove(&id);
    }
}

impl Drop for OpenFiles {
    /// Removing a folder can take long, and an instance can be discarded on any thread.
    fn drop(&mut self) {
        self.files.clear();
        let folders = (self.scratch.take(), self.home.take().and_then(|home| home.passing));
        if (folders.0.is_some() || folders.1.is_some())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn_blocking(|| drop(folders));
        }
    }
}

impl OpenFile {
    /// Gives fewer bytes than were asked for only at the end of the file.
    pub(super) fn read(&self, offset: u64, length: usize) -> FileResult<Bytes> {
        let (mut file, length) = (&self.file, length.min(MAX_TRANSFER));
        let mut bytes = Vec::with_capacity(length);
        file.seek(SeekFrom::Start(offset)).map_err(file_error)?;
        file.take(length as u64).read_to_end(&mut bytes).map_err(file_error)?;
        Ok(bytes.into())
    }

    /// With no `offset` it appends. It gives the position after the bytes.
    pub(super) fn write(&self, offset: Option<u64>, bytes: &[u8], quota: &mut FileQuota) -> FileResult<u64> {
        let mut file = &self.file;
        quota.count_written(self.hole_before(offset.unwrap_or(0))?.saturating_add(bytes.len() as u64))?;
        // With this flag the system finds the end of the file, so calls that append to one do not overwrite each other.
        #[cfg(unix)]
        {
            use rustix::fs::{OFlags, fcntl_setfl};
            let flags = if offset.is_none() { OFlags::APPEND } else { OFlags::empty() };
            fcntl_setfl(file, flags).map_err(|error| file_error(error.into()))?;
        }
        file.seek(offset.map_or(SeekFrom::End(0), SeekFrom::Start)).map_err(file_error)?;
        file.write_all(bytes).and_then(|()| file.stream_position()).map_err(file_error)
    }

    pub(super) fn set_size(&self, size: u64, quota: &mut FileQuota) -> FileResult {
        quota.count_written(self.hole_before(size)?)?;
        self.file.set_len(size).map_err(file_error)
    }

    /// A hole counts as written, since it costs whoever copies the file.
    fn hole_before(&self, offset: u64) -> FileResult<u64> {
        Ok(if offset == 0 { 0 } else { offset.saturating_sub(self.file.metadata().map_err(file_error)?.len()) })
    }
}
