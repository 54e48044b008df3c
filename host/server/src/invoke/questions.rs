//! One input round: the grants that its questions need, and the limits on it.

use super::{Asked, CallError, Peer, Unanswered};
use crate::config::{QuestionGrants, Settings};
use crate::outcome::{InputRequired, Question};
use serde_json::Value;
use toolcell_core::{Answers, CallScope, Denial, Fault, FaultKind, Lacking, Origin, Remedy, lane, text};

/// The most that a guest's state may hold, and also the client's answers in one round.
pub(crate) const MAX_ROUND_BYTES: usize = 4 << 20;

/// Whether the operator allows a kind of question, by the name that `can-ask` has for it.
pub(crate) fn may_ask(kind: &str, granted: &QuestionGrants) -> bool {
    match kind {
        "form" => granted.forms,
        "url" => !granted.urls.is_empty(),
        "sampling" | "sampling-tools" => granted.sampling,
        "roots" => granted.roots,
        _ => false,
    }
}

/// Begins the next round in `answers`, and puts its questions to the peer.
pub(super) async fn ask(
    round: InputRequired,
    answers: &mut Answers,
    peer: &dyn Peer,
    settings: &Settings,
    scope: &CallScope,
) -> Result<Asked, CallError> {
    lane::step_aside().await;
    let InputRequired { mut questions, state, memory: _memory } = round;
    let limits = scope.limits();
    for (key, question) in &mut questions {
        permit(question, &settings.questions).map_err(|denial| {
            scope.usage.deny(denial.request, denial.remedy);
            CallError::Unanswered(Unanswered::Refused("the operator does not allow it".into()))
        })?;
        if let Question::Form(params) | Question::Visit(params) = question {
            // The user sees one server, and must know which stranger is asking.
            let message = text::block(params["message"].as_str().unwrap_or_default());
            params["message"] = format!("[{}] {message}", scope.policy.name).into();
        }
        answers.by_key.remove(key);
    }
    answers.rounds += 1;
    if answers.rounds > limits.max_rounds.0 {
        let did = "asked for input more often than";
        return Err(Fault::limit(FaultKind::Resource, did, limits.max_rounds, "max-rounds").into());
    }
    if state.as_ref().is_some_and(|state| state.len() > MAX_ROUND_BYTES) {
        return Err(Fault::invalid_result(format_args!("its state is longer than {MAX_ROUND_BYTES} bytes")).into());
    }
    answers.state = state;
    let asked = tokio::time::timeout(limits.input_timeout.0, peer.ask(questions)).await.map_err(|_| {
        Fault::limit(FaultKind::Timeout, "waited for an answer longer than", limits.input_timeout, "input-timeout")
    })?;
    asked.map_err(CallError::Unanswered)
}

fn permit(question: &mut Question, granted: &QuestionGrants) -> Result<(), Denial> {
    let deny = |request: &str, remedy| Err(Denial { request: request.into(), remedy });
    match question {
        Question::Form(_) if !granted.forms => deny("asking the user a question", Remedy::grant("elicitation = true")),
        Question::Sampling(_) if !granted.sampling => {
            deny("using the client's model", Remedy::offer(Lacking::Sampling))
        }
        Question::Roots if !granted.roots => deny("seeing the client's roots", Remedy::offer(Lacking::Roots)),
        Question::Sampling(params) => {
            // This member would have the client add other components' and servers' context to the prompt.
            params.as_object_mut().map(|params| params.shift_remove("includeContext"));
            Ok(())
        }
        Question::Visit(params) => permit_url(&mut params["url"], &granted.urls),
        Question::Form(_) | Question::Roots => Ok(()),
    }
}

fn permit_url(text: &mut Value, granted: &[Origin]) -> Result<(), Denial> {
    let url = text.as_str().and_then(|url| url::Url::parse(url).ok());
    let Some((origin, url)) = url.and_then(|url| Some((Origin::of(&url)?, url))) else {
        let request = "sending the user to a URL that is not plain http or https".into();
        return Err(Denial { request, remedy: Remedy::never("no grant allows that") });
    };
    if !granted.iter().any(|allowed| allowed.covers(&origin)) {
        let origin = text::line(&origin.to_string(), 300);
        let remedy = Remedy::offer(Lacking::OpenUrl(origin.clone()));
        return Err(Denial { request: format!("sending the user to {origin}"), remedy });
    }
    // The client gets the URL as it was checked, so that its parser cannot read another host out of it.
    *text = String::from(url).into();
    Ok(())
}
