//! `requestState`: what a call has learnt so far, signed, in the hands of a stateless client.

use super::questions::{AnswerKind, MAX_NODES, parse_responses};
use crate::catalog::Item;
use crate::invoke::{Approval, Questions, take_approval};
use crate::jsonrpc::{Error, code};
use crate::mcp::request::{Handled, Request, params};
use crate::mcp::tickets::Ticket;
use crate::services::StoreDown;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};
use toolcell_core::json::Extent;
use toolcell_core::{Answers, Digest, lane};

/// The version of the signed state. A replica of another release refuses what it cannot read.
const VERSION: u32 = 2;
/// Longer arguments must come back byte for byte. They are hashed in place, since no call has paid for a copy yet.
const MAX_RESPELLED: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
struct State {
    answers: Answers,
    asked: BTreeMap<String, AnswerKind>,
    /// In milliseconds of Unix time.
    expires: u128,
    /// The state of a call that needs approval is good for one request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ticket: Option<Ticket>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    awaits_approval: bool,
}

/// What a state is valid for: one caller's call of one version of a component, with the same arguments.
pub(in crate::mcp) struct Binding<'a> {
    pub(in crate::mcp) request: &'a Request<'a>,
    pub(in crate::mcp) item: &'a Item,
}

impl Binding<'_> {
    /// What the request brings along. Answers that are missing or malformed are left out, and so asked for again.
    pub(in crate::mcp) async fn resume(&self) -> Result<(Option<Answers>, Approval), Error> {
        let params = &self.request.params;
        if !self.request.client.revision.is_stateless() || params.request_state.or(params.input_responses).is_none() {
            return Ok((None, Approval::Unasked));
        }
        lane::before_work_on(self.request.message.params().len()).await;
        let state = params.request_state.map(|state| self.open(state)).transpose()?;
        let (mut answers, asked, ticket, awaits_approval) = match state {
            Some(state) => (state.answers, Some(state.asked), state.ticket, state.awaits_approval),
            None => Default::default(),
        };
        for (key, answer) in parse_responses(params.input_responses)? {
            let kinds = match &asked {
                Some(asked) => asked.get(&key).map(std::slice::from_ref).unwrap_or_default(),
                // A client may answer ahead, with no state. It can only deceive itself.
                None => &AnswerKind::ALL,
            };
            if let Some(answer) = kinds.iter().find_map(|kind| kind.check(&answer).ok()) {
                answers.by_key.insert(key, answer);
            }
        }
        let said = if awaits_approval { take_approval(&mut answers.by_key) } else { Approval::Given };
        let is_good = match ticket {
            Some(ticket) => Box::pin(self.request.services.tickets.use_up(&ticket)).await.map_err(without_store)?,
            None => false,
        };
        Ok((Some(answers), if is_good { said } else { Approval::Unasked }))
    }

    /// The `input_required` result.
    pub(in crate::mcp) async fn suspend(
        &self,
        questions: Questions,
        answers: Answers,
        awaits_approval: bool,
    ) -> Handled {
        let patience = self.item.component.policy.limits().input_timeout;
        let mut ticket = None;
        if self.item.needs_approval() {
            let issuing = self.request.services.tickets.issue(&self.request.exchange.caller, patience.0);
            ticket = Some(issuing.await.map_err(without_store)?);
        }
        let expires = (now() + patience.0).as_millis();
        let mut state = State { answers, asked: BTreeMap::new(), expires, ticket, awaits_approval };
        let mut requests = Map::new();
        for (key, question) in questions {
            let (kind, params) = AnswerKind::split(question);
            requests.insert(key.clone(), json!({ "method": kind.method(), "params": params }));
            state.asked.insert(key, kind);
        }
        let payload = BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&state).expect("a state is JSON"));
        let tag = BASE64_URL_SAFE_NO_PAD.encode(self.request.services.signer.sign(&self.signed_text(&payload)?));
        let mut result = json!({ "resultType": "input_required", "requestState": format!("{payload}.{tag}") });
        if !requests.is_empty() {
            result["inputRequests"] = requests.into();
        }
        Ok(self.request.respond(result))
    }

    fn open(&self, json: &str) -> Result<State, Error> {
        let invalid = || {
            Error::invalid_params(
                "`requestState` is not valid for this caller, call and version of the tool; start the call again without it",
            )
        };
        let text: String = serde_json::from_str(json).map_err(|_| invalid())?;
        let (payload, tag) = text.split_once('.').ok_or_else(invalid)?;
        let tag = BASE64_URL_SAFE_NO_PAD.decode(tag).map_err(|_| invalid())?;
        if !self.request.services.signer.verify(&self.signed_text(payload)?, &tag) {
            return Err(invalid());
        }
        let payload = BASE64_URL_SAFE_NO_PAD.decode(payload).map_err(|_| invalid())?;
        let state: State = serde_json::from_slice(&payload).map_err(|_| invalid())?;
        if now().as_millis() > state.expires {
            let limit = self.item.component.policy.limits().input_timeout;
            return Err(Error::invalid_params(format!(
                "`requestState` expired after {limit}, the limit that `input-timeout` sets; start the call again"
            )));
        }
        Ok(state)
    }

    /// The client may spell the same arguments differently on a retry, so they are brought into one form.
    fn signed_text(&self, payload: &str) -> Result<String, Error> {
        let Self { request, item } = self;
        let json = request.params.arguments(request.services.limits.max_depth.0)?;
        let is_modest = json.len() <= MAX_RESPELLED && Extent::of(json.as_bytes()).nodes <= MAX_NODES;
        let parsed: Option<Value> = is_modest.then(|| serde_json::from_str(&json).ok()).flatten();
        let mut arguments = parsed.unwrap_or_else(|| Digest::of(json.as_bytes()).to_string().into());
        arguments.sort_all_objects();
        let mut named: Option<Value> = params::optional(request.params.uri, "uri")?;
        if item.needs_approval() {
            // The same arguments mean something else to the tool itself than they do to `toolcell_call`.
            named = params::optional(request.params.name, "name")?;
        }
        let target = (item.owner().as_str(), &item.component.build.digest, item.name());
        let call = (&request.message.method, target, named, arguments);
        Ok(json!([VERSION, request.exchange.caller.id, call, payload]).to_string())
    }
}

fn without_store(down: StoreDown) -> Error {
    Error::new(code::INTERNAL_ERROR, format!("the call was not run: it needs the user's approval, but {down}"))
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
