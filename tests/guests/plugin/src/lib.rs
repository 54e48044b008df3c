//! An Extism plug-in on the official PDK, with both of hyper-mcp's interfaces. The tests hide one or the other.

#![expect(unsafe_code, reason = "the PDK's exports and imports")]

use extism_pdk::{Error, FnResult, HttpRequest, Json, config, host_fn, http, plugin_fn, var};
use serde_json::{Value, json};

#[host_fn]
extern "ExtismHost" {
    fn notify_progress(params: Json<Value>);
    fn list_roots() -> Json<Value>;
    fn create_elicitation(params: Json<Value>) -> Json<Value>;
}

fn tools() -> Json<Value> {
    let tool = |name| json!({ "name": name, "description": "Tries it", "inputSchema": { "type": "object" } });
    Json(
        json!({ "tools": (["echo", "config", "count", "fetch", "notify", "roots", "ask", "fail", "hoard"].map(tool)) }),
    )
}

fn run(params: &Value) -> Result<String, Error> {
    let (given, text) = (&params["arguments"], params["arguments"]["text"].as_str().unwrap_or_default());
    Ok(match params["name"].as_str().unwrap() {
        "echo" => text.repeat(given["times"].as_u64().unwrap_or(1) as usize),
        "config" => format!("{:?}", config::get(text)?),
        "count" => {
            let count = var::get::<u64>("count")?.unwrap_or(0) + 1;
            var::set("count", count).map(|()| count.to_string())?
        }
        "fetch" => {
            let request = HttpRequest::new(text).with_header("authorization", "mine");
            let response = match given["body"].as_str() {
                Some(body) => http::request(&request.with_method("post"), Some(body))?,
                None => http::request::<()>(&request, None)?,
            };
            let body = String::from_utf8(response.body())?;
            format!("{} {:?} {body}", response.status_code(), response.header("content-length"))
        }
        "notify" => {
            extism_pdk::warn!("{text}");
            // SAFETY: the host has these functions, with the types that are declared above.
            unsafe { notify_progress(Json(json!({ "progressToken": "1", "progress": 0.5 }))) }
                .map(|()| "told".into())?
        }
        // SAFETY: as above.
        "roots" => unsafe { list_roots() }?.0.to_string(),
        // SAFETY: as above.
        "ask" => unsafe { create_elicitation(Json(json!({ "mode": "form", "message": "?" }))) }?.0.to_string(),
        "hoard" => loop {
            extism_pdk::Memory::from_bytes(vec![0; 1 << 16])?;
        },
        _ => return Err(Error::msg("it went wrong")),
    })
}

#[plugin_fn]
pub fn describe() -> FnResult<Json<Value>> {
    Ok(tools())
}

/// Each block of this interface has all members, and those that do not apply are null.
#[plugin_fn]
pub fn call(Json(input): Json<Value>) -> FnResult<Json<Value>> {
    let block = json!({ "type": "text", "text": run(&input["params"])?, "mimeType": "text/plain", "data": null });
    Ok(Json(json!({ "content": [block], "isError": null })))
}

fn request_in(input: &Value) -> &Value {
    assert!(input["context"]["_meta"].is_object() && !input["context"]["id"].is_null());
    &input["request"]
}

#[plugin_fn]
pub fn list_tools(Json(input): Json<Value>) -> FnResult<Json<Value>> {
    request_in(&input);
    Ok(tools())
}

#[plugin_fn]
pub fn call_tool(Json(input): Json<Value>) -> FnResult<Json<Value>> {
    Ok(Json(json!({ "content": [{ "type": "text", "text": run(request_in(&input))? }] })))
}

#[plugin_fn]
pub fn list_prompts() -> FnResult<Json<Value>> {
    Ok(Json(json!({ "prompts": [{ "name": "greet", "arguments": [{ "name": "name" }] }] })))
}

#[plugin_fn]
pub fn get_prompt(Json(input): Json<Value>) -> FnResult<Json<Value>> {
    let content = json!({ "type": "text", "text": request_in(&input)["arguments"]["name"] });
    Ok(Json(json!({ "messages": [{ "role": "user", "content": content }] })))
}

#[plugin_fn]
pub fn complete(Json(input): Json<Value>) -> FnResult<Json<Value>> {
    Ok(Json(json!({ "completion": { "values": [request_in(&input)["ref"]["type"]] } })))
}

#[plugin_fn]
pub fn list_resources() -> FnResult<Json<Value>> {
    Ok(Json(json!({ "resources": [{ "name": "note", "uri": "plugin://note" }] })))
}

#[plugin_fn]
pub fn read_resource(Json(input): Json<Value>) -> FnResult<Json<Value>> {
    Ok(Json(json!({ "contents": [{ "uri": request_in(&input)["uri"], "text": "noted" }] })))
}
