//! One call of a running server: it sends a request, and waits for the reply or for a question.

use super::connection::{Connection, Open, STOP_PATIENCE, State};
use super::sdk;
use crate::instance::GuestCall;
use crate::kinds::server::listing::{Transport, list_all};
use crate::kinds::server::message::{Message, STATELESS};
use crate::kinds::server::received::{Reply, returned};
use serde_json::json;
use serde_json::value::RawValue;
use std::pin::pin;
use std::time::Duration;
use tokio::time::{Instant, timeout};
use toolcell_core::returned::{Failure, parts};
use toolcell_core::services::client::{CanAsk, Subscriptions};
use toolcell_core::{Answers, Fault, FaultKind, GuestError, Input, List, Offered, Returned, ServerInput, lane};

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
    /// The id of the guest's own request that this call is serving.
    serving: parking_lot::Mutex<Option<Box<RawValue>>>,
}

enum Event {
    Replied(Reply),
    Asked(Vec<&'static str>),
}

/// What a call has waited for.
enum News {
    Reply,
    Questions(Vec<&'static str>),
    /// The method and the params of a request of an SDK's guest.
    HostRequest(String, String),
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
            Input::Server(ServerInput::GiveUp(round)) => Ok(call.give_up(round).await),
            _ => call.run(name, input).await,
        }
    });
    match guest_call.scope.within_deadline(work).await {
        Err(GuestError::Fault(fault)) if fault.kind == FaultKind::Timeout => {
            // Its state is not given up for the sake of a list, or of a call that had to wait behind a question.
            let is_asking = |state: &State| {
                connection.launch.is_of_sdk() && state.open.values().any(|it| it.parked_until.is_some())
            };
            connection.update(|state| state.is_retired |= !matches!(input, Input::Server(_)) && !is_asking(state));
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
            Ok(Self { connection, guest_call, request: None.into(), serving: None.into() })
        })
    }

    async fn run(&self, name: &str, input: &Input) -> Result<Returned, GuestError> {
        let (connection, scope) = (self.connection, self.guest_call.scope);
        let is_of_sdk = connection.launch.is_of_sdk();
        let message = if is_of_sdk { sdk::request(name, input, scope) } else { Message::for_call(name, input) };
        let Some(mut message) = message else { return Ok(Returned::Failed(Failure::NotFound)) };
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
        // A client that knows the keys of an SDK's questions may answer them ahead. Each such answer serves once.
        let ahead = self.guest_call.answers.as_deref().filter(|answers| is_of_sdk && answers.state.is_none());
        let mut ahead = ahead.map(|answers| answers.by_key.clone()).unwrap_or_default();
        let reply = loop {
            match self.next_event(id).await? {
                Event::Replied(reply) => break reply,
                Event::Asked(_) if self.answer_questions(id, |key| ahead.remove(key)) => {}
                Event::Asked(kinds) => {
                    if let Some(round) = self.park(id, kinds).await? {
                        return Ok(round);
                    }
                }
            }
        };
        lane::before_work_on(reply.as_ref().map_or(0, String::len)).await;
        if is_of_sdk {
            return Ok(sdk::returned(scope, input, reply)?);
        }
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
        loop {
            match connection.until(|state| self.news(state, id)).await? {
                News::Reply => break,
                News::Questions(kinds) => return Ok(Event::Asked(kinds)),
                News::HostRequest(method, params) => {
                    let answer = sdk::serve(&self.guest_call.host(), &method, &params).await;
                    connection.update(|state| self.finish_serving(state, answer));
                }
            }
        }
        self.let_settle().await;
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

    fn news(&self, state: &mut State, id: u64) -> Option<Result<News, GuestError>> {
        let open = state.open.get(&id)?;
        match &state.ended {
            // The server never saw the request, so a new instance can take it.
            Some(_)
                if !self.connection.has_seen(open)
                    && state.greeting.is_some()
                    && self.connection.pipes.has_read_past(0) =>
            {
                return Some(Err(GuestError::InstanceGone));
            }
            Some(fault) if open.reply.is_none() => return Some(Err(fault.clone().into())),
            _ if open.reply.is_some() => return Some(Ok(News::Reply)),
            _ => {}
        }
        let is_of_another = |call: u64| call != id && state.open.get(&call).is_some_and(|it| it.is_being_worked_on());
        let request = state.host_requests.iter().position(|it| !it.is_taken && !it.call.is_some_and(is_of_another));
        let Some(request) = request.map(|place| &mut state.host_requests[place]) else {
            let kinds = open.questions.iter().filter_map(|asked| asked.kind);
            return (!open.questions.is_empty()).then(|| Ok(News::Questions(kinds.collect())));
        };
        (request.is_taken, *self.serving.lock()) = (true, Some(request.id.clone()));
        Some(Ok(News::HostRequest(request.method.clone(), std::mem::take(&mut request.params))))
    }

    fn finish_serving(&self, state: &mut State, answer: Result<String, serde_json::Value>) {
        let Some(id) = self.serving.lock().take() else { return };
        state.host_requests.retain(|request| !request.is_taken || request.id.get() != id.get());
        match answer {
            Ok(result) => self.connection.answer(state, &id, &result),
            Err(error) => self.connection.answer_with_error(state, &id, &error),
        }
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
            let refused: Vec<_> = open
                .questions
                .extract_if(.., |asked| asked.kind.is_some_and(|kind| impossible.contains(&kind)))
                .collect();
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
            Some(())
        })?;
        self.answer_questions(id, |key| answers.by_key.get(key).cloned());
        Some(id)
    }

    /// Says whether `answer_for` has had any answer.
    fn answer_questions(&self, id: u64, mut answer_for: impl FnMut(&str) -> Option<Box<RawValue>>) -> bool {
        self.connection.update(|state| {
            let (Some(open), mut answers) = (state.open.get_mut(&id), Vec::new()) else { return false };
            let answered = open.questions.extract_if(.., |it| answer_for(&it.key).map(|it| answers.push(it)).is_some());
            for (asked, answer) in answered.collect::<Vec<_>>().iter().zip(&answers) {
                self.connection.answer_question(state, asked, answer.get(), self.guest_call.scope);
            }
            !answers.is_empty()
        })
    }

    /// A guest that can do nothing else while it waits for an answer is free again after this.
    async fn give_up(&self, round: &str) -> Returned {
        let connection = self.connection;
        if round.parse().is_ok_and(|id| connection.update(|state| connection.abandon(state, id))) {
            self.let_settle().await;
        }
        Returned::Json("{}".into())
    }

    async fn let_settle(&self) {
        let connection = self.connection;
        let has_settled = |state: &mut State| state.ended.is_some() || state.calls > 1 || connection.pipes.is_idle();
        if !has_settled(&mut connection.state.lock()) {
            let _ = timeout(AFTER_REPLY, connection.until(|state| has_settled(state).then_some(()))).await;
        }
    }

    /// Gives the lists as JSON.
    async fn list(&self) -> Result<Returned, GuestError> {
        let offered = match self.connection.launch.is_of_sdk() {
            true => sdk::offered(self.guest_call.scope, self.ask(Message::new(sdk::DESCRIBE, json!({}))).await?)?,
            false => self.list_each().await?,
        };
        lane::step_aside().await;
        Ok(Returned::Json(serde_json::to_string(&offered).map_err(Fault::invalid_result)?))
    }

    /// A server need not answer a request for a list that it has not declared.
    async fn list_each(&self) -> Result<Offered, Fault> {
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
        let offered = list_all(self, self.guest_call.scope, &lists).await;
        self.connection.state.lock().ended.clone().map_or(Ok(()), Err)?;
        Ok(Offered { about: Some(about), ..offered })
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
            self.finish_serving(state, Err(json!({ "kind": "failed", "message": "the call has ended" })));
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
