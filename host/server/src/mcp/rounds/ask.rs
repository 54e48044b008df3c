//! One round with an older client, which gets real requests from the host.

use super::questions::{AnswerKind, parse_answer};
use crate::invoke::{MAX_ROUND_BYTES, Questions, Unanswered};
use crate::jsonrpc;
use crate::mcp::Outbox;
use crate::mcp::connection::OpenQuestion;
use crate::mcp::request::Received;
use serde_json::json;
use serde_json::value::RawValue;
use toolcell_core::lane;

/// A question that the client has been sent. If the call stops waiting, the client is told to close its dialog.
struct SentQuestion<'a> {
    key: String,
    kind: AnswerKind,
    open: OpenQuestion<'a>,
    outbox: &'a Outbox,
}

pub(in crate::mcp) async fn ask_in_session(
    request: &Received,
    questions: Questions,
) -> Result<Vec<(String, Box<RawValue>)>, Unanswered> {
    let refused = |why: &str| Unanswered::Refused(why.to_owned());
    let exchange = &request.exchange;
    let (Some(session), Some(outbox)) = (&exchange.session, &exchange.outbox) else {
        return Err(refused("the client does not accept text/event-stream"));
    };
    let stream = exchange.streams.as_ref().map(|streams| streams.share(exchange.caller.id.as_ref()).charge(1));
    if let Some(None) = stream {
        return Err(refused("this caller's share of open streams (`max-streams`) is taken"));
    }
    let max_bytes = MAX_ROUND_BYTES / questions.len().max(1);
    let send = |(key, question)| {
        let (kind, params) = AnswerKind::split(question);
        let open = session.open_question(max_bytes);
        outbox.push(jsonrpc::request(&open.id, kind.method(), &params));
        SentQuestion { key, kind, open, outbox }
    };
    let sent: Vec<_> = questions.into_iter().map(send).collect();
    let answers = async {
        let mut answers = Vec::new();
        for mut question in sent {
            let answer = question.answer().await.map_err(Unanswered::Refused)?;
            answers.push((std::mem::take(&mut question.key), answer));
        }
        Ok(answers)
    };
    tokio::select! {
        biased;
        answers = answers => answers,
        () = exchange.abandoned(&request.services.supervisor) => Err(refused("the connection is closing")),
    }
}

impl SentQuestion<'_> {
    async fn answer(&mut self) -> Result<Box<RawValue>, String> {
        let answer = (&mut self.open.answer).await.map_err(|_| "the client has gone")?;
        let answer = answer.map_err(|error| format!("the client answered with an error: {error}"))?;
        lane::before_work_on(answer.len()).await;
        let checked = parse_answer(&answer).and_then(|answer| self.kind.check(&answer));
        checked.map_err(|why| format!("the client's answer is not valid: {why}"))
    }
}

impl Drop for SentQuestion<'_> {
    fn drop(&mut self) {
        if !self.open.is_answered() {
            self.outbox.push(jsonrpc::notification("notifications/cancelled", &json!({ "requestId": self.open.id })));
        }
    }
}
