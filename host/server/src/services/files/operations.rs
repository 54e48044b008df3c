//! What a guest can do at one path. Each operation checks the path, and then acts on one name in one open folder.

use super::guard::Restriction;
use super::metadata::{self, FileResult, Identity, file_error};
use super::modes;
use super::node::Node;
use super::open_files::{OpenFile, OpenFiles};
use super::quota::FileQuota;
use super::scratch_folder::ScratchFolder;
use super::table::{Backing, PathTable, TMP, plain_names_of};
use super::walk::{Obstacle, Walk};
use crate::config::Folder;
use crate::own_files::Packed;
use ahash::{HashMap, HashSet};
use cap_primitives::fs::{self, DirOptions, FollowSymlinks, Metadata, OpenOptions, SystemTimeSpec};
use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;
use toolcell_core::services::files::{
    FileAnswer, FileError, FileKind, FolderEntry, Mode, NewTime, OpenHow, Status, Subject,
};
use toolcell_core::{CallScope, Denial, Lacking, Remedy, Reservation, SCRATCH_ASIDE, text};

const GRANT_A_FOLDER: &str = r#"fs = [{ host = "...", guest = "/data" }]"#;

/// The state of one call's files.
pub(super) struct CallFiles {
    pub(super) scope: Arc<CallScope>,
    pub(super) table: PathTable,
    pub(super) quota: FileQuota,
    /// The names of the files that a command's caller has sent or collects, by the paths that it would take for them.
    pub(super) claimed: HashMap<Vec<String>, String>,
    pub(super) claimed_memory: Reservation,
    /// The files in the scratch folder that the command has opened for writing. Of those in `/tmp`, it has the ones
    /// that may have been meant for a `tmp` in the working folder.
    pub(super) written: HashSet<Identity>,
    /// The paths in grants that the current request is about to change. They go on record if it succeeds.
    pub(super) changing: RefCell<Vec<PathBuf>>,
}

/// One request's access to the call's files and to its instance's.
pub(super) struct Operation<'a> {
    pub(super) call: &'a mut CallFiles,
    pub(super) open: &'a mut OpenFiles,
}

/// What an operation wants of the entry at a path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Look,
    /// It writes to the entry, or makes a file or a folder there.
    Change,
    /// It moves or removes the entry, or puts another in its place.
    Displace,
}

impl Operation<'_> {
    pub(super) fn walk(&self) -> Walk<'_> {
        Walk {
            table: &self.call.table,
            scratch: self.open.scratch.as_ref(),
            home: self.open.home.as_ref().map(|home| &home.handle),
        }
    }

    /// Finds the entry at `path`, and refuses it unless the grants allow `intent`. The entry may be missing.
    pub(super) fn find(&self, path: &str, follow: bool, intent: Intent) -> FileResult<Node> {
        let node = self.walk().to(path, follow).map_err(|obstacle| self.explain(obstacle, path, intent))?;
        let grant = node.row.and_then(|row| self.call.table.rows[row].grant());
        if let Some(name) = grant.and_then(|_| self.call.claimed.get(&node.path)) {
            return Err(ambiguous(name));
        }
        if node.must_be_folder && node.kind().is_some_and(|kind| kind != FileKind::Folder) && intent == Intent::Look {
            return Err(FileError::NotFolder);
        }
        if node.kind().is_none() && intent == Intent::Look && !self.may_hold_files(&node) {
            return Err(self.explain(Obstacle::Ungranted, path, intent));
        }
        if intent == Intent::Look {
            return Ok(node);
        }
        let name = shown(path);
        match node.restriction() {
            _ if let Some(grant) = grant.filter(|grant| !grant.write) => self.refuse(
                format!("changing `{name}` in a read-only folder"),
                Remedy::offer(Lacking::Writing(grant.guest.clone())),
            ),
            Restriction::ReadOnly if grant.is_none() => {
                self.refuse(format!("changing `{name}`"), Remedy::never("it is a part of the component itself"))
            }
            Restriction::ReadOnly => self.refuse(
                format!("changing `{name}`, by which a folder can run code outside the cell"),
                Remedy::grant(r#"fs = [{ host = "that very file or folder", write = true }]"#),
            ),
            Restriction::Fixed if intent == Intent::Displace => self.refuse(
                format!("moving, removing or replacing `{name}`"),
                Remedy::never("it leads to a path that is granted, hidden or read-only"),
            ),
            _ => {
                let inside = &node.path[node.path.len() - node.depth..];
                let on_host = |grant: &Folder| inside.iter().fold(grant.host.clone(), |path, name| path.join(name));
                self.call.changing.borrow_mut().extend(grant.map(on_host));
                Ok(node)
            }
        }
    }

    /// POSIX lets no folder be removed or renamed by a path that ends in `.`, and has `for_dot` as the error.
    ///
    /// A C library names a granted folder like that, so the denial is recorded all the same.
    pub(super) fn find_to_displace(&self, path: &str, for_dot: FileError) -> FileResult<Node> {
        let found = self.find(path, false, Intent::Displace);
        if path.trim_end_matches('/').ends_with("/.") { Err(for_dot) } else { found }
    }

    pub(super) fn refuse<T>(&self, request: String, remedy: Remedy) -> FileResult<T> {
        self.call.scope.usage.deny(request, remedy);
        Err(FileError::NotPermitted)
    }

    /// To a guest that only looks, what is hidden or ungranted is simply not there.
    fn explain(&self, obstacle: Obstacle, path: &str, intent: Intent) -> FileError {
        let (what, remedy, error) = match obstacle {
            Obstacle::Error(error) => return error,
            Obstacle::Ungranted => {
                let (path, write) = (format!("/{}", plain_names_of(path).join("/")), intent != Intent::Look);
                // Libraries try a device such as `/dev/urandom` and go on without it. No grant could give them one.
                if !write && path.starts_with("/dev/") {
                    return FileError::NotFound;
                }
                ("is in no granted folder", Remedy::offer(Lacking::Path { path, write }), FileError::NotFound)
            }
            Obstacle::LinkLeadsOut => {
                ("leads out of its folder", Remedy::grant(GRANT_A_FOLDER), FileError::NotPermitted)
            }
            Obstacle::Hidden => (
                "is hidden",
                Remedy::never("it is toolcell's own, is under `hide`, or holds credentials and is not granted by name"),
                if intent == Intent::Look { FileError::NotFound } else { FileError::NotPermitted },
            ),
        };
        let request = format!("`{}`, which {what}", shown(path));
        match (intent, &error) {
            (Intent::Look, FileError::NotFound) => self.call.scope.usage.miss_path(Denial { request, remedy }),
            _ => self.call.scope.usage.deny(request, remedy),
        }
        error
    }

    /// The folders above a grant hold only the way to it. In a command's root they are a part of its scratch folder.
    fn may_hold_files(&self, node: &Node) -> bool {
        match node.row.map(|row| &self.call.table.rows[row].backing) {
            Some(Backing::Scratch | Backing::Home | Backing::Own) => true,
            Some(Backing::Tmp) if node.depth == 1 => true,
            _ => node.entry.is_some(),
        }
    }

    /// Makes sure that a folder on the host stands ready for the missing `node`. This makes the private folder.
    pub(super) fn make_room_for(&mut self, node: Node) -> FileResult<Node> {
        if !self.may_hold_files(&node) {
            return Err(self.explain(Obstacle::Ungranted, &node.guest_path(), Intent::Change));
        }
        self.pay_for_entry(&node)?;
        let (None, Some(row)) = (&node.entry, node.row) else { return Ok(node) };
        if self.open.scratch.is_none() && !self.is_in_home(&node) {
            self.open.scratch = Some(ScratchFolder::create().map_err(no_scratch_folder)?);
        }
        let walk = self.walk();
        let (handle, inner) = walk.private_folder(row).ok_or(FileError::ReadOnly)?;
        let parents = node.path[node.path.len() - node.depth..node.path.len() - 1].iter().map(String::as_str);
        let mut folder = PathBuf::new();
        for name in [inner].into_iter().chain(parents) {
            folder.push(name);
            // The walk below reports whatever stands in the way.
            let _ = fs::create_dir(handle, &folder, &DirOptions::new());
        }
        Ok(Node { must_be_folder: node.must_be_folder, ..self.find(&node.guest_path(), false, Intent::Change)? })
    }

    pub(super) fn open(&mut self, path: &str, how: OpenHow) -> FileResult<FileAnswer> {
        if how.only_folder && (how.create || how.exclusive || how.truncate) {
            return Err(FileError::Invalid);
        }
        let is_exclusive = how.create && how.exclusive;
        let intent = if how.changes_file() { Intent::Change } else { Intent::Look };
        let mut node = self.find(path, (how.follow || path.ends_with('/')) && !is_exclusive, intent)?;
        match node.kind() {
            Some(_) if is_exclusive => return Err(FileError::Exists),
            Some(FileKind::Folder) if how.changes_file() => return Err(FileError::IsFolder),
            Some(FileKind::Folder) => return Ok(FileAnswer::Folder(node.guest_path())),
            Some(_) if how.only_folder || node.must_be_folder => return Err(FileError::NotFolder),
            Some(FileKind::Link) => return Err(FileError::Loop),
            // Merely opening a device can have an effect, so this is decided by the look.
            Some(FileKind::Special) => return self.refuse_special_file(path),
            Some(FileKind::File) => match node.packed.filter(|_| node.metadata.is_none()) {
                Some(Packed::File(file)) if how.changes_file() => node = self.copy_up(node, file, how.truncate)?,
                Some(Packed::File(file)) => return self.open_packed(&node, file),
                _ => {}
            },
            None if !how.create => return Err(FileError::NotFound),
            None if node.must_be_folder => return Err(FileError::IsFolder),
            None => {
                node = self.make_room_for(node)?;
                self.call.quota.count_created()?;
            }
        }
        let charge = self.open.reserve(&self.call.scope)?;
        let mut options = OpenOptions::new();
        options.read(how.read || !how.changes_file()).write(how.changes_file());
        options.create(how.create).create_new(is_exclusive).truncate(how.truncate);
        modes::create_file_with(&mut options, how.mode);
        // Another process can put a FIFO there after the look, and opening one would otherwise wait for good.
        options._cap_fs_ext_follow(FollowSymlinks::No)._cap_fs_ext_nonblock(true);
        let (folder, name) = node.on_host()?;
        let file = fs::open(folder, name, &options).map_err(file_error)?;
        let metadata = Metadata::from_file(&file).map_err(file_error)?;
        if !metadata.is_file() {
            return self.refuse_special_file(path);
        }
        let grant = node.row.and_then(|row| self.call.table.rows[row].grant());
        let is_writable = grant.is_none_or(|grant| grant.write) && node.restriction() < Restriction::ReadOnly;
        let is_in_tmp = node.path.first().is_some_and(|name| name == TMP);
        let may_be_relative =
            path.trim_start_matches("./").starts_with(TMP) && self.call.table.is_granted(&self.call.table.start);
        if grant.is_none() && how.changes_file() && (!is_in_tmp || may_be_relative) {
            self.call.written.insert(Identity::of(&metadata));
        }
        let is_in_home = self.is_in_home(&node);
        Ok(FileAnswer::File(self.open.add(OpenFile {
            file,
            is_writable,
            is_in_home,
            charge,
            locked_ranges: Vec::new(),
        })))
    }

    pub(super) fn refuse_special_file<T>(&self, path: &str) -> FileResult<T> {
        self.refuse(format!("opening `{}`", shown(path)), Remedy::never("no grant opens a FIFO, socket or device"))
    }

    pub(super) fn status(&self, subject: &Subject) -> FileResult<Status> {
        match subject {
            Subject::File(id) if let Some(unpacked) = self.open.unpacked.get(id) => Ok(unpacked.status),
            Subject::File(id) => {
                Ok(metadata::status(&Metadata::from_file(&self.open.get(*id)?.file).map_err(file_error)?))
            }
            Subject::Path { path, follow } => {
                let status = self.find(path, *follow || path.ends_with('/'), Intent::Look).and_then(|it| it.status());
                status.map_err(|error| if self.is_log_of_granted_file(path) { FileError::NotPermitted } else { error })
            }
        }
    }

    pub(super) fn sync(&self, subject: &Subject) -> FileResult {
        match subject {
            Subject::File(id) => self.open.get(*id)?.file.sync_all().map_err(file_error),
            // Windows cannot sync a folder.
            Subject::Path { path, .. } => {
                match self.find(path, true, Intent::Look)?.open_folder()?.filter(|_| cfg!(unix)) {
                    Some(folder) => {
                        let readable = fs::open(&folder, ".".as_ref(), OpenOptions::new().read(true));
                        readable.and_then(|folder| folder.sync_all()).map_err(file_error)
                    }
                    None => Ok(()),
                }
            }
        }
    }

    pub(super) fn set_times(&self, subject: &Subject, accessed: NewTime, modified: NewTime) -> FileResult {
        let instant = |time| match time {
            NewTime::Unchanged => Ok(None),
            NewTime::Now => Ok(Some(SystemTime::now())),
            NewTime::SinceEpoch(time) => SystemTime::UNIX_EPOCH.checked_add(time).map(Some).ok_or(FileError::Invalid),
        };
        let (accessed, modified) = (instant(accessed)?, instant(modified)?);
        match subject {
            Subject::File(id) => {
                let open = Some(self.open.get(*id)?).filter(|open| open.is_writable).ok_or(FileError::NotPermitted)?;
                let times = std::fs::FileTimes::new();
                let times = accessed.map_or(times, |time| times.set_accessed(time));
                open.file.set_times(modified.map_or(times, |time| times.set_modified(time))).map_err(file_error)
            }
            Subject::Path { path, follow } => {
                let node = self.find(path, *follow, Intent::Change)?;
                match node.kind().ok_or(FileError::NotFound)? {
                    FileKind::Special => return self.refuse_special_file(path),
                    _ if node.metadata.is_none() => return Ok(()),
                    _ => {}
                }
                let spec = |time| SystemTimeSpec::Absolute(cap_primitives::time::SystemTime::from_std(time));
                let (folder, name) = node.on_host()?;
                fs::set_times_nofollow(folder, name, accessed.map(spec), modified.map(spec)).map_err(file_error)
            }
        }
    }

    pub(super) fn list(&self, path: &str) -> FileResult<Vec<FolderEntry>> {
        let (walk, node) = (self.walk(), self.find(path, true, Intent::Look)?);
        let folder = node.open_folder()?;
        let mut ways: std::collections::BTreeSet<_> =
            self.call.table.ways_from(&node.path).map(String::as_str).collect();
        if node.row.is_some_and(|row| matches!(self.call.table.rows[row].backing, Backing::Own)) {
            let inside = &node.path[node.path.len() - node.depth..];
            ways.extend(self.call.table.own_files.iter().flat_map(|files| files.names_in(inside)));
        }
        let on_host = folder.as_deref().map(fs::read_base_dir).transpose().map_err(file_error)?;
        let mut memory = self.call.scope.memory.empty_reservation();
        let mut entries = Vec::new();
        let mut add = |name: String| {
            // An entry that cannot be looked at is still listed, as it would be natively.
            let status = match walk.step(&node, node.path.clone(), folder.as_ref(), name.clone()) {
                Ok(inner) if inner.restriction() == Restriction::Hidden => return Ok(()),
                inner => inner.and_then(|inner| inner.status()).unwrap_or_default(),
            };
            memory.grow(size_of::<FolderEntry>() + name.len())?;
            entries.push(FolderEntry { name, kind: status.kind, identity: status.identity });
            FileResult::Ok(())
        };
        for entry in on_host.into_iter().flatten() {
            // WASI's names are Unicode. Any other is listed with U+FFFD in it, so the guest learns that it is there.
            let name = entry.map_err(file_error)?.file_name().to_string_lossy().into_owned();
            if !ways.contains(&*name) {
                add(name)?;
            }
        }
        ways.iter().try_for_each(|name| add(name.to_string()))?;
        Ok(entries)
    }

    pub(super) fn read_link(&self, path: &str) -> FileResult<String> {
        let node = self.find(path, false, Intent::Look)?;
        if node.kind().ok_or(FileError::NotFound)? != FileKind::Link {
            return Err(FileError::Invalid);
        }
        let (folder, name) = node.on_host()?;
        let target = fs::read_link_contents(folder, name).map_err(file_error)?;
        if target.has_root() {
            // The guest has paths of its own, and is not told one of the host's that lies outside its grants.
            let names = self.call.table.guest_path_of(&crate::config::Traced::of(&target).real);
            return names.map(|names| format!("/{}", names.join("/"))).ok_or(FileError::NotPermitted);
        }
        Ok(target.to_string_lossy().into_owned())
    }

    pub(super) fn make_folder(&mut self, path: &str, mode: Option<Mode>) -> FileResult {
        // Libraries make sure of a folder by creating it, which must neither count nor be a denial each time.
        if self.walk().to(path, false).is_ok_and(|node| node.kind().is_some()) {
            return Err(FileError::Exists);
        }
        let node = self.make_room_for(self.find(path, false, Intent::Change)?)?;
        self.call.quota.count_created()?;
        let (folder, name) = node.on_host()?;
        fs::create_dir(folder, name, &modes::for_new_folder(mode)).map_err(file_error)
    }

    pub(super) fn remove_folder(&self, path: &str) -> FileResult {
        let node = self.find_to_displace(path, FileError::Invalid)?;
        self.refuse_if_packed(&node)?;
        let (folder, name) = node.on_host()?;
        fs::remove_dir(folder, name).map_err(file_error)
    }

    pub(super) fn remove_file(&self, path: &str) -> FileResult {
        let node = self.find(path, false, Intent::Displace)?;
        self.refuse_if_packed(&node)?;
        if node.must_be_folder && node.kind().is_some_and(|kind| kind != FileKind::Folder) {
            return Err(FileError::NotFolder);
        }
        let (folder, name) = node.on_host()?;
        fs::remove_file(folder, name).map_err(file_error)
    }
}

/// A guest's path, as a message quotes it.
pub(super) fn shown(path: &str) -> String {
    text::line(path.strip_prefix("./").unwrap_or(path), 200)
}

fn no_scratch_folder(error: std::io::Error) -> FileError {
    tracing::warn!("a call has no scratch folder and no /tmp: {error}; set TMPDIR to a folder that can be written");
    file_error(error)
}

pub(super) fn ambiguous(name: &str) -> FileError {
    let name = text::name(name);
    FileError::Ambiguous(format!(
        "`{name}` is sent or collected, but to the command that path is in a granted folder; \
         give it the path `{SCRATCH_ASIDE}/{name}` for your own file, or choose another name"
    ))
}
