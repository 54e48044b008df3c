//! The methods that enter a guest. Each finds its item, reads its params, and hands a call to `invoke`.

use super::peer::ClientPeer;
use super::{results, search, tasks};
use crate::apps;
use crate::catalog::Item;
use crate::config::TaskMode;
use crate::invoke::{Call, CallError, CallInfo, Finished};
use crate::jsonrpc::Error;
use crate::mcp::request::params::{self, MAX_URI, Params};
use crate::mcp::request::{Handled, Refusal, Reply, Request, header_check};
use crate::mcp::revisions::lower;
use crate::mcp::rounds::Binding;
use crate::mcp::tasks::Promotion;
use futures_util::FutureExt;
use opentelemetry::KeyValue;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use std::ops::ControlFlow;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;
use toolcell_core::{Input, List, lane, text};

/// What the client asked for, in its own words.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    Tool(&'a str),
    Prompt(&'a str),
    Resource(&'a str),
    Template(&'a str),
}

pub(in crate::mcp) async fn call_tool(request: &Request<'_>) -> Handled {
    let name = params::text(request.params.name, "name")?;
    match &*name {
        search::SEARCH if request.services.searches => Box::pin(search::search(request)).await,
        search::CALL if request.services.searches => Box::pin(call_indirectly(request)).await,
        name => call_named(request, name, &request.params, false).await,
    }
}

/// `toolcell_call` has the same `name` and `arguments` as `tools/call` itself.
async fn call_indirectly(request: &Request<'_>) -> Handled {
    let arguments = request.params.arguments(request.services.limits.max_depth.0)?;
    let (inner, _) = Params::parse(arguments.trim())?;
    call_named(request, &params::text(inner.name, "arguments.name")?, &inner, true).await
}

async fn call_named(request: &Request<'_>, name: &str, params: &Params<'_>, is_indirect: bool) -> Handled {
    let wanted = Wanted::Tool(name);
    let catalog = &request.services.catalog;
    let mut finding = pin!(catalog.find(List::Tools, name, &request.exchange.caller));
    let item = match finding.as_mut().now_or_never() {
        Some(item) => item,
        None => Box::pin(wait_for_load(request, name, finding)).await,
    };
    request
        .arrival
        .lock()
        .take_if(|_| item.as_ref().is_none_or(|it| it.component.keep().is_none() && !it.component.is_kept_as_server()));
    // It is the model that calls indirectly, and the client cannot see what it names there.
    let Some(item) = item.filter(|item| !is_indirect || apps::is_for_model(item.entry())) else {
        return Err(Box::pin(count_miss(request, wanted)).await);
    };
    let mirrored = &item.component.tools[item.index].mirrored;
    let headers = request.exchange.headers.as_ref().filter(|_| request.client.revision.is_stateless());
    lane::before_work_on(request.message.params().len() * mirrored.len()).await;
    let input = params.arguments(request.services.limits.max_depth.0).and_then(|arguments| {
        if !request.client.abilities.tasks && item.task_mode() == TaskMode::Required {
            return Err(tasks::needs_extension());
        }
        if let Some(headers) = headers {
            // A client sends the headers of the tool that it calls, and knows nothing of those of one that is named.
            let expected = mirrored.iter().filter(|argument| !is_indirect || headers.contains_key(&argument.header));
            header_check::check_arguments(headers, expected, &arguments)?;
        }
        Ok(Input::Tool(request.message.share(&arguments)))
    });
    invoke(request, "tools/call", wanted, item, input).await
}

/// A load from the cache is short, and the calls keep their order through it. They must not all wait for a compiler.
async fn wait_for_load(
    request: &Request<'_>,
    name: &str,
    mut finding: Pin<&mut impl Future<Output = Option<Item>>>,
) -> Option<Item> {
    const SHORT_LOAD: Duration = Duration::from_secs(1);
    if let Ok(item) = tokio::time::timeout(SHORT_LOAD, &mut finding).await {
        return item;
    }
    request.arrival.lock().take_if(|_| !request.services.catalog.config_has(|config| config.may_keep_for(name)));
    finding.await
}

pub(in crate::mcp) async fn get_prompt(request: &Request<'_>) -> Handled {
    let name = params::text(request.params.name, "name")?;
    let wanted = Wanted::Prompt(&name);
    let Some(item) = request.services.catalog.find(List::Prompts, &name, &request.exchange.caller).await else {
        return Err(count_miss(request, wanted).await);
    };
    let input = prompt_arguments(request, &item);
    invoke(request, "prompts/get", wanted, item, input).await
}

fn prompt_arguments(request: &Request, item: &Item) -> Result<Input, Error> {
    let arguments = params::texts(&request.params.arguments(request.services.limits.max_depth.0)?, "arguments")?;
    let declared = item.entry().get("arguments").and_then(|declared| declared.as_array()).into_iter().flatten();
    let mut required = declared.filter(|it| it["required"] == true).filter_map(|it| it["name"].as_str());
    match required.find(|name| arguments.iter().all(|(given, _)| given != name)) {
        Some(missing) => Err(Error::invalid_params(format!("the argument `{}` is required", text::name(missing)))),
        None => Ok(Input::Prompt(arguments)),
    }
}

pub(in crate::mcp) async fn read_resource(request: &Request<'_>) -> Handled {
    let uri = params::text(request.params.uri, "uri")?;
    if uri.len() > MAX_URI {
        return Err(Error::invalid_params(format!("`uri` is longer than {MAX_URI} bytes")).into());
    }
    // The URI may have to be matched against many templates, and a file that has not been read may claim it too.
    lane::step_aside().await;
    let catalog = &request.services.catalog;
    let mut snapshot = catalog.loaded(&request.exchange.caller).await;
    if !snapshot.settled && snapshot.resource(&uri).is_none() {
        snapshot = catalog.views.of(&request.exchange.caller, catalog.when(|snapshot| snapshot.settled).await);
    }
    let found = snapshot.resource(&uri).map(|(item, variables)| (item.clone(), variables));
    drop(snapshot);
    let wanted = Wanted::Resource(&uri);
    let Some((item, variables)) = found else { return Err(count_miss(request, wanted).await) };
    invoke(request, "resources/read", wanted, item, Ok(Input::Resource { uri: uri.to_string(), variables })).await
}

pub(in crate::mcp) async fn complete(request: &Request<'_>) -> Handled {
    #[derive(Deserialize)]
    #[serde(tag = "type")]
    enum Ref {
        #[serde(rename = "ref/prompt")]
        Prompt { name: String },
        #[serde(rename = "ref/resource")]
        Resource { uri: String },
    }
    #[derive(Deserialize)]
    struct Argument {
        name: String,
        value: Option<String>,
    }
    #[derive(Deserialize)]
    struct Context {
        arguments: Option<Box<RawValue>>,
    }

    let argument: Argument = params::required(request.params.argument, "argument")?;
    let others = params::optional::<Context>(request.params.context, "context")?.and_then(|context| context.arguments);
    let others = others.map(|json| params::texts(json.get(), "context.arguments")).transpose()?.unwrap_or_default();
    let catalog = &request.services.catalog;
    let reference: Ref = params::required(request.params.r#ref, "ref")?;
    let (wanted, item) = match &reference {
        Ref::Prompt { name } => {
            (Wanted::Prompt(name), catalog.find(List::Prompts, name, &request.exchange.caller).await)
        }
        Ref::Resource { uri } => {
            let snapshot = catalog.loaded(&request.exchange.caller).await;
            let item = [List::Templates, List::Resources].into_iter().find_map(|list| snapshot.list(list).get(uri));
            (Wanted::Template(uri), item.cloned())
        }
    };
    let Some(item) = item else { return Err(count_miss(request, wanted).await) };
    let uri = if let Ref::Resource { uri } = &reference { Some(uri.clone()) } else { None };
    let input = Input::Completion { uri, argument: argument.name, typed: argument.value.unwrap_or_default(), others };
    invoke(request, "completion/complete", wanted, item, Ok(input)).await
}

/// `input` is an error if the params do not suit the item.
async fn invoke(
    request: &Request<'_>,
    method: &'static str,
    wanted: Wanted<'_>,
    item: Item,
    input: Result<Input, Error>,
) -> Handled {
    let invoker = &request.services.invoker;
    let binding = Binding { request, item: &item };
    name_span(request, method, wanted);
    let info = CallInfo {
        item: item.clone(),
        caller: request.exchange.caller.clone(),
        method,
        arguments: match &input {
            Ok(Input::Tool(arguments)) if request.params.arguments.is_some() => Some(arguments.clone()),
            _ => request.params.arguments.or(request.params.uri).map(|json| request.message.share(json)),
        },
        traceparent: request.traceparent().map(String::from),
        span: request.span.handle(),
        parent: None,
    };
    let (input, (answers, approval)) = match (input, binding.resume().await) {
        (Ok(input), Ok(resumed)) => (input, resumed),
        (Err(flaw), _) | (_, Err(flaw)) => {
            return Err(match Box::pin(invoker.reject(info)).await {
                Ok(()) => flaw.into(),
                Err(refusal) => Box::pin(refuse(request, wanted, refusal)).await,
            });
        }
    };
    let promotion = promotion_for(request, &item, answers.is_some());
    let (arrival, peer) = (request.arrival.lock().take(), ClientPeer::new(request, &item.component, promotion.clone()));
    let call = Call { info, input, answers: answers.map(Arc::new), approval, arrival, peer };
    let finished = match promotion {
        None => invoker.invoke(call).await,
        Some(promotion) => match Box::pin(invoke_until_task(request, call, &promotion)).await {
            ControlFlow::Continue(finished) => finished,
            ControlFlow::Break(task) => return Ok(task),
        },
    };
    if let Err(CallError::Forbidden) = finished.outcome {
        return Err(Box::pin(refuse(request, wanted, CallError::Forbidden)).await);
    }
    let uri = if let Wanted::Resource(uri) = wanted { Some(uri) } else { None };
    results::reply(&binding, uri, finished).await
}

fn promotion_for(request: &Request, item: &Item, has_answers: bool) -> Option<Arc<Promotion>> {
    let may_become_task = request.client.abilities.tasks && item.list == List::Tools;
    Some(Promotion::new(match may_become_task.then(|| item.task_mode())? {
        TaskMode::WhenSlow => false,
        TaskMode::AtOnce | TaskMode::Required => true,
        TaskMode::AfterInput => has_answers,
        TaskMode::Never => return None,
    }))
}

/// Breaks with the reply that hands out a task, unless the call finishes first.
async fn invoke_until_task(request: &Request<'_>, call: Call, promotion: &Promotion) -> ControlFlow<Reply, Finished> {
    let (invoker, item, revision) = (request.services.invoker.clone(), call.info.item.clone(), request.client.revision);
    let mut running = async move { invoker.invoke(call).await }.boxed();
    let task = tokio::select! {
        biased;
        finished = &mut running => return ControlFlow::Continue(finished),
        Some(task) = promotion.run(request, &item) => task,
    };
    ControlFlow::Break(
        task.start(request, running.map(move |finished| results::ending(&item, revision, finished)).boxed()),
    )
}

/// Only a name that exists gets here, so clients cannot fill a collector with names of their own making.
fn name_span(request: &Request, method: &str, wanted: Wanted) {
    match wanted {
        Wanted::Tool(name) => request.span.name_tool(name),
        Wanted::Prompt(name) => {
            request.span.rename(|| format!("{method} {name}"));
            request.span.set(|| [KeyValue::new("gen_ai.prompt.name", name.to_owned())]);
        }
        // A template's variables are arguments, so the URI stays out.
        _ => {}
    }
}

async fn count_miss(request: &Request<'_>, wanted: Wanted<'_>) -> Refusal {
    let counted = request.services.invoker.charge_rate(&request.exchange.caller);
    refuse(request, wanted, counted.err().unwrap_or(CallError::Forbidden)).await
}

/// What the caller may not use does not exist for it.
async fn refuse(request: &Request<'_>, wanted: Wanted<'_>, refusal: CallError) -> Refusal {
    if let Some(refusal) = results::retryable_refusal(&refusal) {
        return refusal;
    }
    lane::step_aside().await;
    Refusal::from(match wanted {
        Wanted::Tool(name) => no_such_name(request, List::Tools, "tool", name),
        Wanted::Prompt(name) => no_such_name(request, List::Prompts, "prompt", name),
        Wanted::Resource(uri) => lower::no_such_resource(uri, request.client.revision),
        Wanted::Template(uri) => Error::invalid_params(format!("there is no resource template `{}`", text::name(uri))),
    })
}

fn no_such_name(request: &Request, list: List, noun: &str, name: &str) -> Error {
    let snapshot = request.services.catalog.now_for(&request.exchange.caller);
    let caller = &request.exchange.caller;
    if let Some(why) = snapshot.why_set_aside(name, |owner, tool| caller.may_use(owner, tool)) {
        return Error::invalid_params(why).with_data(json!({ "kind": "set_aside" }));
    }
    let is_visible = |item: &Item| caller.may_see(item.owner(), item.name()) && apps::is_for_model(item.entry());
    let visible = || snapshot.list(list).iter().filter(|(_, item)| is_visible(item));
    let unprefixed = visible().find(|(_, item)| item.name() == name).map(|(key, _)| key.as_str());
    let near = text::nearest_first(name, visible().map(|(key, _)| key.as_str())).filter(|key| Some(*key) != unprefixed);
    // A model that has no list to look at needs more than one guess.
    let meant: Vec<_> =
        unprefixed.into_iter().chain(near).take(if request.services.searches { 3 } else { 1 }).collect();
    let hint = if meant.is_empty() { String::new() } else { format!("; did you mean `{}`?", meant.join("` or `")) };
    Error::invalid_params(format!("there is no {noun} `{}`{hint}", text::name(name)))
}
