//! One request's way through a guest: a slot, a cell, perhaps more rounds, and the reply.

use super::dispatch::{Handled, Request};
use super::port::Port;
use super::questions::{self, Obstacle};
use super::record::{Ending, Record};
use super::reply::{self, MISSING_CAPABILITY, Refusal};
use super::rounds::{self, Memory, Unanswered};
use super::{Verdict, lower};
use crate::catalog::Item;
use crate::guest::{Block, Call, Complete, Failure, InputRequired, Outcome, Reference};
use crate::jsonrpc::{Error, code};
use crate::sandbox::{Busy, Fault, FaultKind, Usage};
use crate::{lane, text};
use serde_json::json;
use std::sync::Arc;

type Pairs<'a> = &'a [(String, String)];

#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    /// The arguments as JSON.
    Tool(&'a str),
    Prompt(Pairs<'a>),
    /// The URI and its template's variables.
    Resource(&'a str, Pairs<'a>),
    /// The argument's name and value, and the other arguments.
    Completion(&'a Reference, (&'a str, &'a str), Pairs<'a>),
}

/// Why a call has no result of the guest's.
enum Stop {
    Fault(Fault),
    Busy(Busy),
    BadArguments(String),
    Failed(Failure),
    /// The client lacks this, which these capabilities would declare.
    Unable(&'static str, serde_json::Value),
    /// The guest needs input that it cannot have.
    NoInput(String),
    Protocol(Error),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

enum Step {
    Done(Complete),
    /// For a stateless client to take the questions away.
    Suspended(Handled),
}

pub(super) async fn run(request: &Request<'_>, item: &Item, input: Input<'_>) -> Handled {
    let mut record = Record::begin(request, item).await?;
    if let Err((rate, wait)) = request.server.rate.admit(&request.exchange.caller.id) {
        record.ending = Ending::Throttled;
        let error =
            Error::new(code::TOO_MANY_REQUESTS, format!("more calls than {rate}, the limit that `caller-rate` sets"));
        let seconds = wait.as_secs() + 1;
        return Err(Refusal {
            error: error.with_data(json!({ "retryAfter": seconds })),
            verdict: Verdict::Throttled(seconds),
        });
    }
    let mut result = match play(request, item, input, &mut record.usage).await {
        Ok(Step::Done(result)) => {
            record.ending = if result.is_error() { Ending::Error } else { Ending::Ok };
            result
        }
        Ok(Step::Suspended(handled)) => {
            record.ending = Ending::InputRequired;
            return handled;
        }
        Err(stop) => explain(stop, request, input, &mut record).map_err(|mut error| {
            if let Some(denied) = record.denials(&error.message) {
                error.message = format!("{} ({denied})", error.message);
            }
            error
        })?,
    };
    if matches!(input, Input::Tool(_))
        && result.is_error()
        && let Some(denied) = record.denials(result.blocks().first().and_then(Block::text).unwrap_or_default())
    {
        result.push_text(denied);
    }
    if let Input::Resource(..) = input {
        // A retry's result depends on answers that no cache key has.
        if request.params.input_responses.or(request.params.request_state).is_some()
            || !result.members.contains_key("ttlMs")
        {
            result.members.insert("ttlMs".into(), 0.into());
        }
        result.members.insert("cacheScope".into(), "private".into());
    }
    lower::result(&mut result, request.client.revision);
    request.respond_with(&result.members, result.size, |out| reply::write_content(out, &result))
}

async fn play(request: &Request<'_>, item: &Item, input: Input<'_>, usage: &mut Usage) -> Result<Step, Stop> {
    let port = Port::new(request, &item.component, Memory::resume(request, item).map_err(Stop::Protocol)?);
    loop {
        match enter(request, item, input, &port, usage).await? {
            Outcome::Complete(result) => return check_ownership(request, item, input, result).map(Step::Done),
            Outcome::Failed(failure) => return Err(Stop::Failed(failure)),
            Outcome::InputRequired(round) => {
                if let Some(handled) = Box::pin(ask(request, item, round, &port, usage)).await? {
                    return Ok(Step::Suspended(handled));
                }
            }
        }
    }
}

async fn enter(
    request: &Request<'_>,
    item: &Item,
    input: Input<'_>,
    port: &Arc<Port>,
    usage: &mut Usage,
) -> Result<Outcome, Stop> {
    let (server, component) = (request.server, &item.component);
    let (builder, policy, caller) = (&server.catalog.builder, &component.policy, &request.exchange.caller.id);
    let program = builder.program(&component.build, policy.limits()).await.map_err(|error| {
        tracing::error!(component = %policy.name, "its code cannot be loaded: {error:#}");
        Fault::new(FaultKind::Host, "could not be loaded")
    })?;
    let _slot = server.admission.admit(policy, caller.clone()).await.map_err(Stop::Busy)?;
    request.until_client_reads().await;
    let call = Call { runtime: &builder.runtime, policy, caller: caller.clone(), port: Some(port.clone()), usage };
    Ok(match input {
        Input::Tool(json) => {
            // Only now, so that what waits in the queue is text and not its much larger decoded form.
            let tool = &component.tools[item.index];
            let arguments = tool.check(json, policy.limits()).await.map_err(Stop::BadArguments)?;
            program.call_tool(call, tool, arguments).await?
        }
        Input::Prompt(arguments) => Box::pin(program.get_prompt(call, item.name(), arguments)).await?,
        Input::Resource(uri, variables) => Box::pin(program.read_resource(call, item.name(), uri, variables)).await?,
        Input::Completion(target, argument, others) => {
            Box::pin(program.complete(call, target, argument, others)).await?
        }
    })
}

/// Gives the reply for a stateless client, or `None` once an older one has answered.
async fn ask(
    request: &Request<'_>,
    item: &Item,
    round: InputRequired,
    port: &Port,
    usage: &mut Usage,
) -> Result<Option<Handled>, Stop> {
    lane::step_aside().await;
    let policy = &item.component.policy;
    let questions =
        round.questions.into_iter().map(|(key, question)| questions::prepare(request, policy, key, question));
    let questions = questions.collect::<Result<Vec<_>, _>>().map_err(|obstacle| match obstacle {
        Obstacle::Unable(what, needs) => Stop::Unable(what, needs),
        Obstacle::Denied(denial) => {
            usage.denials.push(denial);
            Stop::NoInput("the operator does not allow it".into())
        }
    })?;
    port.memory.lock().next_round(round.state, &questions, policy.limits())?;
    if request.client.revision.is_stateless() {
        let memory = std::mem::take(&mut *port.memory.lock());
        return Ok(Some(memory.suspend(request, item, questions)));
    }
    let answers = rounds::ask(request, questions, policy.limits()).await.map_err(|unanswered| match unanswered {
        Unanswered::Refused(why) => Stop::NoInput(why),
        Unanswered::Fault(fault) => Stop::Fault(fault),
    })?;
    answers.into_iter().for_each(|(key, answer)| port.memory.lock().learn(key, &answer));
    Ok(None)
}

/// A client files what it reads under the URI given, so that must not be another component's.
fn check_ownership(request: &Request, item: &Item, input: Input, result: Complete) -> Result<Complete, Stop> {
    let Input::Resource(asked, _) = input else { return Ok(result) };
    let (snapshot, parts) = (request.server.catalog.now(), result.members["contents"].as_array());
    let parts = parts.filter(|parts| !parts.is_empty()).ok_or(Stop::Failed(Failure::NotFound))?;
    let mut others = parts.iter().filter_map(|part| part["uri"].as_str()).filter(|uri| *uri != asked);
    match others.find(|uri| snapshot.claimants(uri).any(|(other, _)| other.owner() != item.owner())) {
        Some(uri) => {
            Err(Fault::invalid_result(format_args!("`{}` is another component's URI", text::name(uri))).into())
        }
        None => Ok(result),
    }
}

/// What the client is told: an error, or for a tool perhaps a result with `isError`.
fn explain(stop: Stop, request: &Request, input: Input, record: &mut Record) -> Result<Complete, Error> {
    let revision = request.client.revision;
    record.ending = match &stop {
        Stop::Busy(_) => Ending::Busy,
        Stop::BadArguments(_) | Stop::Protocol(_) => Ending::Invalid,
        _ => Ending::Error,
    };
    let no_input = |why: String| {
        let message = format!("The call needs the client's input, but {why}.");
        if let Input::Tool(_) = input {
            Ok(Complete::text(message, true))
        } else {
            Err(Error::new(code::INTERNAL_ERROR, message))
        }
    };
    Err(match (stop, input) {
        (Stop::Fault(fault), _) => record.fault(fault),
        (Stop::Protocol(error), _) => error,
        (Stop::Busy(busy), _) => Error::new(code::UNAVAILABLE, busy.to_string()),
        (Stop::BadArguments(why), _) => return lower::bad_arguments(format!("invalid arguments: {why}"), revision),
        (Stop::NoInput(why), _) => return no_input(why),
        (Stop::Unable(what, _), _) if !revision.is_stateless() => {
            return no_input(format!("the client does not support {what}"));
        }
        (Stop::Unable(what, needs), _) => {
            Error::new(MISSING_CAPABILITY, format!("this call needs a client that supports {what}"))
                .with_data(json!({ "requiredCapabilities": needs }))
        }
        (Stop::Failed(Failure::NotFound), Input::Resource(uri, _)) => lower::no_such_resource(uri, revision),
        (Stop::Failed(Failure::NotFound), _) => Error::invalid_params("not found"),
        (
            Stop::Failed(Failure::InvalidParams(message) | Failure::Other { code: code::INVALID_PARAMS, message, .. }),
            _,
        ) => Error::invalid_params(message),
        // A guest cannot speak for the protocol or for the host.
        (
            Stop::Failed(
                Failure::Internal(message)
                | Failure::Other { code: -32768..=-32000 | code::TOO_MANY_REQUESTS | code::UNAVAILABLE, message, .. },
            ),
            _,
        ) => Error::new(code::INTERNAL_ERROR, message),
        (Stop::Failed(Failure::Other { code, message, data }), _) => Error { code, message, data: data.map(Box::new) },
    })
}
