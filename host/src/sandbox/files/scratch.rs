//! A command's scratch folder: the files that a call puts there, and those that it takes back.

use super::FileQuota;
use super::scratch_folder::ScratchFolder;
use crate::sandbox::{CallScope, Fault, FaultKind, Reservation};
use crate::text;
use parking_lot::Mutex;
use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, Read};
use std::sync::Arc;
use tokio::task::spawn_blocking;

const MAX_LEVELS: usize = 32;
const MAX_NAME: usize = 255;
const MAX_PATH: usize = 1024;
const MAX_LISTED: usize = 50;

/// The folder is made on first use, since most calls never touch a file.
#[derive(Default)]
pub struct Scratch(Mutex<Option<Arc<ScratchFolder>>>);

/// A path whose spelling stays inside the scratch folder.
#[derive(Clone, PartialEq)]
pub struct ScratchPath(String);

impl ScratchPath {
    pub fn new(path: &str) -> Result<Self, String> {
        let refuse = |why: &str| Err(format!("the file name `{}` {why}", text::name(path)));
        if path.len() > MAX_PATH {
            return refuse(&format!("is longer than {MAX_PATH} bytes"));
        }
        let names: Vec<_> = path.split('/').filter(|name| !["", "."].contains(name)).collect();
        let is_special = |c: char| c.is_control() || c == '\\' || cfg!(windows) && c == ':';
        if path.starts_with('/') || names.is_empty() || names.contains(&"..") || path.contains(is_special) {
            return refuse("does not lead to a file in the scratch folder; use a relative one, like `src/a.txt`");
        }
        if names.len() > MAX_LEVELS || names.iter().any(|name| name.len() > MAX_NAME) {
            return refuse(&format!("has more than {MAX_LEVELS} parts, or a part of more than {MAX_NAME} bytes"));
        }
        Ok(Self(names.join("/")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folders that lead to it.
    pub fn parents(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(at, _)| &self.0[..at])
    }
}

impl Scratch {
    /// Opens the folder, or one in it, which is made if need be.
    pub(super) fn open(&self, inner: Option<&str>) -> Result<File, Fault> {
        let folder = self.folder()?;
        let Some(inner) = inner else { return folder.handle.try_clone().map_err(host_fault) };
        let _ = fs::create_dir(folder.path.join(inner));
        cap_primitives::fs::open_dir(&folder.handle, inner.as_ref()).map_err(host_fault)
    }

    pub(in crate::sandbox) async fn put(
        self: &Arc<Self>,
        files: Vec<(ScratchPath, Vec<u8>)>,
        quota: &mut FileQuota,
    ) -> Result<(), Fault> {
        let mut folders = BTreeSet::new();
        for (path, bytes) in &files {
            let new_folders = path.parents().filter(|parent| folders.insert(parent.to_string())).count();
            (0..=new_folders).try_for_each(|_| quota.count_created())?;
            quota.writes.spend(bytes.len() as u64)?;
        }
        self.work_in(move |folder| {
            folders.iter().try_for_each(|inner| fs::create_dir(folder.path.join(inner))).map_err(host_fault)?;
            files.iter().try_for_each(|(path, bytes)| fs::write(folder.path.join(&path.0), bytes)).map_err(host_fault)
        })
        .await
    }

    /// Returns `None` if there is no such file. One of more than `room` bytes is more than `max-output` allows.
    pub async fn take(
        self: &Arc<Self>,
        path: &ScratchPath,
        room: usize,
        scope: &Arc<CallScope>,
    ) -> Result<Option<(Vec<u8>, Reservation)>, Fault> {
        let (path, scope) = (path.clone(), scope.clone());
        self.work_in(move |folder| {
            // A guest can move a link or a FIFO here from a granted folder.
            let mut options = cap_primitives::fs::OpenOptions::new();
            let opened = cap_primitives::fs::open(
                &folder.handle,
                path.0.as_ref(),
                options.read(true)._cap_fs_ext_nonblock(true),
            );
            let Ok(file) = opened else { return Ok(None) };
            let metadata = file.metadata().map_err(host_fault)?;
            if !metadata.is_file() {
                return Ok(None);
            }
            if metadata.len() > room as u64 {
                return Err(Fault::too_much_output(scope.limits()));
            }
            let memory = scope.memory.reserve(metadata.len() as usize)?;
            let mut bytes = Vec::with_capacity(memory.bytes());
            file.take(metadata.len()).read_to_end(&mut bytes).map_err(host_fault)?;
            Ok(Some((bytes, memory)))
        })
        .await
    }

    /// The first few files that `is_wanted` accepts, the outermost first.
    pub async fn list(
        self: &Arc<Self>,
        is_wanted: impl Fn(&str) -> bool + Send + 'static,
    ) -> Result<Vec<String>, Fault> {
        self.work_in(move |root| {
            let (mut files, mut folders) = (Vec::new(), VecDeque::from([String::new()]));
            while let Some(folder) = folders.pop_front().filter(|_| files.len() < MAX_LISTED) {
                for entry in root.path.join(&folder).read_dir().into_iter().flatten().flatten() {
                    let path = format!("{folder}{}", entry.file_name().to_string_lossy());
                    match entry.file_type().is_ok_and(|ty| ty.is_dir()) {
                        true => folders.extend((path.len() < MAX_PATH).then(|| path + "/")),
                        false => files.extend(Some(path).filter(|path| is_wanted(path))),
                    }
                }
            }
            files.sort();
            files.truncate(MAX_LISTED);
            Ok(files)
        })
        .await
    }

    /// Removes the folder, and waits for that. Dropping it does the same without the wait.
    pub async fn remove(&self) {
        let folder = self.0.lock().take();
        if let Some(folder) = folder {
            let _ = spawn_blocking(|| drop(folder)).await;
        }
    }

    async fn work_in<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&ScratchFolder) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let this = self.clone();
        spawn_blocking(move || work(&*this.folder()?)).await.map_err(|error| host_fault(error.into()))?
    }

    fn folder(&self) -> Result<Arc<ScratchFolder>, Fault> {
        match &mut *self.0.lock() {
            Some(folder) => Ok(folder.clone()),
            none => Ok(none.insert(ScratchFolder::create().map_err(host_fault)?.into()).clone()),
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(folder) = self.0.get_mut().take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn_blocking(|| drop(folder));
        }
    }
}

fn host_fault(error: io::Error) -> Fault {
    let remedy = "the operator should set TMPDIR to a folder that has room and can be written";
    Fault::new(FaultKind::Host, format_args!("could not use its scratch folder: {error}; {remedy}"))
}
