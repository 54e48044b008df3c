//! How each of hyper-mcp's interfaces spells MCP's requests and results.

use crate::kinds::server::message::Message;
use serde_json::{Value, json};
use wasmtime::Module;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// It has `describe` and `call`, and only tools.
    First,
    /// It has `list_tools`, `call_tool` and their kin.
    Second,
}

/// Each is a method of MCP, with its function in the first interface and in the second.
const FUNCTIONS: [(&str, Option<&str>, &str); 8] = [
    ("tools/list", Some("describe"), "list_tools"),
    ("tools/call", Some("call"), "call_tool"),
    ("prompts/list", None, "list_prompts"),
    ("prompts/get", None, "get_prompt"),
    ("resources/list", None, "list_resources"),
    ("resources/templates/list", None, "list_resource_templates"),
    ("resources/read", None, "read_resource"),
    ("completion/complete", None, "complete"),
];

impl Dialect {
    pub(super) fn of(module: &Module) -> Option<Self> {
        let has = |name| module.get_export(name).is_some();
        if has("describe") && has("call") {
            return Some(Self::First);
        }
        FUNCTIONS.iter().any(|(method, _, name)| method.ends_with("/list") && has(name)).then_some(Self::Second)
    }

    pub(super) fn function_for(self, method: &str) -> Option<&'static str> {
        let (_, first, second) = FUNCTIONS.into_iter().find(|(known, ..)| *known == method)?;
        if self == Self::First { first } else { Some(second) }
    }

    pub(super) fn input(self, mut message: Message) -> String {
        // This interface names the type of a reference without MCP's prefix.
        if let Some(Value::String(ty)) = message.params.get_mut("ref").and_then(|reference| reference.get_mut("type")) {
            *ty = ty.trim_start_matches("ref/").into();
        }
        let params = message.params_to_json();
        match (self, message.method) {
            (Self::First, "tools/list") => String::new(),
            (Self::First, method) => format!(r#"{{"method":"{method}","params":{params}}}"#),
            (Self::Second, _) => {
                format!(r#"{{"context":{{"id":1,"_meta":{{"progressToken":"1"}}}},"request":{params}}}"#)
            }
        }
    }
}

/// Makes a result of the first interface into MCP's. It has no nulls any more.
pub fn mend_first(result: &mut Value) {
    // The oldest plug-ins describe one tool, by itself.
    if result.get("inputSchema").is_some() {
        *result = json!({ "tools": [result.take()] });
    }
    let blocks = result.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten();
    for (place, block) in blocks.filter_map(Value::as_object_mut).enumerate() {
        // Its blocks all have the same members, whatever their type.
        match block.get("type").and_then(Value::as_str) {
            Some("text") => drop(block.entry("text").or_insert("".into())),
            Some("resource") if !block.contains_key("resource") => {
                let mut resource = json!({ "uri": format!("extism:part/{place}") });
                for (from, to) in [("text", "text"), ("data", "blob"), ("mimeType", "mimeType")] {
                    block.remove(from).into_iter().for_each(|value| resource[to] = value);
                }
                block.insert("resource".into(), resource);
            }
            _ => {}
        }
    }
}
