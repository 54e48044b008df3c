//! A guest's locks on its open files. Each belongs to one opening of a file, so it ends with its holder, and both native
//! programs and other guests respect it.

use super::metadata::{FileResult, file_error};
use super::open_files::OpenFile;
use super::operations::{Intent, Operation};
use std::fs::{File, TryLockError};
use toolcell_core::services::files::{FileError, LockExtent, LockKind};

/// Each range takes memory of the kernel's. SQLite uses five.
const MAX_RANGES: usize = 64;
const LOG_ENDING: &str = "-wal";

impl OpenFile {
    pub(super) fn lock(&mut self, kind: LockKind, extent: LockExtent) -> FileResult {
        let is_test = matches!(extent, LockExtent::Range { is_test: true, .. });
        // Linux would let a mere reader shut out all other readers.
        if kind == LockKind::Exclusive && !self.is_writable && !is_test {
            return Err(FileError::NotPermitted);
        }
        let LockExtent::Range { start, length, .. } = extent else { return lock_whole(&self.file, kind) };
        if !is_test && !self.locked_ranges.contains(&(start, length)) {
            if self.locked_ranges.len() >= MAX_RANGES && (kind, start, length) != (LockKind::Unlocked, 0, 0) {
                return Err(FileError::NoSpace);
            }
            self.locked_ranges.push((start, length));
        }
        if (kind, start, length, is_test) == (LockKind::Unlocked, 0, 0, false) {
            self.locked_ranges.clear();
        }
        lock_range(&self.file, kind, (start, length), is_test)
    }
}

impl Operation<'_> {
    /// SQLite keeps a database's latest rows in a log beside it. If the database is granted alone and that log seemed
    /// to be missing, a guest would read stale rows.
    pub(super) fn is_log_of_granted_file(&self, path: &str) -> bool {
        let database = path.strip_suffix(LOG_ENDING).and_then(|database| self.find(database, true, Intent::Look).ok());
        let row = database.and_then(|node| node.row);
        let row = row.filter(|row| self.call.table.rows[*row].grant().is_some_and(|grant| grant.is_file));
        row.and_then(|row| self.call.table.mount(row).ok()?).is_some_and(|mount| {
            let mut log = mount.real_path.clone().into_os_string();
            log.push(LOG_ENDING);
            std::fs::metadata(log).is_ok()
        })
    }
}

fn lock_whole(file: &File, kind: LockKind) -> FileResult {
    let locked = match kind {
        LockKind::Unlocked => return file.unlock().map_err(file_error),
        LockKind::Shared => file.try_lock_shared(),
        LockKind::Exclusive => file.try_lock(),
    };
    locked.map_err(|error| if let TryLockError::Error(error) = error { file_error(error) } else { FileError::Busy })
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
#[expect(unsafe_code, reason = "neither std nor rustix has the locks of an open file description")]
fn lock_range(file: &File, kind: LockKind, (start, length): (u64, u64), is_test: bool) -> FileResult {
    let offset = |number: u64| number.try_into().map_err(|_| FileError::Invalid);
    let l_type = match kind {
        LockKind::Unlocked => libc::F_UNLCK,
        LockKind::Shared => libc::F_RDLCK,
        LockKind::Exclusive => libc::F_WRLCK,
    } as _;
    let mut lock = libc::flock {
        l_type,
        l_whence: libc::SEEK_SET as _,
        l_start: offset(start)?,
        l_len: offset(length)?,
        l_pid: 0,
    };
    let command = if is_test { libc::F_OFD_GETLK } else { libc::F_OFD_SETLK };
    // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
    if unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(file), command, &mut lock) } == -1 {
        let error = std::io::Error::last_os_error();
        let is_held = matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES));
        return Err(if is_held { FileError::Busy } else { file_error(error) });
    }
    if is_test && i64::from(lock.l_type) != i64::from(libc::F_UNLCK) { Err(FileError::Busy) } else { Ok(()) }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn lock_range(_: &File, _: LockKind, _: (u64, u64), _: bool) -> FileResult {
    Err(FileError::Unsupported)
}
