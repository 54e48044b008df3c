//! From how a call ended to what the client is told.

use crate::catalog::Item;
use crate::invoke::{CallError, CallOutcome, Finished, Incident, Unanswered};
use crate::jsonrpc::{Error, Writer, code};
use crate::mcp::ReplyStatus;
use crate::mcp::request::{Handled, MISSING_CAPABILITY, Refusal, host_fault, write_content, write_members};
use crate::mcp::revisions::{Revision, lower};
use crate::mcp::rounds::Binding;
use crate::mcp::tasks::Ending;
use crate::outcome::{Complete, Failure};
use serde_json::json;
use toolcell_core::{Charge, List, Usage, text};

/// `uri` is that of the resource, if the request reads one.
pub(super) async fn reply(binding: &Binding<'_>, uri: Option<&str>, finished: Finished) -> Handled {
    let Binding { request, item } = binding;
    let revision = request.client.revision;
    if let Ok(CallOutcome::InputRequired { questions, answers, awaits_approval }) = finished.outcome {
        return Box::pin(binding.suspend(questions, answers, awaits_approval)).await;
    }
    let (mut result, memory) = complete(item, uri, revision, finished)?;
    if item.list == List::Tools && result.is_error() {
        request.span.fail(|| "tool_error".into());
    }
    if uri.is_some() {
        // A retry's result depends on answers that no cache key has.
        let is_retry = request.params.input_responses.or(request.params.request_state).is_some();
        if is_retry || !result.members.contains_key("ttlMs") {
            result.members.insert("ttlMs".into(), 0.into());
        }
        result.members.insert("cacheScope".into(), "private".into());
    }
    lower::result(&mut result, revision);
    let size = memory.as_ref().map_or(result.size, Charge::amount);
    let mut reply = request.respond_with(&result.members, size, |out| write_content(out, &result));
    reply.memory = memory;
    Ok(reply)
}

/// How the task of a call ends: with just what the call's own reply would have held.
pub(super) fn ending(item: &Item, revision: Revision, finished: Finished) -> Ending {
    let (mut result, _memory) = match complete(item, None, revision, finished) {
        Ok(completed) => completed,
        Err(refusal) => return Ending::failed(&refusal.error),
    };
    lower::result(&mut result, revision);
    Ending::Completed(Writer::raw_object(|out| {
        write_content(out, &result);
        write_members(out, &result.members, revision);
    }))
}

/// For a call that asks nothing more. It also gives what pays for a large result.
fn complete(
    item: &Item,
    uri: Option<&str>,
    revision: Revision,
    Finished { outcome, usage }: Finished,
) -> Result<(Complete, Option<Charge>), Refusal> {
    let (mut result, memory) = match outcome {
        Ok(CallOutcome::Complete { result, reply_memory }) => (result, reply_memory),
        Ok(CallOutcome::InputRequired { .. }) => return Err(host_fault("has lost a question").into()),
        Err(error) => {
            if let Some(refusal) = retryable_refusal(&error) {
                return Err(refusal);
            }
            let mention_denials = |mut error: Error| {
                error.message.extend(denials(&usage).map(|denied| format!(" ({denied})")));
                error
            };
            (explain(error, item, uri, revision).map_err(mention_denials)?, None)
        }
    };
    if let Some(denied) = denials(&usage).filter(|_| item.list == List::Tools && result.is_error()) {
        result.push_text(denied);
    }
    Ok((result, memory))
}

/// The refusals after which the client may try again.
pub(super) fn retryable_refusal(error: &CallError) -> Option<Refusal> {
    let unavailable = |why: String| Some(Error::new(code::UNAVAILABLE, why).into());
    match error {
        CallError::Throttled(rate, wait) => {
            let seconds = wait.as_secs() + 1;
            let why = format!("more calls than {rate}, the limit that `caller-rate` sets");
            let error = Error::new(code::TOO_MANY_REQUESTS, why).with_data(json!({ "retryAfter": seconds }));
            Some(Refusal { error, status: ReplyStatus::Throttled(seconds) })
        }
        CallError::LacksScope(scopes) => {
            let error = Error::invalid_request(format!("the token lacks a scope; log in again, and ask for: {scopes}"));
            Some(Refusal { error, status: ReplyStatus::LacksScope(scopes.clone()) })
        }
        CallError::Busy(busy) => unavailable(busy.to_string()),
        CallError::Unrecorded => unavailable("the server is stopping, as it cannot write its audit file".into()),
        _ => None,
    }
}

/// Gives an error, or for a tool perhaps a result with `isError`.
fn explain(error: CallError, item: &Item, uri: Option<&str>, revision: Revision) -> Result<Complete, Error> {
    let without_input = |why: String| {
        let message = format!("The call needs the client's input, but {why}.");
        match item.list {
            List::Tools => Ok(Complete::text(message, true)),
            _ => Err(Error::new(code::INTERNAL_ERROR, message)),
        }
    };
    match error {
        CallError::Fault(incident) => Err(fault_error(&incident, item)),
        CallError::BadArguments(why) => lower::bad_arguments(format!("invalid arguments: {why}"), revision),
        CallError::Unapproved(why) => Ok(Complete::text(format!("`{}` {why}.", text::name(&item.listed_name())), true)),
        CallError::Unanswered(Unanswered::Refused(why)) => without_input(why),
        CallError::Unanswered(Unanswered::Unsupported(what, _)) if !revision.is_stateless() => {
            without_input(format!("the client does not support {what}"))
        }
        CallError::Unanswered(Unanswered::Unsupported(what, needs)) => {
            let error = Error::new(MISSING_CAPABILITY, format!("this call needs a client that supports {what}"));
            Err(error.with_data(json!({ "requiredCapabilities": needs })))
        }
        CallError::Failed(Failure::InvalidParams(message)) => Err(Error::invalid_params(message)),
        CallError::Failed(Failure::Internal(message)) => Err(Error::new(code::INTERNAL_ERROR, message)),
        CallError::Failed(Failure::Other { code, message, data }) => Err(match code {
            code::INVALID_PARAMS => Error::invalid_params(message),
            // A guest cannot speak for the protocol or for the host.
            -32768..=-32000 | code::TOO_MANY_REQUESTS | code::UNAVAILABLE => Error::new(code::INTERNAL_ERROR, message),
            _ => Error { code, message, data: data.map(Box::new) },
        }),
        _ => Err(uri.map_or_else(|| Error::invalid_params("not found"), |uri| lower::no_such_resource(uri, revision))),
    }
}

fn fault_error(incident: &Incident, item: &Item) -> Error {
    let component = item.owner().as_str();
    let tool = text::name(item.name());
    let data =
        json!({ "kind": incident.kind().as_str(), "component": component, "tool": tool, "incident": incident.id });
    Error::new(code::INTERNAL_ERROR, format!("{component}/{tool} {}", incident.fault.message)).with_data(data)
}

/// What the call was denied, in words for the client.
fn denials(usage: &Usage) -> Option<String> {
    let requests: Vec<_> = usage.denials.iter().map(|denial| denial.request.as_str()).collect();
    (!requests.is_empty())
        .then(|| format!("toolcell denied {}; only the operator can grant that", requests.join(", and ")))
}
