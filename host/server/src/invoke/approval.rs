//! `confirm`: a person approves a call before any code of its guest runs.

use super::{Approval, Asked, Call, CallError, CallInfo, CallOutcome, Unanswered, Unapproved};
use crate::outcome::Question;
use regex::{Captures, Regex};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use toolcell_core::{Input, Size, json, lane, text};

const KEY: &str = "toolcell-approval";
/// A person approves all of the arguments or none, so longer ones are refused and not cut.
const MAX_SHOWN: Size = Size(256 << 10);
/// A member that is longer than this comes last, where it cannot push the others out of sight.
const LONG_MEMBER: usize = 200;

/// Gives nothing if the call may run now, and an outcome if its peer will come back with the answer.
pub(super) async fn obtain(call: &Call) -> Result<Option<CallOutcome>, CallError> {
    let cannot_ask = |why: String| CallError::Unapproved(Unapproved::CannotAsk(why));
    let mut approval = call.approval;
    if approval == Approval::Unasked {
        let arguments = if let Input::Tool(arguments) = &call.input { arguments.get() } else { "{}" };
        if arguments.len() > MAX_SHOWN.0 {
            return Err(cannot_ask(format!("its arguments are longer than {MAX_SHOWN}, which is too long to show")));
        }
        lane::before_work_on(arguments.len()).await;
        toolcell_core::refuse_repeated_key(arguments).map_err(CallError::BadArguments)?;
        let patience = call.info.item.component.policy.limits().input_timeout;
        let asking = call.peer.ask_for_approval(vec![(KEY.into(), form(&call.info, arguments))]);
        let too_late = |_| cannot_ask(format!("no answer came within {patience}, the limit that `input-timeout` sets"));
        approval = match tokio::time::timeout(patience.0, asking).await.map_err(too_late)? {
            Ok(Asked::Answered(answers)) => take_approval(&mut answers.into_iter().collect()),
            Ok(Asked::Deferred(questions)) => {
                let mut answers = call.answers.as_deref().cloned().unwrap_or_default();
                // An answer that came ahead of this question is no answer to it.
                answers.by_key.remove(KEY);
                return Ok(Some(CallOutcome::InputRequired { questions, answers, awaits_approval: true }));
            }
            Err(Unanswered::Unsupported(what, _)) => {
                return Err(cannot_ask(format!("the client does not support {what}")));
            }
            Err(Unanswered::Refused(why)) => return Err(cannot_ask(why)),
        };
    }
    if approval == Approval::Given { Ok(None) } else { Err(CallError::Unapproved(Unapproved::Declined)) }
}

/// Takes the answer to the host's question out of those that a guest is to see.
pub(crate) fn take_approval(answers: &mut BTreeMap<String, Box<RawValue>>) -> Approval {
    let Some(answer) = answers.remove(KEY) else { return Approval::Unasked };
    let answer: Value = serde_json::from_str(answer.get()).unwrap_or_default();
    // Some clients accept a form without showing it, and such an answer has no tick.
    let is_given = answer["action"] == "accept" && answer["content"]["approve"] == true;
    if is_given { Approval::Given } else { Approval::Declined }
}

/// A guest's own forms begin with its name in brackets, so none can pass for this one.
///
/// All that a guest or a model has chosen stands in lines with an indent of four spaces. A client that renders Markdown
/// shows those as they are, and no value can begin a line of its own.
fn form(info: &CallInfo, arguments: &str) -> Question {
    let mut facts = vec![format!("Component: {}", info.item.owner())];
    facts.push(format!("Tool: {}", text::line(&info.item.listed_name(), 400)));
    facts.extend(info.parent.as_ref().map(|parent| format!("Called by: {}", parent.scope.policy.name)));
    let member = |(name, value): (_, &str)| format!("  {}: {}", json!(name), plainly_spelt(value));
    let mut members: Vec<_> = json::members(arguments.trim()).map(member).collect();
    members.sort_by_key(|line| line.len().max(LONG_MEMBER));
    facts.push(if members.is_empty() { "Arguments: none" } else { "Arguments:" }.into());
    let lines: String =
        facts.iter().chain(&members).map(|line| format!("\n    {}", text::visible_json(line))).collect();
    Question::Form(json!({
        "message": format!("toolcell asks whether this call may run.\n{lines}"),
        "requestedSchema": {
            "type": "object",
            "properties": { "approve": { "type": "boolean", "title": "Run it, once" } },
            "required": ["approve"],
        },
    }))
}

/// The same JSON with no space between its tokens, and no escape that hides a letter. Numbers keep all their digits.
fn plainly_spelt(value: &str) -> Cow<'_, str> {
    static STRING_OR_SPACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[ \t\r\n]+"#).expect("the pattern is valid"));
    STRING_OR_SPACE.replace_all(value, |found: &Captures| match found[0].trim_ascii() {
        "" => String::new(),
        string => json::string(string).map_or_else(|_| string.into(), |text| json!(text).to_string()),
    })
}
