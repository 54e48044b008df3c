//! Input rounds. No cell waits for an answer: what a call has learnt so far is its [`Memory`].
//!
//! A stateless client carries the memory itself, signed. For an older one the host keeps it and
//! sends real requests.

use super::dispatch::{Handled, Request};
use super::questions::{Asked, Kind};
use super::session::Open;
use super::{Outbox, params};
use crate::budget::Budget;
use crate::catalog::Item;
use crate::config::{Limits, Secret};
use crate::json::Shape;
use crate::jsonrpc::{self, Error};
use crate::sandbox::{Fault, FaultKind};
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

/// Of the signed state. A replica of another release refuses what it cannot read.
const VERSION: u32 = 1;
/// A guest's state, or the client's answers in one round.
const MAX_BYTES: usize = 4 << 20;
const MAX_NODES: usize = 100_000;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    rounds: usize,
    pub(super) state: Option<String>,
    pub(super) answers: BTreeMap<String, Box<RawValue>>,
    asked: BTreeMap<String, Kind>,
    /// In milliseconds of Unix time.
    expires: u128,
}

pub(super) struct Signer {
    secret: Option<Secret>,
    key: OnceLock<hmac::Key>,
}

impl Signer {
    pub(super) fn new(secret: Option<Secret>) -> Self {
        Self { secret, key: OnceLock::new() }
    }

    fn key(&self) -> &hmac::Key {
        self.key.get_or_init(|| {
            let secret =
                self.secret.as_ref().map_or_else(crate::digest::random_hex::<32>, |secret| secret.expose().to_owned());
            hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
        })
    }
}

/// Why an older client gave no answers.
pub(super) enum Unanswered {
    Refused(String),
    Fault(Fault),
}

impl Memory {
    /// What a stateless request brings along. Answers that are missing or malformed are asked for again.
    pub(super) fn resume(request: &Request, item: &Item) -> Result<Self, Error> {
        if !request.client.revision.is_stateless() {
            return Ok(Self::default());
        }
        let mut memory = request.params.request_state.map(|state| Self::open(request, item, state)).transpose()?;
        let asked = memory.as_mut().map(|memory| std::mem::take(&mut memory.asked));
        let mut memory = memory.unwrap_or_default();
        let Some(responses) = request.params.input_responses else { return Ok(memory) };
        let responses = parse(responses).map_err(|why| Error::invalid_params(format!("`inputResponses`: {why}")))?;
        let Value::Object(responses) = responses else {
            return Err(Error::invalid_params("`inputResponses` must be an object"));
        };
        for (key, answer) in responses {
            // A client may answer ahead, with no state. It can only deceive itself.
            let kinds = asked
                .as_ref()
                .map_or(&Kind::ALL[..], |asked| asked.get(&key).map(std::slice::from_ref).unwrap_or_default());
            if kinds.iter().any(|kind| kind.check(&answer).is_ok()) {
                memory.learn(key, &answer);
            }
        }
        Ok(memory)
    }

    /// Begins the next round with what the guest ended the last one with.
    pub(super) fn next_round(
        &mut self,
        state: Option<String>,
        questions: &[Asked],
        limits: &Limits,
    ) -> Result<(), Fault> {
        self.rounds += 1;
        if self.rounds > limits.max_rounds.0 {
            return Err(Fault::limit(
                FaultKind::Resource,
                "asked for input more often than",
                limits.max_rounds,
                "max-rounds",
            ));
        }
        if state.as_ref().is_some_and(|state| state.len() > MAX_BYTES) {
            return Err(Fault::invalid_result(format_args!("its state is longer than {MAX_BYTES} bytes")));
        }
        self.state = state;
        self.asked = questions.iter().map(|question| (question.key.clone(), question.kind)).collect();
        self.answers.retain(|key, _| !self.asked.contains_key(key));
        self.expires = (now() + limits.input_timeout.0).as_millis();
        Ok(())
    }

    pub(super) fn learn(&mut self, key: String, answer: &Value) {
        self.answers.extend(to_raw_value(answer).ok().map(|answer| (key, answer)));
    }

    /// The `input_required` result.
    pub(super) fn suspend(&self, request: &Request, item: &Item, questions: Vec<Asked>) -> Handled {
        let payload = BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).expect("a memory is JSON"));
        let tag = hmac::sign(request.server.signer.key(), signed_text(request, item, &payload)?.as_bytes());
        let state = format!("{payload}.{}", BASE64_URL_SAFE_NO_PAD.encode(tag));
        let request_for =
            |question: Asked| (question.key, json!({ "method": question.kind.method(), "params": question.params }));
        let requests: Map<_, _> = questions.into_iter().map(request_for).collect();
        let mut result = json!({ "resultType": "input_required", "requestState": state });
        if !requests.is_empty() {
            result["inputRequests"] = requests.into();
        }
        request.respond(result)
    }

    fn open(request: &Request, item: &Item, json: &str) -> Result<Self, Error> {
        let invalid = || {
            Error::invalid_params(
                "`requestState` is not valid for this caller and call; start the call again without it",
            )
        };
        let state: String = serde_json::from_str(json).map_err(|_| invalid())?;
        let (payload, tag) = state.split_once('.').ok_or_else(invalid)?;
        let tag = BASE64_URL_SAFE_NO_PAD.decode(tag).map_err(|_| invalid())?;
        hmac::verify(request.server.signer.key(), signed_text(request, item, payload)?.as_bytes(), &tag)
            .map_err(|_| invalid())?;
        let memory =
            BASE64_URL_SAFE_NO_PAD.decode(payload).ok().and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let memory = memory.ok_or_else(invalid)?;
        if now().as_millis() > memory.expires {
            let limit = item.component.policy.limits().input_timeout;
            return Err(Error::invalid_params(format!(
                "`requestState` expired after {limit}, the limit that `input-timeout` sets; start the call again"
            )));
        }
        Ok(memory)
    }
}

/// Binds a state to its caller and its call. The client may spell the same arguments differently on a retry.
fn signed_text(request: &Request, item: &Item, payload: &str) -> Result<String, Error> {
    let json = request.params.arguments(request.server.limits.max_depth.0)?;
    let is_modest = Shape::of(json.as_bytes()).nodes <= MAX_NODES;
    let mut arguments =
        is_modest.then(|| serde_json::from_str(&json).ok()).flatten().unwrap_or_else(|| Value::from(json));
    arguments.sort_all_objects();
    let uri: Option<Value> = params::optional(request.params.uri, "uri")?;
    let call = (&request.message.method, item.owner().as_str(), item.name(), uri, arguments);
    Ok(json!([VERSION, request.exchange.caller.id, call, payload]).to_string())
}

fn parse(json: &str) -> Result<Value, String> {
    if json.len() > MAX_BYTES || Shape::of(json.as_bytes()).nodes > MAX_NODES {
        return Err(format!("an answer has at most {MAX_BYTES} bytes and {MAX_NODES} values"));
    }
    serde_json::from_str(json).map_err(|error| crate::json::reason(&error))
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// Plays one round with an older client.
pub(super) async fn ask(
    request: &Request<'_>,
    questions: Vec<Asked>,
    limits: &Limits,
) -> Result<Vec<(String, Value)>, Unanswered> {
    let refused = |why: &str| Unanswered::Refused(why.to_owned());
    let (session, outbox) = (request.exchange.session.as_ref().zip(request.exchange.outbox.as_ref()))
        .ok_or_else(|| refused("the client does not accept text/event-stream"))?;
    let crowded = || refused("this caller's share of open streams (`max-streams`) is taken");
    let stream =
        |streams: &Arc<Budget>| streams.account(request.exchange.caller.id.clone()).charge(1).ok_or_else(crowded);
    let _stream = request.exchange.streams.as_ref().map(stream).transpose()?;
    let max_bytes = MAX_BYTES / questions.len().max(1);
    let send = |question: Asked| {
        let open = session.open_question(max_bytes);
        outbox.push(jsonrpc::request(&open.id, question.kind.method(), &question.params));
        (question.key, question.kind, Withdrawn { open, outbox })
    };
    let sent: Vec<_> = questions.into_iter().map(send).collect();
    let answers = async {
        let mut answers = Vec::new();
        for (key, kind, mut waiting) in sent {
            let answer = (&mut waiting.open.answer).await.map_err(|_| refused("the client has gone"))?;
            let answer = answer.map_err(|error| refused(&format!("the client answered with an error: {error}")))?;
            crate::lane::before_work_on(answer.len()).await;
            let answer = parse(&answer).and_then(|answer| kind.check(&answer).map(|()| answer));
            answers.push((key, answer.map_err(|why| refused(&format!("the client's answer is not valid: {why}")))?));
        }
        Ok(answers)
    };
    tokio::select! {
        biased;
        answers = answers => answers,
        () = request.abandoned() => Err(refused("the connection is closing")),
        () = tokio::time::sleep(limits.input_timeout.0) => {
            Err(Unanswered::Fault(Fault::limit(FaultKind::Timeout, "waited for an answer longer than", limits.input_timeout, "input-timeout")))
        }
    }
}

/// Has the client close its dialog if the call stops waiting.
struct Withdrawn<'a> {
    open: Open<'a>,
    outbox: &'a Outbox,
}

impl Drop for Withdrawn<'_> {
    fn drop(&mut self) {
        if !self.open.is_answered() {
            self.outbox.push(jsonrpc::notification("notifications/cancelled", &json!({ "requestId": self.open.id })));
        }
    }
}
