//! Takes one call's requests for files, and carries them out in order, on one blocking thread at most.

use super::home::HomeFolder;
use super::metadata::FileResult;
use super::open_files::InstanceFiles;
use super::operations::{CallFiles, Operation};
use super::quota::FileQuota;
use super::setup::FileSetup;
use super::table::PathTable;
use super::touch::Touch;
use super::turn::SharedTurn;
use crate::config::PrivatePaths;
use crate::services::Grantee;
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::{Arc, Once};
use tokio::sync::{OwnedMutexGuard, oneshot};
use tokio_util::task::AbortOnDropHandle;
use toolcell_core::services::files::{FileAnswer, FileError, FileRequest};
use toolcell_core::{CallScope, Fault, FaultKind, text};

/// Dropping it gives up the requests that have not begun.
pub(in crate::services) struct FileService(Arc<Shared>);

struct Shared {
    scope: Arc<CallScope>,
    queue: Mutex<Queue>,
    call: Mutex<CallFiles>,
    instance: Arc<InstanceFiles>,
    turns: Option<SharedTurn>,
    turn: Mutex<Turn>,
}

#[derive(Default)]
enum Turn {
    #[default]
    NotTaken,
    Awaited {
        _waiter: AbortOnDropHandle<()>,
    },
    Held {
        _guard: OwnedMutexGuard<()>,
    },
}

struct Job {
    /// It has this if it may have to wait for the turn.
    touch: Option<Touch>,
    work: Box<dyn FnOnce(Operation) + Send>,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    is_being_worked: bool,
}

impl FileService {
    pub(in crate::services) fn new(grantee: Grantee, private: Arc<PrivatePaths>, setup: FileSetup) -> Self {
        let Grantee { scope, settings, .. } = grantee;
        let call = CallFiles {
            table: PathTable::new(settings, private, &scope.policy.settings, &setup),
            quota: FileQuota::new(scope.clone()),
            scope: scope.clone(),
            claimed: Default::default(),
            claimed_memory: scope.memory.empty_reservation(),
            written: Default::default(),
            changing: Default::default(),
        };
        let instance = setup.kept.unwrap_or_default();
        let (queue, call, turn) = (Mutex::default(), Mutex::new(call), Mutex::default());
        let this = Self(Arc::new(Shared { scope, queue, call, instance, turns: setup.turns, turn }));
        if let Some(home) = setup.home {
            this.push(
                None,
                Box::new(move |Operation { call, open }| {
                    // A tool that holds no state opens its home in each call.
                    static WARNED: Once = Once::new();
                    let remedy = "set XDG_DATA_HOME to a folder that can be written";
                    let warn =
                        |error: &_| WARNED.call_once(|| tracing::warn!("a server cannot keep data: {error}; {remedy}"));
                    open.home = HomeFolder::open(&home, &call.scope.policy.name).inspect_err(warn).ok();
                }),
            );
        }
        this
    }

    pub(in crate::services) fn renew_table(&self, private: Arc<PrivatePaths>) {
        self.push(None, Box::new(|operation| operation.call.table.renew(private)));
    }

    /// The request is carried out whether or not anyone waits for the answer.
    pub(in crate::services) fn serve(
        &self,
        request: FileRequest,
    ) -> impl Future<Output = Option<FileResult<FileAnswer>>> + use<> {
        let (sender, answer) = oneshot::channel();
        let scope = self.0.scope.clone();
        let bytes = if let FileRequest::Write { bytes, .. } = &request { bytes.len() } else { 0 };
        let admitted = self.check_backlog(&request).and_then(|()| scope.memory.charge_totals(bytes));
        let respond = move |outcome: FileResult<FileAnswer>| {
            // A limit ends the call even if a worker makes light of the answer.
            if let Err(FileError::Fault(fault)) = &outcome {
                scope.usage.fail(fault.clone());
            }
            let _ = sender.send(outcome);
        };
        let touch = self.0.turns.as_ref().and_then(|_| Touch::of(&request));
        let ends_turn_of = matches!(request, FileRequest::EndTurn).then(|| Arc::downgrade(&self.0));
        match admitted {
            Ok(charge) => self.push(
                touch,
                Box::new(move |operation| {
                    ends_turn_of
                        .and_then(|shared| shared.upgrade())
                        .inspect(|shared| *shared.turn.lock() = Turn::NotTaken);
                    let outcome = perform_on_record(operation, request);
                    drop(charge);
                    respond(outcome);
                }),
            ),
            Err(fault) => respond(Err(fault.into())),
        }
        answer.map(Result::ok)
    }

    /// Waits for every request so far. Unless the instance is kept, its files are then closed and its folder removed.
    pub(in crate::services) async fn finish(self) {
        let is_kept = Arc::strong_count(&self.0.instance) > 1;
        let (done, finished) = oneshot::channel();
        self.push(
            None,
            Box::new(move |operation| {
                if !is_kept {
                    let scratch = operation.open.scratch.take();
                    *operation.open = Default::default();
                    drop(scratch);
                }
                let _ = done.send(());
            }),
        );
        let _ = finished.await;
    }

    /// A guest has one request open for each of its streams, unless it drops them without waiting.
    fn check_backlog(&self, request: &FileRequest) -> Result<(), Fault> {
        let limit = self.0.scope.limits().max_handles;
        // The end of a turn has a place of its own, as the guest would otherwise keep the turn.
        if self.0.queue.lock().jobs.len() > 2 * limit.0 + usize::from(matches!(request, FileRequest::EndTurn)) {
            return Err(Fault::limit(
                FaultKind::Resource,
                "began more file operations at once than",
                limit,
                "max-handles",
            ));
        }
        Ok(())
    }

    fn push(&self, touch: Option<Touch>, work: Box<dyn FnOnce(Operation) + Send>) {
        let queue = &mut *self.0.queue.lock();
        queue.jobs.push_back(Job { touch, work });
        if !std::mem::replace(&mut queue.is_being_worked, true) {
            let shared = self.0.clone();
            tokio::task::spawn_blocking(move || shared.work());
        }
    }
}

impl Drop for FileService {
    fn drop(&mut self) {
        let _abandoned = std::mem::take(&mut self.0.queue.lock().jobs);
    }
}

impl Shared {
    fn work(self: Arc<Self>) {
        while let Some(job) = self.next_job() {
            let operation = Operation { call: &mut self.call.lock(), open: &mut self.instance.0.lock() };
            let has_turn = matches!(*self.turn.lock(), Turn::Held { .. });
            let needs_turn = !has_turn && job.touch.as_ref().is_some_and(|touch| operation.needs_turn(touch));
            match self.turns.clone().filter(|_| needs_turn).map(|turns| (turns.clone().try_lock_owned(), turns)) {
                Some((Ok(_guard), _)) => *self.turn.lock() = Turn::Held { _guard },
                Some((Err(_), turns)) => return self.wait_for_turn(turns, job),
                None => {}
            }
            (job.work)(operation);
        }
    }

    /// No thread waits, as there may be more calls than threads.
    fn wait_for_turn(self: &Arc<Self>, turns: SharedTurn, job: Job) {
        self.queue.lock().jobs.push_front(job);
        let (shared, turn) = (Arc::downgrade(self), &mut *self.turn.lock());
        let waiter = tokio::spawn(async move {
            let _guard = turns.lock_owned().await;
            let Some(shared) = shared.upgrade() else { return };
            *shared.turn.lock() = Turn::Held { _guard };
            tokio::task::spawn_blocking(|| shared.work());
        });
        *turn = Turn::Awaited { _waiter: AbortOnDropHandle::new(waiter) };
    }

    fn next_job(&self) -> Option<Job> {
        let queue = &mut *self.queue.lock();
        queue.is_being_worked = !queue.jobs.is_empty();
        queue.jobs.pop_front()
    }
}

fn perform_on_record(Operation { call, open }: Operation, request: FileRequest) -> FileResult<FileAnswer> {
    let outcome = perform(Operation { call, open }, request);
    for path in call.changing.take().into_iter().filter(|_| outcome.is_ok()) {
        call.scope.usage.note_written(text::line(&path.to_string_lossy(), 400));
    }
    outcome
}

fn perform(mut operation: Operation, request: FileRequest) -> FileResult<FileAnswer> {
    match &request {
        FileRequest::Read { file, offset, length } if let Some(unpacked) = operation.open.unpacked.get(file) => {
            return Ok(FileAnswer::Bytes(unpacked.read(*offset, *length)));
        }
        // No file can be so long, and the system says so whatever room there is.
        FileRequest::Write { offset: Some(end), .. } | FileRequest::SetSize { size: end, .. }
            if i64::try_from(*end).is_err() =>
        {
            return Err(FileError::Invalid);
        }
        FileRequest::Write { file, offset, bytes } => operation.pay_for_growth(*file, *offset, bytes.len())?,
        FileRequest::SetSize { file, size } => operation.pay_for_growth(*file, Some(*size), 0)?,
        _ => {}
    }
    let Operation { call, open } = &mut operation;
    match request {
        FileRequest::Open { path, how } => return operation.open(&path, how),
        FileRequest::Read { file, offset, length } => {
            return open.get(file)?.read(offset, length).map(FileAnswer::Bytes);
        }
        FileRequest::Write { file, offset, bytes } => {
            return open.get(file)?.write(offset, &bytes, &mut call.quota).map(FileAnswer::Position);
        }
        FileRequest::Status(subject) => return operation.status(&subject).map(FileAnswer::Status),
        FileRequest::List(path) => return operation.list(&path).map(FileAnswer::Entries),
        FileRequest::ReadLink(path) => return operation.read_link(&path).map(FileAnswer::LinkTarget),
        FileRequest::Scratch(request) => return operation.on_scratch(request),
        FileRequest::Close(file) => open.close(file),
        FileRequest::SetSize { file, size } => open.get(file)?.set_size(size, &mut call.quota)?,
        FileRequest::Sync(subject) => operation.sync(&subject)?,
        FileRequest::SetTimes { of, accessed, modified } => operation.set_times(&of, accessed, modified)?,
        FileRequest::SetMode { of, mode } => operation.set_mode(&of, mode)?,
        // Nobody can change one of the component's own files that has no copy, so its readers need no lock.
        FileRequest::Lock { file, .. } if open.unpacked.contains_key(&file) => {}
        FileRequest::Lock { file, kind, extent } => open.get_mut(file)?.lock(kind, extent)?,
        FileRequest::EndTurn => {}
        FileRequest::MakeFolder { path, mode } => operation.make_folder(&path, mode)?,
        FileRequest::RemoveFolder(path) => operation.remove_folder(&path)?,
        FileRequest::RemoveFile(path) => operation.remove_file(&path)?,
        FileRequest::Rename { from, to } => operation.rename(&from, &to)?,
        FileRequest::HardLink { from, to } => operation.hard_link(&from, &to)?,
        FileRequest::SymbolicLink { target, path } => operation.symbolic_link(&target, &path)?,
    }
    Ok(FileAnswer::Done)
}
