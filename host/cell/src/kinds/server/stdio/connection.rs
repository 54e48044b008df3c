//! What one instance of a server and its calls share: the streams, and the requests that are open on them.

use super::asked::Asked;
use super::sdk::HostRequest;
use crate::kinds::server::message::{Message, STATELESS};
use crate::kinds::server::received::Reply;
use crate::sandbox::{Capture, Pipes};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use toolcell_core::services::HostServices;
use toolcell_core::{CallScope, Fault, Launch, Reservation, random_hex};

/// After a cancellation a server has this long to show that it reads its input again.
pub(super) const STOP_PATIENCE: Duration = Duration::from_secs(2);
/// This many requests are remembered whose reply may still come, and is not wanted.
const MAX_UNWANTED: usize = 1024;

pub(crate) struct Connection {
    /// The scope of the instance's life.
    pub(super) scope: Arc<CallScope>,
    pub(super) launch: Launch,
    /// An SDK's guest writes this before each message, and all else on stdout is what its tool has printed. It is
    /// random, so that a printed argument or web page cannot pass for a message.
    pub(super) sdk_mark: Option<String>,
    pub(super) pipes: Pipes,
    /// The lines on stdout that are no messages.
    pub(super) stray_output: Capture,
    pub(super) stderr: Capture,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// The calls that wait. Without one, the guest is not run.
    pub(super) calls: usize,
    pub(super) revision: String,
    /// The result of the handshake, once that is over.
    pub(super) greeting: Option<Value>,
    pub(super) last_id: u64,
    pub(super) open: BTreeMap<u64, Open>,
    pub(super) unwanted: BTreeSet<u64>,
    pub(super) host_requests: Vec<HostRequest>,
    /// The ping that follows a cancellation, and when it is overdue. No request is sent until it is answered.
    pub(super) probe: Option<(u64, Instant)>,
    /// The resources that the caller wants to hear of, and those that the server has been told.
    pub(super) subscriptions: BTreeSet<String>,
    subscribed: Option<(u64, BTreeSet<String>)>,
    /// It has let a call run out of time. It takes no more, and ends with the last that it has.
    pub(super) is_retired: bool,
    pub(super) ended: Option<Fault>,
}

/// A request whose reply has not been taken yet.
#[derive(Default)]
pub(super) struct Open {
    pub(super) unsent: Option<Message>,
    /// Where it starts in the server's input, once it is sent.
    pub(super) place: u64,
    /// The way to its client. It is absent for the handshake, and while the client is asked something.
    pub(super) services: Option<Arc<dyn HostServices>>,
    pub(super) may_ask: bool,
    pub(super) questions: Vec<Asked>,
    /// Until when it waits for the client's answers, while it does.
    pub(super) parked_until: Option<Instant>,
    pub(super) reply: Option<(Reply, Reservation)>,
}

impl Open {
    pub(super) fn is_being_worked_on(&self) -> bool {
        self.unsent.is_none() && self.services.is_some() && self.reply.is_none()
    }
}

impl State {
    pub(super) fn is_awake(&self) -> bool {
        self.calls > 0 || self.probe.is_some()
    }

    pub(super) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn has_capability(&self, pointer: &str) -> bool {
        let found = self.greeting.as_ref().and_then(|greeting| greeting["capabilities"].pointer(pointer));
        found.is_some_and(|value| *value != false)
    }

    /// A server that handles one request at a time would not answer while it waits for the client.
    pub(super) fn can_list_resources(&self) -> bool {
        self.has_capability("/resources") && self.open.values().all(|open| open.questions.is_empty())
    }

    fn ignore_reply(&mut self, id: u64) {
        self.unwanted.insert(id);
        if self.unwanted.len() > MAX_UNWANTED {
            self.unwanted.pop_first();
        }
    }
}

impl Connection {
    pub(crate) fn new(scope: &Arc<CallScope>, launch: Launch) -> Arc<Self> {
        let state = State { greeting: launch.is_of_sdk().then(|| json!({})), ..State::default() };
        let this = Self {
            scope: scope.clone(),
            sdk_mark: launch.is_of_sdk().then(random_hex::<16>),
            launch,
            pipes: Pipes::new(scope),
            stray_output: Capture::for_log(scope),
            stderr: Capture::for_log(scope),
            state: state.into(),
        };
        if let (Some(entry), Some(mark)) = (&this.launch.sdk_entry, &this.sdk_mark)
            && let Err(fault) =
                this.pipes.send([&(entry.len() as u32).to_le_bytes(), &entry[..], mark.as_bytes(), b"\n"].concat())
        {
            this.end(&mut this.state.lock(), fault);
        }
        Arc::new(this)
    }

    pub(crate) fn takes_calls(&self) -> bool {
        let state = self.state.lock();
        state.ended.is_none() && !state.is_retired
    }

    /// Changes the state, sends what can be sent now, and has all that wait look again.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let state = &mut *self.state.lock();
        let result = change(state);
        if state.greeting.is_some() && state.probe.is_none() && state.ended.is_none() {
            self.send_subscriptions(state);
            let unsent = state.open.iter_mut().filter_map(|(id, open)| Some((*id, open.unsent.take()?)));
            for (id, message) in unsent.collect::<Vec<_>>() {
                self.send(state, id, &message);
            }
        }
        self.pipes.changed().notify_waiters();
        result
    }

    /// Waits until `look` finds something, in the state or in the streams.
    pub(super) async fn until<T>(&self, mut look: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = pin!(self.pipes.changed().notified());
            if let Some(found) = look(&mut self.state.lock()) {
                return found;
            }
            changed.await;
        }
    }

    pub(super) fn send(&self, state: &mut State, id: u64, message: &Message) {
        state.open.entry(id).and_modify(|open| open.place = self.pipes.input_end());
        self.send_line(state, message.to_json(id, &state.revision, &self.capabilities()));
    }

    pub(super) fn has_seen(&self, request: &Open) -> bool {
        request.unsent.is_none() && self.pipes.has_read_past(request.place)
    }

    /// A server that leaves its input unread runs out of memory by it.
    pub(super) fn send_line(&self, state: &mut State, mut json: Vec<u8>) {
        // A client's arguments may be spread over lines. In JSON a line break can only be white space.
        json.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
        json.push(b'\n');
        if let Err(fault) = self.pipes.send(json) {
            self.end(state, fault);
        }
    }

    /// Sends a notification, or a request whose reply does not matter. It gives the request's id.
    pub(super) fn tell(&self, state: &mut State, method: &'static str, params: Value) -> u64 {
        let id = state.next_id();
        state.ignore_reply(id);
        self.send(state, id, &Message::new(method, params));
        id
    }

    /// Gives up a request. It says whether the server was still working on it.
    pub(super) fn abandon(&self, state: &mut State, id: u64) -> bool {
        let Some(open) = state.open.remove(&id) else { return false };
        for question in open.questions {
            self.refuse(state, &question.id, "the client gave no answer");
        }
        let is_unanswered = open.unsent.is_none() && open.reply.is_none();
        if is_unanswered {
            state.ignore_reply(id);
            self.tell(state, "notifications/cancelled", json!({ "requestId": id }));
        }
        is_unanswered
    }

    /// The first reason holds. Each call that is still open fails with it.
    pub(super) fn end(&self, state: &mut State, fault: Fault) {
        state.ended.get_or_insert_with(|| self.with_stderr(fault));
    }

    /// A server says on stderr what it lacks, or why it gave up. What an SDK's tool prints is for the log alone.
    pub(super) fn with_stderr(&self, fault: Fault) -> Fault {
        const SHOWN: usize = 600;
        if self.launch.is_of_sdk() {
            return fault;
        }
        let stderr = self.stderr.last(usize::MAX);
        // A stack trace would push out the message before it.
        let lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("at "));
        let said = lines.collect::<Vec<_>>().join(" | ");
        // A server that prints its usage has the reason before that, and one that fails later has it last.
        let (head, tail) =
            (said.floor_char_boundary(SHOWN / 2), said.ceil_char_boundary(said.len().saturating_sub(SHOWN / 2)));
        let said = if head < tail { format!("{} ... {}", &said[..head], &said[tail..]) } else { said };
        if said.is_empty() {
            return fault;
        }
        Fault {
            backtrace: fault.backtrace,
            ..Fault::new(fault.kind, format_args!("{}; it said: {said}", fault.message))
        }
    }

    /// What the server is told that it may ask for. This follows the grants, so that all callers get the same lists.
    pub(super) fn capabilities(&self) -> Value {
        let mut capabilities = json!({ "roots": {} });
        for (mode, _) in
            [("form", self.launch.may_show_forms), ("url", self.launch.may_open_urls)].iter().filter(|it| it.1)
        {
            capabilities["elicitation"][mode] = json!({});
        }
        if self.launch.may_sample {
            capabilities["sampling"] = json!({});
        }
        capabilities
    }

    fn send_subscriptions(&self, state: &mut State) {
        if state.subscribed.as_ref().is_some_and(|(_, told)| *told == state.subscriptions) {
            return;
        }
        let (wanted, before) = (state.subscriptions.clone(), state.subscribed.take());
        let mut stream = 0;
        if state.revision == STATELESS {
            if let Some((id, _)) = before {
                self.tell(state, "notifications/cancelled", json!({ "requestId": id }));
            }
            let filter = json!({
                "toolsListChanged": true,
                "promptsListChanged": true,
                "resourcesListChanged": true,
                "resourceSubscriptions": wanted,
            });
            stream = self.tell(state, "subscriptions/listen", json!({ "notifications": filter }));
        } else if state.has_capability("/resources/subscribe") {
            let told = before.unwrap_or_default().1;
            for (method, these, others) in
                [("resources/unsubscribe", &told, &wanted), ("resources/subscribe", &wanted, &told)]
            {
                for uri in these.difference(others) {
                    self.tell(state, method, json!({ "uri": uri }));
                }
            }
        }
        state.subscribed = Some((stream, wanted));
    }
}
