//! The methods that enter a guest: each finds its target and reads its params.

use super::call::{self, Input};
use super::dispatch::{Handled, Request};
use super::{lower, mirror, params};
use crate::catalog::{Item, List};
use crate::guest::{Reference, text_of};
use crate::jsonrpc::Error;
use crate::{lane, text};
use serde::Deserialize;
use serde_json::value::RawValue;

pub(super) const MAX_URI: usize = 8 * 1024;

pub(super) async fn call_tool(request: &Request<'_>) -> Handled {
    let item = named(request, List::Tools, &params::text(request.params.name, "name")?).await?;
    let arguments = request.params.arguments(request.server.limits.max_depth.0)?;
    let mirrored = &item.component.tools[item.index].mirrored;
    if let Some(headers) = request.exchange.headers.as_ref().filter(|_| request.client.revision.is_stateless()) {
        lane::before_work_on(arguments.len() * mirrored.len()).await;
        mirror::check_arguments(headers, mirrored, &arguments)?;
    }
    call::run(request, &item, Input::Tool(&arguments)).await
}

pub(super) async fn get_prompt(request: &Request<'_>) -> Handled {
    let item = named(request, List::Prompts, &params::text(request.params.name, "name")?).await?;
    let arguments = params::texts(&request.params.arguments(request.server.limits.max_depth.0)?, "arguments")?;
    let declared = item.entry().get("arguments").and_then(|declared| declared.as_array()).into_iter().flatten();
    let mut required =
        declared.filter(|argument| argument["required"] == true).filter_map(|argument| argument["name"].as_str());
    if let Some(missing) = required.find(|name| arguments.iter().all(|(given, _)| given != name)) {
        return Err(Error::invalid_params(format!("the argument `{}` is required", text::name(missing))).into());
    }
    call::run(request, &item, Input::Prompt(&arguments)).await
}

pub(super) async fn read_resource(request: &Request<'_>) -> Handled {
    let uri = params::text(request.params.uri, "uri")?;
    if uri.len() > MAX_URI {
        return Err(Error::invalid_params(format!("`uri` is longer than {MAX_URI} bytes")).into());
    }
    // The URI is matched against every template, and a file that has not been read may claim it too.
    lane::step_aside().await;
    let catalog = &request.server.catalog;
    let mut snapshot = catalog.loaded().await;
    if !snapshot.settled && snapshot.resource(&uri).is_none() {
        snapshot = catalog.when(|snapshot| snapshot.settled).await;
    }
    let found = snapshot
        .resource(&uri)
        .filter(|(item, _)| request.may_use(item))
        .map(|(item, variables)| (item.clone(), variables));
    drop(snapshot);
    let (item, variables) = found.ok_or_else(|| lower::no_such_resource(&uri, request.client.revision))?;
    call::run(request, &item, Input::Resource(&uri, &variables)).await
}

pub(super) async fn complete(request: &Request<'_>) -> Handled {
    #[derive(Deserialize)]
    #[serde(tag = "type")]
    enum Target {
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
    let (item, reference): (_, fn(String) -> Reference) = match params::required(request.params.r#ref, "ref")? {
        Target::Prompt { name } => (named(request, List::Prompts, &name).await?, Reference::Prompt),
        Target::Resource { uri } => {
            let snapshot = request.server.catalog.loaded().await;
            let item = [List::Templates, List::Resources].into_iter().find_map(|list| snapshot.list(list).get(&uri));
            let missing = || Error::invalid_params(format!("there is no resource template `{}`", text::name(&uri)));
            (item.filter(|item| request.may_use(item)).cloned().ok_or_else(missing)?, Reference::Template)
        }
    };
    let (reference, typed) = (reference(text_of(item.entry(), "name").to_owned()), argument.value.unwrap_or_default());
    call::run(request, &item, Input::Completion(&reference, (&argument.name, &typed), &others)).await
}

/// What the caller may not use does not exist for it.
async fn named(request: &Request<'_>, list: List, name: &str) -> Result<Item, Error> {
    if let Some(item) = request.server.catalog.find(list, name).await.filter(|item| request.may_use(item)) {
        return Ok(item);
    }
    lane::step_aside().await;
    let snapshot = request.server.catalog.now();
    let visible = || snapshot.list(list).iter().filter(|(_, item)| request.may_use(item));
    let unprefixed = visible().find(|(_, item)| item.name() == name).map(|(key, _)| key.as_str());
    let meant = unprefixed.or_else(|| text::nearest(name, visible().map(|(key, _)| key.as_str())));
    let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
    let noun = if list == List::Tools { "tool" } else { "prompt" };
    Err(Error::invalid_params(format!("there is no {noun} `{}`{hint}", text::name(name))))
}

impl Request<'_> {
    fn may_use(&self, item: &Item) -> bool {
        self.exchange.caller.may_use(item.owner(), item.name())
    }
}
