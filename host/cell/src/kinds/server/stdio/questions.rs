//! A server's own requests. toolcell answers pings and the question for roots, and the others go to the client.

use super::asked::Asked;
use super::connection::{Connection, Open, State};
use super::sdk::HostRequest;
use crate::kinds::server::message::{Message, roots};
use crate::kinds::server::nulls;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use toolcell_core::returned::{Question, parts};
use toolcell_core::{Answers, CallScope, Fault, Lacking, Remedy, Returned};

const MAX_QUESTIONS: usize = 16;
const MAX_HOST_REQUESTS: usize = 64;
const MAX_ID: usize = 256;

/// What a call of a stateless server must bring to its next round.
#[derive(Serialize, Deserialize)]
struct NextRound {
    state: Option<String>,
    asked: Vec<String>,
    asked_for_roots: Vec<String>,
}

impl Connection {
    pub(super) fn take_request(&self, state: &mut State, method: &str, id: &RawValue, params: Option<&RawValue>) {
        #[derive(Deserialize)]
        struct Mode<'a> {
            mode: &'a str,
        }

        let params = params.map_or("{}", RawValue::get);
        let kind = match method {
            _ if id.get().len() > MAX_ID => return,
            _ if self.launch.is_of_sdk() => return self.take_request_of_sdk(state, method, id, params),
            "ping" => return self.answer(state, id, "{}"),
            "roots/list" => return self.answer(state, id, &self.roots().to_string()),
            "sampling/createMessage" => "sampling",
            "elicitation/create" if serde_json::from_str(params).is_ok_and(|it: Mode| it.mode == "url") => "url",
            "elicitation/create" => "form",
            _ => return self.refuse(state, id, "the client has no such method"),
        };
        let key = format!("q{}", state.next_id());
        // The request does not say which call it belongs to. It goes with the latest, whose caller is the same.
        let call = state.open.iter().rev().find(|(_, open)| open.may_ask && open.is_being_worked_on());
        self.add_question(state, call.map(|(call, _)| *call), id, (key, Some(kind)), params);
    }

    fn take_request_of_sdk(&self, state: &mut State, method: &str, id: &RawValue, params: &str) {
        #[derive(Default, Deserialize)]
        struct Params {
            call: Option<u64>,
            key: Option<String>,
        }

        let Params { call, key } = serde_json::from_str(params).unwrap_or_default();
        if method == "toolcell/ask" {
            return self.add_question(state, call, id, (key.unwrap_or_default(), None), params);
        }
        if method == "toolcell/call-tool" && call.is_some_and(|call| state.unwanted.contains(&call)) {
            return self.refuse(state, id, "the call has been cancelled");
        }
        match self.scope.memory.reserve(2 * params.len() + method.len()) {
            Ok(_memory) if state.host_requests.len() < MAX_HOST_REQUESTS => {
                let (id, method, params) = (id.to_owned(), method.into(), params.into());
                state.host_requests.push(HostRequest { id, method, params, call, is_taken: false, _memory });
            }
            _ => self.refuse(state, id, "the tool asks for too much at a time"),
        }
    }

    fn add_question(
        &self,
        state: &mut State,
        call: Option<u64>,
        id: &RawValue,
        (key, kind): (String, Option<&'static str>),
        params: &str,
    ) {
        let has_room = |open: &&mut Open| open.may_ask && open.reply.is_none() && open.questions.len() < MAX_QUESTIONS;
        let call = call.and_then(|call| state.open.get_mut(&call)).filter(has_room);
        match (call, self.scope.memory.reserve(key.len() + params.len())) {
            (Some(open), Ok(_memory)) => {
                open.questions.push(Asked { id: id.to_owned(), key, kind, params: params.into(), _memory });
            }
            _ => self.refuse(state, id, "the client can be asked only during a call, and a few things at a time"),
        }
    }

    /// An SDK's guest also learns how much time its call has from now on.
    pub(super) fn answer_question(&self, state: &mut State, asked: &Asked, answer: &str, scope: &CallScope) {
        let time_left = scope.time_left().as_secs_f64();
        let for_sdk = self.launch.is_of_sdk().then(|| format!(r#"{{"answer":{answer},"timeLeft":{time_left}}}"#));
        self.answer(state, &asked.id, for_sdk.as_deref().unwrap_or(answer));
    }

    pub(super) fn answer(&self, state: &mut State, id: &RawValue, result: &str) {
        self.send_line(state, format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).into());
    }

    pub(super) fn refuse(&self, state: &mut State, id: &RawValue, why: &str) {
        self.answer_with_error(state, id, &json!({ "code": -32601, "message": why }));
    }

    pub(super) fn answer_with_error(&self, state: &mut State, id: &RawValue, error: &Value) {
        self.send_line(state, format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#).into());
    }

    /// Tells the server that the client cannot be asked this, so that it can go on without.
    pub(super) fn turn_down(&self, state: &mut State, asked: &Asked) {
        let launch = &self.launch;
        let (is_granted, request, remedy) = match asked.kind {
            Some("sampling") => (launch.may_sample, "using the client's model", Remedy::offer(Lacking::Sampling)),
            Some("url") => {
                (launch.may_open_urls, "sending the user to a URL", Remedy::grant(r#"open-urls = ["https://..."]"#))
            }
            _ => (launch.may_show_forms, "asking the user a question", Remedy::grant("elicitation = true")),
        };
        if !is_granted {
            self.scope.usage.deny(request, remedy);
        }
        self.refuse(
            state,
            &asked.id,
            if is_granted { "the client cannot be asked that" } else { "that is not granted" },
        );
    }

    fn roots(&self) -> Value {
        roots(&self.scope.policy.settings)
    }

    /// The questions in a stateless server's result, if it has any. They come back by way of [`Self::add_answers`].
    pub(super) fn input_required(&self, scope: &CallScope, result: &str) -> Result<Option<Returned>, Fault> {
        if !result.contains("input_required") {
            return Ok(None);
        }
        let (mut result, _memory) = nulls::parse(scope, result)?;
        if result["resultType"] != "input_required" {
            return Ok(None);
        }
        let requests: Map<_, _> = serde_json::from_value(result["inputRequests"].take()).unwrap_or_default();
        let (for_roots, others): (Vec<_>, Vec<_>) =
            requests.into_iter().partition(|(_, it)| it["method"] == "roots/list");
        let keys = |requests: &[(String, Value)]| requests.iter().map(|(key, _)| key.clone()).collect();
        let state = result["requestState"].as_str().map(String::from);
        let next = NextRound { state, asked: keys(&others), asked_for_roots: keys(&for_roots) };
        let questions = parts(others.into_iter().map(|(key, request)| (key, Question::Json(request.to_string()))))?;
        Ok(Some(Returned::InputRequired { questions, state: Some(json!(next).to_string()) }))
    }

    /// Says whether `answers` are those for a stateless server's earlier round.
    pub(super) fn add_answers(&self, message: &mut Message, answers: &Answers) -> bool {
        let Some(Ok(round)) = answers.state.as_deref().map(serde_json::from_str::<NextRound>) else { return false };
        let of_client =
            round.asked.into_iter().filter_map(|key| Some((answers.by_key.get(&key).map(|it| json!(it))?, key)));
        let responses = of_client.chain(round.asked_for_roots.into_iter().map(|key| (self.roots(), key)));
        message.params.insert("inputResponses".into(), responses.map(|(answer, key)| (key, answer)).collect());
        message.params.extend(round.state.map(|state| ("requestState".to_owned(), state.into())));
        true
    }
}
