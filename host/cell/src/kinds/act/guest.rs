//! Asks a tool provider for its tools, and calls one.

use super::types::{Error, ListToolsResponse, Metadata, ToolDefinition, ToolEvent, ToolResult};
use super::{cbor, result};
use crate::instance::{ActiveCell, Collector, GuestCall, Linked, export};
use serde_json::Value;
use std::sync::Arc;
use toolcell_core::{
    Entry, Fault, GuestError, List, Offered, Returned, json, lane, object, parse_arguments, text, text_of,
};
use wasmtime::component::{Component, ComponentExportIndex};

const INTERFACES: [&str; 2] = ["act:tools/tool-provider@0.2.0", "act:tools/tool-provider@0.1.0"];
const HINTS: [(&str, &str); 3] =
    [("std:read-only", "readOnlyHint"), ("std:idempotent", "idempotentHint"), ("std:destructive", "destructiveHint")];

pub(crate) struct Guest {
    linked: Arc<Linked>,
    list_tools: ComponentExportIndex,
    call_tool: ComponentExportIndex,
    tools: Vec<Entry>,
}

impl Guest {
    pub(in crate::kinds) fn of(component: &Component, linked: &Arc<Linked>, tools: &[Entry]) -> Option<Self> {
        let find = |function| INTERFACES.into_iter().find_map(|interface| export(component, Some(interface), function));
        Some(Self {
            linked: linked.clone(),
            list_tools: find("list-tools")?,
            call_tool: find("call-tool")?,
            tools: tools.to_vec(),
        })
    }

    pub(in crate::kinds) async fn describe(&self, call: &GuestCall<'_>) -> Result<Offered, Fault> {
        let mut active = ActiveCell::open(&self.linked, call)?;
        let list = async {
            let (store, instance) = active.instantiate().await?;
            let list =
                instance.get_typed_func::<_, (Result<ListToolsResponse, Error>,)>(&mut *store, self.list_tools)?;
            list.call_async(store, (Metadata::new(),)).await
        };
        let (listed, mut offered) = (list.await, Offered::default());
        match active.finish(listed)?.0 {
            Ok(response) => response.tools.iter().for_each(|tool| offered.add(List::Tools, &tool.name, entry_of(tool))),
            Err(error) => {
                offered.failure = Some(format!("`list-tools` says: {}", text::line(error.message.text(), 300)))
            }
        }
        Ok(offered)
    }

    pub(in crate::kinds) async fn call_tool(
        &self,
        call: &GuestCall<'_>,
        name: &str,
        json: &str,
    ) -> Result<Returned, GuestError> {
        let (arguments, _memory) = parse_arguments(call.scope, json).await?;
        let tool = self.tools.iter().find(|tool| text_of(tool, "name") == name);
        let schema = tool.and_then(|tool| tool.get("inputSchema")).unwrap_or(&Value::Null);
        let (mut active, collector) = (ActiveCell::open(&self.linked, call)?, Collector::new(call.scope));
        let run = async {
            let (store, instance) = active.instantiate().await?;
            let tool = instance.get_typed_func::<_, (ToolResult,)>(&mut *store, self.call_tool)?;
            match tool
                .call_async(&mut *store, (name.to_owned(), cbor::from_json(&arguments, schema), Metadata::new()))
                .await?
                .0
            {
                ToolResult::Immediate(events) => Ok(events),
                ToolResult::Streaming(stream) => {
                    let events = collector.stream(store, stream, ToolEvent::heap_size)?;
                    Ok(store.run_concurrent(async |_| events.await).await??)
                }
            }
        };
        let events = run.await;
        let events: Vec<ToolEvent> = active.finish(events)?;
        lane::before_work_on(events.iter().map(ToolEvent::heap_size).sum()).await;
        Ok(Returned::Tool(result::of(events, call.scope)?))
    }
}

fn entry_of(tool: &ToolDefinition) -> Result<Entry, String> {
    let schema = json::parse(&tool.parameters_schema).map_err(|error| format!("its schema is no JSON: {error}"))?;
    let mut entry = object([
        ("name", tool.name.as_str().into()),
        ("description", tool.description.text().into()),
        ("inputSchema", schema),
    ]);
    let hint = |(key, value): &(String, Vec<u8>)| {
        let (_, name) = HINTS.into_iter().find(|(of_act, _)| of_act == key)?;
        Some((name, cbor4ii::serde::from_slice::<bool>(value).ok()?))
    };
    let hints: Vec<_> = tool.metadata.iter().filter_map(hint).collect();
    entry.extend((!hints.is_empty()).then(|| ("annotations".to_owned(), Value::from_iter(hints))));
    Ok(entry)
}
