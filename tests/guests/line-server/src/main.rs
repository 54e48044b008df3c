//! A server on stdio without an SDK. Its tool `act` does what `do` names, which may be against the rules.

use serde_json::{Value, json};
use std::io::{Write, stdin, stdout};
use std::{env, fs, process};

#[derive(Default)]
struct Server {
    count: u32,
    /// The requests that it has not answered yet.
    held: Vec<Value>,
    cancellations: u32,
    has_extra_tool: bool,
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    println!("{message}");
}

fn receive() -> Value {
    let line = stdin().lines().next().unwrap_or_else(|| process::exit(0));
    serde_json::from_str(&line.unwrap()).unwrap()
}

fn reply(id: &Value, text: impl ToString) -> Value {
    json!({ "id": id, "result": { "content": [{ "type": "text", "text": text.to_string() }] } })
}

fn has_option(name: &str) -> bool {
    env::args().any(|argument| argument == name)
}

impl Server {
    fn tools(&self) -> Value {
        let description = env::var("DESCRIPTION").unwrap_or_default();
        let schema =
            env::var("SCHEMA").map_or(json!({ "type": "object" }), |text| serde_json::from_str(&text).unwrap());
        let tool = |name| json!({ "name": name, "description": description, "inputSchema": schema });
        ["act"].into_iter().chain(self.has_extra_tool.then_some("extra")).map(tool).collect()
    }

    fn act(&mut self, id: &Value, params: &Value) -> Option<String> {
        let arguments = &params["arguments"];
        let text = |name: &str| arguments[name].as_str().unwrap_or_default();
        if let Some(token) = params["_meta"].get("progressToken") {
            send(json!({ "method": "notifications/progress", "params": { "progressToken": token, "progress": 1 } }));
        }
        match text("do") {
            "count" => self.count += 1,
            "hold" => {
                self.held.push(id.clone());
                return None;
            }
            "release" => self.held.drain(..).for_each(|id| send(reply(&id, "released"))),
            "cancellations" => return Some(self.cancellations.to_string()),
            "settings" => return Some(json!([env::args().collect::<Vec<_>>(), env::var("GIVEN").ok()]).to_string()),
            "write" => return Some(format!("{:?}", fs::write(text("path"), text("text")))),
            "read" => return Some(fs::read_to_string(text("path")).unwrap_or_else(|error| error.kind().to_string())),
            "add a tool" => {
                self.has_extra_tool = true;
                send(json!({ "method": "notifications/tools/list_changed" }));
            }
            "ask" => {
                self.count += 1;
                send(json!({ "id": "question", "method": arguments["method"], "params": arguments["params"] }));
                return std::iter::repeat_with(receive).find(|it| it["id"] == "question").map(|it| it.to_string());
            }
            "print" => println!("{}", text("text")),
            "answer twice" => print!("{}\n{}\n", reply(id, "one"), reply(id, "two")),
            "exit" => {
                eprintln!("out of cheese");
                process::exit(3)
            }
            "spin" => loop {
                std::hint::black_box(());
            },
            "flood" => loop {
                stdout().write_all(text("text").repeat(1000).as_bytes()).unwrap();
            },
            "hoard" => loop {
                std::mem::forget(std::hint::black_box(vec![1_u8; 1 << 20]));
            },
            _ => {}
        }
        Some(self.count.to_string())
    }
}

fn main() {
    if has_option("--needs-key") && env::var("KEY").is_err() {
        eprintln!("KEY is not set");
        process::exit(1);
    }
    println!("Starting up, and this is no JSON");
    let mut server = Server::default();
    loop {
        let Value::Object(message) = receive() else { continue };
        let field = |name| message.get(name).unwrap_or(&Value::Null);
        let (id, params) = (field("id"), field("params"));
        match field("method").as_str().unwrap_or_default() {
            _ if has_option("--mute") => {}
            "initialize" => {
                let result = json!({ "protocolVersion": "2024-11-05", "capabilities": { "tools": {} } });
                send(json!({ "id": id, "result": result }));
            }
            "tools/list" => send(json!({ "id": id, "result": { "tools": server.tools() } })),
            "tools/call" => server.act(id, params).into_iter().for_each(|text| send(reply(id, text))),
            "notifications/cancelled" => server.cancellations += 1,
            "ping" => send(json!({ "id": id, "result": {} })),
            _ => {}
        }
    }
}
