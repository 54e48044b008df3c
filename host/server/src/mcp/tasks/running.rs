//! A task on the server that runs its call. It stands in for the client, by way of the store.

use super::store::{LEASE, TaskStore};
use super::task::{Ending, OpenQuestion, Task};
use crate::catalog::Item;
use crate::invoke::{Questions, Unanswered};
use crate::mcp::request::{Received, Reply, Request, host_fault};
use crate::mcp::rounds::AnswerKind;
use crate::mcp::services::Services;
use crate::services::StoreDown;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, OptionFuture, try_join_all};
use parking_lot::Mutex;
use serde_json::Map;
use serde_json::value::{RawValue, to_raw_value};
use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep};
use toolcell_core::{Charge, random_hex};
use tracing::Instrument;

/// What another replica has been told of a task reaches it within this time.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);
/// A result waits for a store that is down for about this many seconds.
const TRIES_TO_END: usize = 30;

pub(in crate::mcp) struct RunningTask {
    id: String,
    services: Arc<Services>,
    store: TaskStore,
    /// A request in this process notifies it, so that it need not wait for its next look at the store.
    wake: Arc<Notify>,
    live: Mutex<Live>,
}

struct Live {
    task: Task,
    has_changed: bool,
    /// No key may be used twice in a task, and a guest may use its own again.
    questions_asked: usize,
    awaited: BTreeMap<String, oneshot::Sender<Box<RawValue>>>,
    /// Its place among `max-tasks`, and its bytes. They are held until its result has expired.
    charges: Option<(Charge, Charge)>,
}

/// Dropping it closes the questions, answered or not.
struct OpenRound<'a> {
    task: &'a RunningTask,
    keys: Vec<String>,
    _memory: Charge,
}

impl RunningTask {
    /// Gives none if there is no room for it, or no store. The call then stays an ordinary one.
    pub(super) async fn create(request: &Request<'_>, item: &Item) -> Option<Arc<Self>> {
        let (services, caller) = (request.services.clone(), &request.exchange.caller);
        let place = services.tasks.places.share(caller.id.as_ref()).charge(1);
        let arguments = services.tasks.data.share(caller.id.as_ref()).charge(request.message.params().len());
        let Some(charges) = place.zip(arguments) else {
            tracing::warn!(
                "a call does not become a task, as its caller's share of `max-tasks` or `max-task-data` is taken"
            );
            return None;
        };
        let id = random_hex::<16>();
        let (store, mut task) = (TaskStore::new(&services, caller, &id), Task::new(item));
        store.renew_lease().await.ok()?;
        store.put_state(task.stored(store.ttl)).await.ok()?;
        let live =
            Live { task, has_changed: false, questions_asked: 0, awaited: BTreeMap::new(), charges: Some(charges) };
        let wake = services.tasks.running.get_or_insert_with(id.clone(), Notify::new);
        Some(Arc::new(Self { id, services, store, wake, live: live.into() }))
    }

    /// Lets the call go on in the background, and gives the reply that hands out the task.
    pub(in crate::mcp) fn start(self: Arc<Self>, request: &Request, call: BoxFuture<'static, Ending>) -> Reply {
        let members = Map::from_iter([("resultType".to_owned(), "task".into())]);
        let reply = request.respond_with(&members, 0, |out| self.live.lock().task.write(&self.id, out));
        // Neither front ends while these are held, so the result is stored before the server exits.
        let (services, in_flight) = (self.services.clone(), (self.services.requests.token(), request.exchange.clone()));
        let work = async move {
            let call = AssertUnwindSafe(self.services.slow_lane.run(Box::pin(call.in_current_span()))).catch_unwind();
            let ending = tokio::select! {
                biased;
                ended = call => ended.unwrap_or_else(|_panic| Some(Ending::failed(&host_fault("panicked")))),
                () = self.follow_store() => Some(Ending::Cancelled),
            };
            // There is none if the server is shutting down. The lease then tells the client so.
            let Some(ending) = ending else { return };
            let (_charges, store) = (self.finish(ending).await, self.store.clone());
            drop((self, in_flight));
            sleep(store.ttl).await;
            store.remove("end").await;
        };
        services.supervisor.spawn("task", work.in_current_span());
        reply
    }

    pub(in crate::mcp) fn set_message(&self, message: String) {
        let live = &mut *self.live.lock();
        (live.task.message, live.has_changed) = (Some(message), true);
    }

    /// Shows the questions in the task, and waits until `tasks/update` has brought all of their answers.
    pub(in crate::mcp) async fn ask(
        &self,
        request: &Received,
        questions: Questions,
    ) -> Result<Vec<(String, Box<RawValue>)>, Unanswered> {
        let refused = |why: &str| Unanswered::Refused(why.into());
        let open = |(own_key, question)| {
            let (kind, params) = AnswerKind::split(question);
            (own_key, OpenQuestion { kind, params: to_raw_value(&params).expect("a question is JSON") })
        };
        let questions: Vec<(String, _)> = questions.into_iter().map(open).collect();
        let size = questions.iter().map(|(_, question)| question.params.get().len()).sum();
        let _memory = self.services.tasks.data.share(request.exchange.caller.id.as_ref()).charge(size);
        let _memory = _memory.ok_or_else(|| refused("its questions find no room in `max-task-data`"))?;
        let (mut round, mut answers) = (OpenRound { task: self, keys: Vec::new(), _memory }, Vec::new());
        for (own_key, question) in questions {
            let (live, (sender, answer)) = (&mut *self.live.lock(), oneshot::channel());
            live.questions_asked += 1;
            live.has_changed = true;
            let key = key_of_question(live.questions_asked);
            live.task.questions.insert(key.clone(), question);
            live.awaited.insert(key.clone(), sender);
            round.keys.push(key);
            answers.push(answer.map(|answer| answer.map(|answer| (own_key, answer))));
        }
        self.wake.notify_one();
        // A server on stdio must not linger for a client that has closed it.
        let session = request.exchange.session.as_ref().filter(|_| !request.exchange.is_over_http());
        tokio::select! {
            biased;
            answers = try_join_all(answers) => answers.map_err(|_| refused("its answer was lost")),
            () = self.services.supervisor.stopping() => Err(refused("the server is stopping")),
            Some(()) = OptionFuture::from(session.map(|session| session.closed())) => Err(refused("the connection is closing")),
        }
    }

    /// Keeps the store up to date, and ends when it says that the task has ended.
    async fn follow_store(&self) {
        let (mut renewed, mut saved) = (Instant::now(), Instant::now());
        loop {
            let _ = tokio::time::timeout(LOOK_INTERVAL, self.wake.notified()).await;
            match self.look(&mut renewed, &mut saved).await {
                Ok(true) => return,
                Ok(false) => {}
                // The call goes on, and its result may yet find the store again.
                Err(StoreDown) => sleep(LEASE / 3).await,
            }
        }
    }

    /// Says whether the task has ended.
    async fn look(&self, renewed: &mut Instant, saved: &mut Instant) -> Result<bool, StoreDown> {
        if renewed.elapsed() > LEASE / 3 {
            self.store.renew_lease().await?;
            if renewed.elapsed() >= LEASE {
                self.store.remove("doubt").await;
            }
            *renewed = Instant::now();
            // Redis may have evicted it, or have started anew.
            let is_lost = !self.store.has("state").await?;
            self.live.lock().has_changed |= is_lost;
        }
        if self.store.has("end").await? {
            return Ok(true);
        }
        let (awaited, mut collected) = (Vec::from_iter(self.live.lock().awaited.keys().cloned()), Vec::new());
        for key in awaited {
            let Some(answer) = self.store.answer_to(&key).await? else { continue };
            let live = &mut *self.live.lock();
            if let (Some(sender), Ok(answer)) = (live.awaited.remove(&key), serde_json::from_slice(&answer)) {
                let _ = sender.send(answer);
            }
            live.task.questions.remove(&key);
            live.has_changed = true;
            collected.push(key);
        }
        let stored = {
            let live = &mut *self.live.lock();
            let is_due = std::mem::take(&mut live.has_changed) || saved.elapsed() > self.store.ttl / 2;
            is_due.then(|| live.task.stored(self.store.ttl))
        };
        if let Some(stored) = stored {
            self.store.put_state(stored).await.inspect_err(|_| self.live.lock().has_changed = true)?;
            *saved = Instant::now();
        }
        for key in collected {
            self.store.empty_answer(&key).await?;
        }
        Ok(false)
    }

    /// Stores how the call has ended, unless the task has another ending already. It gives what pays for that.
    async fn finish(&self, mut ending: Ending) -> Option<(Charge, Charge)> {
        let (stored, charges): (Arc<[u8]>, _) = {
            let Live { task, charges, .. } = &mut *self.live.lock();
            let (place, mut data) = charges.take()?;
            data.shrink(data.amount());
            if !data.grow(ending.size()) {
                let limit = self.services.limits.max_task_data;
                let why = format!(
                    "the call ran, but its result found no room in this caller's share of {limit} (`max-task-data`)"
                );
                ending = task.host_failure(why);
            }
            (task.ended(ending).stored(self.store.ttl).into(), (place, data))
        };
        for _ in 0..TRIES_TO_END {
            if self.store.put_end(stored.clone()).await.is_ok() {
                self.store.remove("state").await;
                let asked = self.live.lock().questions_asked;
                for number in 1..=asked {
                    self.store.remove(&format!("answer:{}", key_of_question(number))).await;
                }
                return Some(charges);
            }
            sleep(Duration::from_secs(1)).await;
        }
        None
    }
}

impl Drop for OpenRound<'_> {
    fn drop(&mut self) {
        let live = &mut *self.task.live.lock();
        for key in &self.keys {
            live.awaited.remove(key);
            live.has_changed |= live.task.questions.remove(key).is_some();
        }
    }
}

fn key_of_question(number: usize) -> String {
    format!("question-{number}")
}
