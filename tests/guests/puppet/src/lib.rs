//! A guest on the raw contract, that lists and returns whatever a test tells it to.

#![expect(unsafe_code, reason = "it breaks the rules on purpose")]

wit_bindgen::generate!({ path: "../../../wit", world: "server" });

use exports::toolcell::mcp::{completion, prompts, resources, tools};
use serde_json::Value;
use std::hint::black_box;
use std::time::Duration;
use toolcell::mcp::{call, changes, types};

const ROOM: usize = 16 * 1024;

/// A test overwrites these bytes of the built file with JSON.
static SCRIPT: [u8; ROOM] = [b'~'; ROOM];

fn script() -> Value {
    serde_json::from_slice(black_box(&SCRIPT)).unwrap_or_default()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or_else(|| (!value.is_null()).then(|| value.to_string()))
}

fn each<T>(list: &Value, convert: impl Fn(&Value) -> T) -> Vec<T> {
    list.as_array().into_iter().flatten().map(convert).collect()
}

struct Puppet;

impl tools::Guest for Puppet {
    fn list_tools() -> Vec<tools::Tool> {
        let script = script();
        match script["while_listing"].as_str() {
            Some("trap") => std::process::abort(),
            Some("exit") => std::process::exit(0),
            Some("sleep") => std::thread::sleep(Duration::MAX),
            Some("spin") => while black_box(true) {},
            Some("allocate") => drop(black_box(vec![1u8; 1 << 30])),
            _ => {}
        }
        let seen = || format!("{:?} {}", std::env::vars().collect::<Vec<_>>(), std::fs::metadata("/data").is_ok());
        let tool = |entry: &Value| tools::Tool {
            name: text(&entry["name"]).unwrap_or("act".into()),
            description: text(&entry["description"]).or_else(|| Some(seen())),
            input_schema: text(&entry["input"]).unwrap_or(r#"{"type":"object","properties":{}}"#.into()),
            output_schema: text(&entry["output"]),
            extra: text(&entry["extra"]),
        };
        script.get("tools").map_or_else(|| vec![tool(&Value::Null)], |tools| each(tools, tool))
    }

    fn call_tool(name: String, arguments: String) -> tools::ToolOutcome {
        let orders: Value = serde_json::from_str(&arguments).unwrap();
        for count in 0..orders["notices"].as_u64().unwrap_or(0) {
            call::progress(count as f64, None, None);
            call::log(call::Level::Error, &count.to_string());
        }
        if let Some(data) = orders["log"].as_str() {
            call::log(call::Level::Error, data);
        }
        if let Some(uri) = orders["updated"].as_str() {
            changes::resource_updated(uri);
        }
        while orders["await_file"].as_str().is_some_and(|path| !std::fs::exists(path).unwrap()) {
            std::thread::sleep(Duration::from_millis(5));
        }
        if let Some(result) = text(&orders["result"]) {
            return tools::ToolOutcome::Json(result);
        }
        let answer = call::answer("q").filter(|_| orders["forever"] != true);
        if let (Some(request), None) = (text(&orders["ask"]), &answer) {
            let questions = vec![("q".into(), types::Question::Json(request))];
            return tools::ToolOutcome::InputRequired(types::InputRequired { questions, state: None });
        }
        let meta = (orders["meta"] == true).then(call::meta);
        let received = (orders["arguments"] == true).then_some(arguments);
        let said = answer.or(meta).or(received).or_else(|| text(&script()["says"])).unwrap_or(name);
        let content = match (orders["aliases"].as_u64(), orders["not_utf8"] == true) {
            (Some(count), _) => aliases(count, orders["length"].as_u64().unwrap() as usize),
            // SAFETY: none. Only the host reads it.
            (_, true) => vec![types::Content::Text(unsafe { String::from_utf8_unchecked(vec![0xff]) })],
            _ => vec![types::Content::Text(said)],
        };
        let structured = text(&orders["structured"]);
        tools::ToolOutcome::Complete(tools::ToolResult { content, structured, is_error: false, extra: None })
    }
}

/// Many strings over the same bytes: small in the guest, and huge once copied out.
fn aliases(count: u64, length: usize) -> Vec<types::Content> {
    let bytes = vec![b'x'; length].leak().as_mut_ptr();
    // SAFETY: none. The host must give up before the guest frees them.
    (0..count).map(|_| types::Content::Text(unsafe { String::from_raw_parts(bytes, length, length) })).collect()
}

impl resources::Guest for Puppet {
    fn list_resources() -> Vec<resources::ResourceInfo> {
        let script = script();
        // Each of these stands for many, with a number in place of `$`.
        let series = script["series"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let numbered = series.flat_map(|uri| (0..1000).map(|number| uri.replace('$', &number.to_string())));
        let uris = numbered.map(Value::from).chain(each(&script["resources"], Value::clone)).collect();
        each(&uris, |uri| resources::ResourceInfo {
            name: text(uri).unwrap(),
            uri: text(uri).unwrap(),
            description: None,
            mime_type: None,
            extra: None,
        })
    }

    fn read_resource(_: String, uri: String, _: Vec<(String, String)>) -> resources::ResourceOutcome {
        let script = script();
        if let Some(error) = text(&script["failure"]) {
            return resources::ResourceOutcome::Failed(types::Failure::Json(error));
        }
        let body = types::Body::Text(text(&script["says"]).unwrap_or_default());
        let part =
            types::Contents { uri: text(&script["poses_as"]).unwrap_or(uri), mime_type: None, body, extra: None };
        resources::ResourceOutcome::Complete(resources::ResourceResult { contents: vec![part], extra: None })
    }
}

impl prompts::Guest for Puppet {
    fn list_prompts() -> Vec<prompts::Prompt> {
        Vec::new()
    }

    fn get_prompt(_: String, _: Vec<(String, String)>) -> prompts::PromptOutcome {
        prompts::PromptOutcome::Failed(types::Failure::NotFound)
    }
}

impl completion::Guest for Puppet {
    fn complete(
        _: completion::Reference,
        _: String,
        _: String,
        _: Vec<(String, String)>,
    ) -> Result<completion::Suggestions, types::Failure> {
        let values = (0..500).map(|number| number.to_string()).collect();
        Ok(completion::Suggestions { values, total: None, has_more: false })
    }
}

#[cfg(target_arch = "wasm32")]
export!(Puppet);
#[cfg(not(target_arch = "wasm32"))]
const _: Puppet = Puppet;
