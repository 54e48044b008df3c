//! Asks a guest what it offers.

use super::Guest;
use super::bindings::{prompts, resources, tools};
use crate::instance::{ActiveCell, GuestCall, Store};
use serde_json::Value;
use toolcell_core::{Entry, Fault, List, Offered, json};
use wasmtime::component::{ComponentExportIndex, Instance, Lift};

/// The entries pass through the cache, the lock file and a reply, each of which adds levels.
const MAX_DEPTH: usize = 100;

pub(in crate::kinds) async fn describe(guest: &Guest, call: &GuestCall<'_>) -> Result<Offered, Fault> {
    let mut active = ActiveCell::open(&guest.linked, call)?;
    let work = async {
        let (store, instance) = active.instantiate().await?;
        let tools: Vec<tools::Tool> = list(store, instance, guest.list_tools).await?;
        let prompts: Vec<prompts::Prompt> = list(store, instance, guest.list_prompts).await?;
        let resources: Vec<resources::ResourceInfo> = list(store, instance, guest.list_resources).await?;
        let about = match guest.describe {
            Some(export) => {
                instance.get_typed_func::<(), (String,)>(&mut *store, export)?.call_async(store, ()).await?.0
            }
            None => "{}".into(),
        };
        Ok((tools, prompts, resources, about))
    };
    let listed = work.await;
    let (tools, prompts, resources, about) = active.finish(listed)?;

    let mut offered = Offered { about: Some(about), ..Offered::default() };
    for tool in tools {
        offered.add(List::Tools, &tool.name, tool_entry(&tool));
    }
    for prompt in prompts {
        offered.add(List::Prompts, &prompt.name, prompt_entry(&prompt));
    }
    for resource in resources {
        let (list, key) =
            if resource.uri.contains('{') { (List::Templates, "uriTemplate") } else { (List::Resources, "uri") };
        let members = [(key, Some(resource.uri.into())), ("mimeType", resource.mime_type.map(Into::into))];
        offered.add(list, &resource.name, entry(&resource.name, &resource.description, &resource.extra, members));
    }
    Ok(offered)
}

async fn list<T: Lift + Send + Sync + 'static>(
    store: &mut Store,
    instance: Instance,
    export: Option<ComponentExportIndex>,
) -> wasmtime::Result<Vec<T>> {
    let Some(export) = export else { return Ok(Vec::new()) };
    Ok(instance.get_typed_func::<(), (Vec<T>,)>(&mut *store, export)?.call_async(store, ()).await?.0)
}

fn tool_entry(tool: &tools::Tool) -> Result<Entry, String> {
    let output = tool.output_schema.as_deref().map(|schema| parse("output-schema", schema)).transpose()?;
    let schemas = [
        ("inputSchema", Some(parse("input-schema", &tool.input_schema)?.into())),
        ("outputSchema", output.map(Into::into)),
    ];
    entry(&tool.name, &tool.description, &tool.extra, schemas)
}

fn prompt_entry(prompt: &prompts::Prompt) -> Result<Entry, String> {
    let argument = |one: &prompts::PromptArgument| {
        entry(&one.name, &one.description, &one.extra, [("required", Some(one.required.into()))])
    };
    let arguments = prompt.arguments.iter().map(argument).collect::<Result<Value, _>>()?;
    entry(&prompt.name, &prompt.description, &prompt.extra, [("arguments", Some(arguments))])
}

/// What is typed wins over what `extra` says.
fn entry<const N: usize>(
    name: &str,
    description: &Option<String>,
    extra: &Option<String>,
    members: [(&str, Option<Value>); N],
) -> Result<Entry, String> {
    let typed = [("name", Some(name.into())), ("description", description.as_deref().map(Into::into))]
        .into_iter()
        .chain(members);
    let mut entry: Entry = typed.filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
    for (key, value) in extra.as_deref().map(|extra| parse("extra", extra)).transpose()?.into_iter().flatten() {
        entry.entry(key).or_insert(value);
    }
    Ok(entry)
}

fn parse(field: &str, json: &str) -> Result<Entry, String> {
    if json::Extent::of(json.as_bytes()).depth > MAX_DEPTH {
        return Err(format!("its {field} is nested deeper than {MAX_DEPTH} levels"));
    }
    json::parse(json).map_err(|error| format!("its {field} is not a JSON object: {}", json::reason(&error)))
}
