//! An MCP server on WASI 0.3, with an HTTP handler and on stdio. With an argument it is a command instead.

mod file_checks;

use serde_json::{Value, json};
use wasip3::cli::{environment, stdin, stdout};
use wasip3::http::types::{ErrorCode, Fields, Request, Response};
use wasip3::{exports, wit_future, wit_stream};

struct Server;

fn answer(message: &[u8], transport: &str) -> Option<String> {
    let message: Value = serde_json::from_slice(message).ok()?;
    let result = match message["method"].as_str()? {
        "initialize" => json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} } }),
        "tools/list" => json!({ "tools": [{ "name": "greet", "inputSchema": { "type": "object" } }] }),
        "tools/call" => {
            let text = format!("{} over {transport}", message["params"]["arguments"]["name"].as_str()?);
            json!({ "content": [{ "type": "text", "text": text }] })
        }
        _ => json!({}),
    };
    Some(json!({ "jsonrpc": "2.0", "id": message.get("id")?, "result": result }).to_string())
}

impl exports::http::handler::Guest for Server {
    async fn handle(request: Request) -> Result<Response, ErrorCode> {
        assert_eq!(request.get_authority().as_deref(), Some("localhost"));
        let message = Request::consume_body(request, wit_future::new(|| Ok(())).1).0.collect().await;
        let (mut writer, body) = wit_stream::new();
        let headers = Fields::from_list(&[("content-type".into(), "text/event-stream".into())]).unwrap();
        wasip3::spawn_local(async move {
            writer.write_all(format!("data: {}\n\n", answer(&message, "HTTP").unwrap_or_default()).into()).await;
        });
        Ok(Response::new(headers, Some(body), wit_future::new(|| Ok(None)).1).0)
    }
}

impl exports::cli::run::Guest for Server {
    async fn run() -> Result<(), ()> {
        let (mut input, (mut output, printed)) = (stdin::read_via_stream().0, wit_stream::new());
        let _ended = stdout::write_via_stream(printed);
        match environment::get_arguments().get(1).map(String::as_str) {
            Some("upper") => drop(output.write_all(input.collect().await.to_ascii_uppercase()).await),
            Some("files") => drop(output.write_all(file_checks::mismatches().await.into()).await),
            Some(_) => return Err(()),
            None => {
                let mut line = Vec::new();
                while let Some(byte) = input.next().await {
                    line.push(byte);
                    if byte == b'\n'
                        && let Some(reply) = answer(&std::mem::take(&mut line), "stdio")
                    {
                        output.write_all((reply + "\n").into()).await;
                    }
                }
            }
        }
        Ok(())
    }
}

wasip3::cli::command::export!(Server);
wasip3::http::service::export!(Server);
