//! The requests that are sent, and the check of each reply.

use memchr::memmem::find;

const META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;

/// Lines of large payloads, as JSON has them.
pub(crate) const PROSE: &str = "sixteen letters ";
pub(crate) const SOURCE: &str = r#"        println!(\"a line of {source}\");\n"#;

/// Ends with a newline.
pub(crate) fn request(id: u64, method: &str, members: &str) -> String {
    format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{{{members}{META}}}}}\n")
}

pub(crate) fn call(id: u64, tool: &str, arguments: &str) -> String {
    request(id, "tools/call", &format!(r#""name":"{tool}","arguments":{arguments},"#))
}

/// Its text is made of its id.
pub(crate) fn small(id: u64) -> String {
    call(id, "echo", &format!(r#"{{"text":"hello {id}"}}"#))
}

pub(crate) fn id_of(reply: &[u8]) -> u64 {
    let start = find(reply, b"\"id\":").unwrap_or_else(|| wrong(reply)) + 5;
    reply[start..]
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .fold(0, |id, digit| id * 10 + u64::from(digit - b'0'))
}

/// Returns the id of a reply to [`small`].
pub(crate) fn check(reply: &[u8]) -> u64 {
    let id = id_of(reply);
    expect(reply, &format!(r#""text":"hello {id}""#));
    id
}

pub(crate) fn expect(reply: &[u8], part: &str) {
    if find(reply, part.as_bytes()).is_none() {
        wrong(reply);
    }
}

fn wrong(reply: &[u8]) -> ! {
    panic!("a wrong reply: {:.500}", String::from_utf8_lossy(reply))
}
