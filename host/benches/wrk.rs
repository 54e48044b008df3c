//! Load from wrk, a client that we did not write.

use crate::echo;
use crate::http::{Connection, block_on};
use crate::report::Turn;
use crate::server::Server;
use std::process::Command;

/// wrk's shortest turn is a second, so there are fewer of them.
pub(crate) const ROUNDS: usize = 11;

/// A function that looked at each reply would make wrk the bottleneck. It counts their bytes instead.
const SCRIPT: &str = r#"
wrk.method = "POST"
wrk.body = os.getenv("BODY")
wrk.headers["content-type"] = "application/json"
wrk.headers["accept"] = "application/json, text/event-stream"
wrk.headers["mcp-protocol-version"] = "2026-07-28"
wrk.headers["mcp-method"] = "tools/call"
wrk.headers["mcp-name"] = "echo"
function done(summary, latency)
  local failed = 0
  for _, count in pairs(summary.errors) do failed = failed + count end
  print("figures", failed, summary.requests, summary.bytes, summary.duration, latency:percentile(50), latency:percentile(99))
end
"#;

/// Small echoes, one at a time on each of `connections`. Each reply must be as long as one that was checked.
pub(crate) fn small(server: &mut Server, connections: usize) -> Turn {
    let address = server.address();
    let reply_length = block_on(async {
        let mut connection = Connection::open(&address, None).await;
        connection.echo(1).await;
        connection.last_response_length() as f64
    });
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, SCRIPT).unwrap();
    let mut wrk = Command::new("wrk");
    wrk.args(["--threads=1", "--duration=1s", &format!("--connections={connections}"), "--script"]).arg(script.path());
    let cpu = server.cpu();
    let output = wrk.arg(format!("http://{address}/mcp")).env("BODY", echo::small(1)).output().unwrap();
    let cpu = server.cpu() - cpu;

    let report = String::from_utf8(output.stdout).unwrap();
    let figures = report.split_once("figures").unwrap_or_else(|| panic!("wrk failed: {report}")).1;
    let figures: Vec<f64> = figures.split_whitespace().map(|figure| figure.parse().unwrap()).collect();
    let [failed, calls, bytes, micros, p50, p99] = figures[..] else { panic!("wrk printed {report}") };
    assert!(failed == 0.0 && bytes == calls * reply_length, "some replies were wrong: {report}");
    Turn { p50, p99, rate: calls / micros * 1e6, cpu: cpu.as_secs_f64() * 1e6 / calls }
}
