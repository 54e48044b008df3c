//! The life of one instance of a server, from its handshake to its end.

use super::connection::{Connection, Open, STOP_PATIENCE, State};
use super::sdk::{FileTurn, HostRequest};
use crate::instance::GuestCall;
use crate::kinds::command;
use crate::kinds::server::message::{Message, STATELESS, WITH_HANDSHAKE};
use crate::kinds::server::received::{Reply, result_of, revision_in};
use crate::sandbox::{CommandLine, ServerStreams};
use futures_util::FutureExt;
use serde_json::json;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep_until, timeout};
use toolcell_core::{Fault, FaultKind, Launch, lane};

/// After the handshake a server may ask for its roots and look at them. Its first call waits this long for that.
const SETTLE_PATIENCE: Duration = Duration::from_secs(2);
/// A command that has not answered by then is taken for no server.
const PROBE_TIME: Duration = Duration::from_secs(3);

/// Tells the calls that are still open, however the life ends.
struct Life<'a>(&'a Connection);

impl Drop for Life<'_> {
    fn drop(&mut self) {
        self.0
            .update(|state| self.0.end(state, Fault::new(FaultKind::Exit, "was lost, as its instance was discarded")));
    }
}

/// Runs the guest whenever a call waits for it, until it ends. It gives the reason for that.
pub(crate) async fn live(guest: &command::Guest, connection: Arc<Connection>, call: &GuestCall<'_>) -> Fault {
    let life = Life(&connection);
    let Err(fault) = match call.services.clone().filter(|_| connection.launch.is_of_sdk()).map(FileTurn::new) {
        Some(turn) => {
            let (sandbox, scope) = (call.sandbox, call.scope);
            let call = GuestCall { sandbox, scope, services: Some(turn.clone()), answers: None, kept: None };
            connection.run_beside(guest, &call, Some(&turn), std::future::pending()).await
        }
        None => connection.run_beside(guest, call, None, connection.greet()).await,
    };
    connection.update(|state| connection.end(state, fault.clone()));
    drop(life);
    fault
}

/// Whether a command answers a JSON-RPC request on its standard input. It has no grant and no arguments.
pub(in crate::kinds) async fn speaks_mcp(guest: &command::Guest, call: &GuestCall<'_>) -> bool {
    let connection = Connection::new(call.scope, Launch::default());
    connection.update(|state| state.calls = 1);
    let id = connection.open(&Message::initialize(WITH_HANDSHAKE, &json!({})));
    let has_replied = |state: &mut State| state.open.get(&id).is_some_and(|open| open.reply.is_some());
    let waiting = async {
        // Most commands read their input to its end before they do anything.
        connection.until(|state| (has_replied(state) || connection.pipes.is_idle()).then_some(())).await;
        connection.pipes.close_input();
        connection.until(|state| has_replied(state).then_some(())).await;
        Err(Fault::new(FaultKind::Exit, "has answered"))
    };
    let _ = timeout(PROBE_TIME, connection.run_beside(guest, call, None, waiting)).await;
    has_replied(&mut connection.state.lock())
}

impl Connection {
    /// Runs the guest and `client` while the connection is awake, and takes in what the guest writes.
    async fn run_beside(
        &self,
        guest: &command::Guest,
        call: &GuestCall<'_>,
        turn: Option<&FileTurn>,
        client: impl Future<Output = Result<Infallible, Fault>>,
    ) -> Result<Infallible, Fault> {
        let settings = &call.scope.policy.settings;
        let streams = ServerStreams {
            pipes: self.pipes.clone(),
            stderr: self.stderr.clone(),
            is_stdin_nonblocking: guest.polls_stdin,
            resolves_paths_itself: self.launch.has_own_files,
        };
        let args = [call.scope.policy.name.to_string()].into_iter().chain(settings.args.clone()).collect();
        let mut running = pin!(guest.run_server(call, CommandLine { args, stdin: Vec::new(), server: Some(streams) }));
        let mut client = pin!(client);
        let is_turn_over = |state: &mut State| {
            turn.is_some_and(FileTurn::may_be_held)
                && self.pipes.is_waiting()
                && self.pipes.is_idle()
                && !state.host_requests.iter().any(HostRequest::keeps_turn)
        };
        loop {
            turn.inspect(|turn| turn.end());
            self.until(|state| (state.is_awake() || self.end_of(state).is_some()).then_some(())).await;
            let _ticking = call.sandbox.keep_time();
            while let (true, probe) = self.look()? {
                let is_news = |state: &mut State| !state.is_awake() || state.probe != probe || state.ended.is_some();
                let ended = tokio::select! {
                    biased;
                    // This comes before the guest, which would otherwise run on for one turn after the last call.
                    () = self.until(|state| (is_news(state) || self.pipes.has_lines()).then_some(())) => None,
                    () = sleep_until(probe.map_or_else(Instant::now, |(_, due)| due)), if probe.is_some() => {
                        self.update(|state| self.judge_probe(state));
                        None
                    }
                    () = self.until(|state| is_turn_over(state).then_some(())) => {
                        turn.inspect(|turn| turn.end());
                        None
                    }
                    Err(fault) = &mut client => return Err(fault),
                    fault = &mut running => Some(fault),
                };
                self.receive_lines(ended.is_some()).await?;
                ended.map_or(Ok(()), Err)?;
            }
        }
    }

    /// Whether the guest is to run, and the ping that it has yet to answer.
    fn look(&self) -> Result<(bool, Option<(u64, Instant)>), Fault> {
        let state = self.state.lock();
        self.end_of(&state).map_or(Ok((state.is_awake(), state.probe)), Err)
    }

    fn end_of(&self, state: &State) -> Option<Fault> {
        let is_done = state.is_retired && state.calls == 0;
        state.ended.clone().or_else(|| is_done.then(|| Fault::new(FaultKind::Timeout, "let a call run out of time")))
    }

    /// A server may be too busy with another call to read the ping. That call's own deadline then decides.
    fn judge_probe(&self, state: &mut State) {
        let is_busy = state.open.values().any(|open| open.is_being_worked_on() && self.has_seen(open));
        match &mut state.probe {
            Some((_, due)) if is_busy => *due = Instant::now() + STOP_PATIENCE,
            Some(_) => self.end(state, Fault::new(FaultKind::Timeout, "did not stop a call that was cancelled")),
            None => {}
        }
    }

    async fn receive_lines(&self, has_ended: bool) -> Result<(), Fault> {
        while let Some((lines, _memory)) = self.pipes.take_lines(has_ended) {
            lane::before_work_on(lines.len()).await;
            // A reply and a second one after it are taken in together, so the call learns of both.
            self.update(|state| {
                let received =
                    lines.split_inclusive(|byte| *byte == b'\n').try_for_each(|line| self.receive(state, line));
                self.pipes.finish_lines();
                received.inspect_err(|fault| self.end(state, fault.clone()))
            })?;
        }
        Ok(())
    }

    fn open(&self, message: &Message) -> u64 {
        self.update(|state| {
            let id = state.next_id();
            state.open.insert(id, Open::default());
            self.send(state, id, message);
            id
        })
    }

    async fn ask(&self, message: Message) -> Reply {
        let id = self.open(&message);
        let (reply, _memory) = self.until(|state| state.open.get_mut(&id)?.reply.take()).await;
        self.state.lock().open.remove(&id);
        reply
    }

    /// The handshake comes first, as most servers want it and some hang on a request that they do not know.
    async fn greet(&self) -> Result<Infallible, Fault> {
        let mut reply = self.ask(Message::initialize(WITH_HANDSHAKE, &self.capabilities())).await;
        if reply.is_err() {
            self.state.lock().revision = STATELESS.into();
            reply = self.ask(Message::new("server/discover", json!({}))).await.or(reply);
        }
        let (greeting, _memory) = result_of(&self.scope, reply)?;
        let revision =
            revision_in(&greeting).ok_or_else(|| Fault::invalid_result("its handshake names no revision"))?;
        self.update(|state| {
            state.revision = revision.into();
            if revision != STATELESS {
                self.tell(state, "notifications/initialized", json!({}));
                if greeting["capabilities"]["logging"].is_object() {
                    self.tell(state, "logging/setLevel", json!({ "level": "debug" }));
                }
            }
        });
        timeout(SETTLE_PATIENCE, self.until(|_| self.pipes.is_idle().then_some(()))).map(drop).await;
        let kept = json!({ "capabilities": greeting["capabilities"], "instructions": greeting["instructions"] });
        self.update(|state| state.greeting = Some(kept));
        // The greeting is paid for as long as it is kept.
        std::future::pending().await
    }
}
