//! One call of a running server: it sends a request, and waits for the reply or for a question.

use super::connection::{Connection, Open, STOP_PATIENCE, State};
use crate::instance::GuestCall;
use crate::kinds::server::listing::{Transport, list_all};
use crate::kinds::server::message::{Message, STATELESS};
use crate::kinds::server::received::{Reply, returned};
use serde_json::json;
use std::pin::pin;
use std::time::Duration;
use tokio::time::{Instant, timeout};
use toolcell_core::returned::{Failure, parts};
use toolcell_core::services::client::{CanAsk, Subscriptions};
use toolcell_core::{Answers, Fault, FaultKind, GuestError, Input, List, Returned, ServerInput, lane};

/// A server may go on for this long after its reply, as it may save what it has just confirmed.
const AFTER_REPLY: Duration = Duration::from_millis(100);
/// It has this long to exit once its input has ended.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
const MAX_PARKED: usize = 128;

/// Keeps the guest running. Dropping it before the reply has come cancels the request.
struct Call<'a> {
    connection: &'a Connection,
    guest_call: &'a GuestCall<'a>,
    request: parking_lot::Mutex<Option<u64>>,
}

enum Event {
    Replied(Reply),
    Asked(Vec<&'static str>),
}

pub(crate) async fn call(
    connection: &Connection,
    guest_call: &GuestCall<'_>,
    name: &str,
    input: &Input,
) -> Result<Returned, GuestError> {
    let call = Call::begin(connection, guest_call)?;
    let work = pin!(async {
        match input {
            Input::Server(ServerInput::ListForResources) if !connection.state.lock().can_list_resources() => {
                Ok(Returned::Failed(Failure::NotFound))
            }
            Input::Server(ServerInput::List | ServerInput::ListForResources) => call.list().await,
            Input::Server(ServerInput::Stop) => call.stop().await,
            _ => call.run(name, input).await,
        }
    });
    match guest_call.scope.within_deadline(work).await {
        Err(GuestError::Fault(fault)) if fault.kind == FaultKind::Timeout => {
            // Its state is not given up for the sake of a list.
            connection.update(|state| state.is_retired |= !matches!(input, Input::Server(_)));
            Err(connection.with_stderr(fault).into())
        }
        returned => returned,
    }
}

impl<'a> Call<'a> {
    fn begin(connection: &'a Connection, guest_call: &'a GuestCall<'a>) -> Result<Self, GuestError> {
        connection.update(|state| {
            let is_answer = guest_call.answers.as_ref().is_some_and(|answers| answers.state.is_some());
            if state.ended.is_some() || (state.is_retired && !is_answer) {
                return Err(GuestError::InstanceGone);
            }
            let parked = state.open.iter().filter_map(|(id, open)| Some((*id, open.parked_until?))).rev();
            let overdue =
                parked.enumerate().filter(|(place, (_, until))| *place >= MAX_PARKED || *until < Instant::now());
            for id in overdue.map(|(_, (id, _))| id).collect::<Vec<_>>() {
                connection.abandon(state, id);
            }
            state.calls += 1;
            connection.pipes.forgive(usize::MAX);
            Ok(Self { connection, guest_call, request: None.into() })
        })
    }

    async fn run(&self, name: &str, input: &Input) -> Result<Returned, GuestError> {
        let (connection, scope) = (self.connection, self.guest_call.scope);
        let Some(mut message) = Message::for_call(name, input) else { return Ok(Returned::Failed(Failure::NotFound)) };
        let answers = self.guest_call.answers.as_deref().filter(|answers| answers.state.is_some());
        let id = match answers.filter(|answers| !connection.add_answers(&mut message, answers)) {
            Some(answers) => match self.resume(answers) {
                Some(id) => id,
                None => {
                    let why = "the server no longer waits for this answer; start the call again without `requestState`";
                    return Ok(Returned::Failed(Failure::InvalidParams(why.into())));
                }
            },
            None => {
                self.update_subscriptions().await;
                self.send(message)
            }
        };
        let reply = loop {
            match self.next_event(id).await? {
                Event::Replied(reply) => break reply,
                Event::Asked(kinds) => {
                    if let Some(round) = self.park(id, kinds).await? {
                        return Ok(round);
                    }
                }
            }
        };
        lane::before_work_on(reply.as_ref().map_or(0, String::len)).await;
        let is_stateless = connection.state.lock().revision == STATELESS;
        let round = reply.as_ref().ok().filter(|_| is_stateless).map(|it| connection.input_required(scope, it));
        Ok(round.transpose()?.flatten().map_or_else(|| returned(scope, input, reply), Ok)?)
    }

    /// The server runs only during calls, so it is early enough to tell it of subscriptions now.
    async fn update_subscriptions(&self) {
        let may_matter = |state: &State| state.greeting.is_none() || state.has_capability("/resources/subscribe");
        if may_matter(&self.connection.state.lock()) {
            let wanted = self.guest_call.host().ask(Subscriptions).await.unwrap_or_default();
            self.connection.state.lock().subscriptions = wanted.into_iter().collect();
        }
    }

    fn send(&self, message: Message) -> u64 {
        let (may_ask, services) = (message.is_call(), self.guest_call.services.clone());
        let id = self.connection.update(|state| {
            let id = state.next_id();
            state.open.insert(id, Open { unsent: Some(message), services, may_ask, ..Open::default() });
            id
        });
        *self.request.lock().insert(id)
    }

    async fn next_event(&self, id: u64) -> Result<Event, GuestError> {
        let connection = self.connection;
        let kinds = connection.until(|state| {
            let open = state.open.get(&id)?;
            match &state.ended {
                // The server never saw the request, so a new instance can take it.
                Some(_) if !connection.has_seen(open) && state.greeting.is_some() => {
                    Some(Err(GuestError::InstanceGone))
                }
                Some(fault) if open.reply.is_none() => Some(Err(fault.clone().into())),
                _ if open.reply.is_some() => Some(Ok(Vec::new())),
                _ => (!open.questions.is_empty()).then(|| Ok(open.questions.iter().map(|it| it.kind).collect())),
            }
        });
        let kinds = kinds.await?;
        if !kinds.is_empty() {
            return Ok(Event::Asked(kinds));
        }
        let has_settled = |state: &mut State| state.ended.is_some() || state.calls > 1 || connection.pipes.is_idle();
        if !has_settled(&mut connection.state.lock()) {
            let _ = timeout(AFTER_REPLY, connection.until(|state| has_settled(state).then_some(()))).await;
        }
        let state = &mut *connection.state.lock();
        // A server may exit after its last answer. If it has broken the rules, that answer is not to be trusted.
        if let Some(fault) = state.ended.as_ref().filter(|fault| fault.kind == FaultKind::InvalidResult) {
            return Err(fault.clone().into());
        }
        let reply = state.open.get_mut(&id).and_then(|open| open.reply.as_mut());
        let reply = reply.map(|(reply, _)| std::mem::replace(reply, Ok(String::new())));
        connection.abandon(state, id);
        reply.map(Event::Replied).ok_or(GuestError::InstanceGone)
    }

    /// Ends the round with the questions that the client can be asked, if there are any. The request stays open.
    async fn park(&self, id: u64, kinds: Vec<&'static str>) -> Result<Option<Returned>, Fault> {
        let mut impossible = Vec::new();
        for kind in kinds {
            let is_possible = self.guest_call.host().ask(CanAsk(kind.into())).await == Some(true);
            impossible.extend((!is_possible).then_some(kind));
        }
        self.connection.update(|state| {
            let Some(open) = state.open.get_mut(&id) else { return Ok(None) };
            let refused: Vec<_> = open.questions.extract_if(.., |asked| impossible.contains(&asked.kind)).collect();
            let questions = parts(open.questions.iter().map(|asked| asked.question()))?;
            if !questions.0.is_empty() {
                open.parked_until = Some(Instant::now() + self.guest_call.scope.limits().input_timeout.0);
                (open.services, *self.request.lock()) = (None, None);
            }
            refused.iter().for_each(|asked| self.connection.turn_down(state, asked));
            Ok((!questions.0.is_empty()).then(|| Returned::InputRequired { questions, state: Some(id.to_string()) }))
        })
    }

    /// Hands the server its answers. A question that has none stays, and is asked again.
    fn resume(&self, answers: &Answers) -> Option<u64> {
        let id = answers.state.as_ref()?.parse().ok()?;
        self.connection.update(|state| {
            let open = state.open.get_mut(&id)?;
            open.parked_until.take()?;
            (open.services, *self.request.lock()) = (self.guest_call.services.clone(), Some(id));
            let answered: Vec<_> = open.questions.extract_if(.., |it| answers.by_key.contains_key(&it.key)).collect();
            for asked in answered {
                self.connection.answer(state, &asked.id, answers.by_key[&asked.key].get());
            }
            Some(id)
        })
    }

    /// Gives the lists as JSON. A server need not answer a request for a list that it has not declared.
    async fn list(&self) -> Result<Returned, GuestError> {
        let greeted = self.connection.until(|state| match (&state.ended, &state.greeting) {
            (Some(fault), _) => Some(Err(fault.clone())),
            (_, greeting) => greeting.as_ref().map(|greeting| Ok(json!({ "instructions": greeting["instructions"] }))),
        });
        let about = greeted.await?.to_string();
        let is_declared = |list: &List| {
            let state = self.connection.state.lock();
            match list {
                List::Tools => {
                    state.has_capability("/tools")
                        || !(state.has_capability("/prompts") || state.has_capability("/resources"))
                }
                List::Prompts => state.has_capability("/prompts"),
                List::Resources | List::Templates => state.has_capability("/resources"),
            }
        };
        let lists: Vec<_> = List::ALL.into_iter().filter(is_declared).collect();
        let mut offered = list_all(self, self.guest_call.scope, &lists).await;
        self.connection.state.lock().ended.clone().map_or(Ok(()), Err)?;
        offered.about = Some(about);
        lane::step_aside().await;
        Ok(Returned::Json(serde_json::to_string(&offered).map_err(Fault::invalid_result)?))
    }

    /// Ends the server's input, as a client does that is done with it. Timers that would save something can still fire.
    async fn stop(&self) -> Result<Returned, GuestError> {
        self.connection.pipes.close_input();
        let _ = timeout(EXIT_PATIENCE, self.connection.until(|state| state.ended.as_ref().map(drop))).await;
        Ok(Returned::Json("{}".into()))
    }
}

impl Transport for Call<'_> {
    async fn ask(&self, message: Message) -> Result<Reply, Fault> {
        match self.next_event(self.send(message)).await {
            Ok(Event::Replied(reply)) => Ok(reply),
            Err(GuestError::Fault(fault)) => Err(fault),
            _ => Err(Fault::new(FaultKind::Exit, "has ended")),
        }
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let connection = self.connection;
        connection.update(|state| {
            state.calls -= 1;
            let was_running = self.request.get_mut().is_some_and(|id| connection.abandon(state, id));
            if was_running && state.probe.is_none() && state.ended.is_none() && !state.is_retired {
                state.probe = Some((connection.tell(state, "ping", json!({})), Instant::now() + STOP_PATIENCE));
            }
        });
        let usage = &self.guest_call.scope.usage;
        usage.take_over(&connection.scope.usage);
        usage.keep_printed(connection.stray_output.tail(), connection.stderr.tail());
        [&connection.stray_output, &connection.stderr].iter().for_each(|stream| stream.restart(&connection.scope));
    }
}
