//! A command's scratch folder: the files that a call puts there, and those that it takes back.
//!
//! The server owns the folder. These are the requests that the guest itself could make, so they meet the same limits.

use super::invocation::Invocation;
use super::scratch_path::ScratchPath;
use crate::sandbox::{Descriptor, FileResult, HostPort};
use bytes::Bytes;
use std::collections::BTreeSet;
use toolcell_core::services::files::{
    FileAnswer, FileError, FileRequest, MAX_TRANSFER, OpenHow, ScratchFile, ScratchRequest, Subject,
};
use toolcell_core::{CallScope, Fault, FaultKind, GuestError, Reservation, SCRATCH_ASIDE};

pub(super) struct Scratch(pub(super) HostPort);

impl Scratch {
    /// Puts the caller's files there, and takes them out of `invocation`.
    pub(super) async fn fill(&self, invocation: &mut Invocation) -> FileResult {
        let files = std::mem::take(&mut invocation.files);
        let mentions: BTreeSet<_> = invocation
            .args
            .iter()
            .filter_map(|argument| argument.split_once(SCRATCH_ASIDE))
            .map(|(_, rest)| rest.trim_start_matches('/'))
            .collect();
        for path in files.iter().map(|(path, _)| path).chain(&invocation.collect) {
            let is_named_in_full = mentions.contains(path.as_str());
            self.ask(ScratchRequest::Claim { path: path.as_str().into(), is_named_in_full }).await?;
        }
        if files.is_empty() {
            return Ok(());
        }
        for folder in files.iter().flat_map(|(path, _)| path.parents()).collect::<BTreeSet<_>>() {
            match self.0.on_files(FileRequest::MakeFolder { path: whole_path(folder), mode: None }).await {
                Ok(_) | Err(FileError::Exists) => {}
                Err(error) => return Err(error),
            }
        }
        for (path, bytes) in files {
            let how = OpenHow { write: true, create: true, ..OpenHow::default() };
            let Descriptor::File(file) = self.0.open(whole_path(path.as_str()), how).await? else {
                return Err(FileError::IsFolder);
            };
            let bytes = Bytes::from(bytes);
            for piece in bytes.chunks(MAX_TRANSFER) {
                file.write(None, bytes.slice_ref(piece)).await?;
            }
        }
        self.ask(ScratchRequest::Start).await.map(drop)
    }

    /// Returns `None` if there is no such file. One of more than `room` bytes is more than `max-output` allows.
    pub(super) async fn take(
        &self,
        path: &ScratchPath,
        room: usize,
        scope: &CallScope,
    ) -> FileResult<Option<(Vec<u8>, Reservation)>> {
        let how = OpenHow { read: true, follow: true, ..OpenHow::default() };
        let file = match self.0.open(whole_path(path.as_str()), how).await {
            Ok(Descriptor::File(file)) => file,
            Err(FileError::Fault(fault)) => return Err(fault.into()),
            _ => return Ok(None),
        };
        let size = self.0.status(Subject::File(file.id)).await?.size;
        let size = usize::try_from(size).ok().filter(|size| *size <= room);
        let memory = scope.memory.reserve(size.ok_or_else(|| Fault::too_much_output(scope.limits()))?)?;
        let mut bytes = Vec::with_capacity(memory.bytes());
        while bytes.len() < memory.bytes() {
            let piece = file.read(bytes.len() as u64, memory.bytes() - bytes.len()).await?;
            if piece.is_empty() {
                break;
            }
            bytes.extend_from_slice(&piece);
        }
        Ok(Some((bytes, memory)))
    }

    /// The files in the order of their names. Those in `tmp` are among them only if relative paths start in a grant.
    pub(super) async fn list(&self) -> FileResult<Vec<ScratchFile>> {
        let FileAnswer::ScratchFiles(files) = self.ask(ScratchRequest::ListFiles).await? else {
            return Err(FileError::Io);
        };
        Ok(files)
    }

    async fn ask(&self, request: ScratchRequest) -> FileResult<FileAnswer> {
        self.0.on_files(FileRequest::Scratch(request)).await
    }
}

fn whole_path(path: &str) -> String {
    format!("{SCRATCH_ASIDE}/{path}")
}

pub(super) fn scratch_failure(error: FileError) -> GuestError {
    match error {
        FileError::Ambiguous(why) => GuestError::BadArguments(why),
        FileError::Fault(fault) => fault.into(),
        other => {
            let remedy = "the operator should set TMPDIR to a folder that has room and can be written";
            Fault::new(FaultKind::Host, format_args!("could not use its scratch folder ({other:?}); {remedy}")).into()
        }
    }
}
