//! Fails in every way on request, to show what the host makes of it.

use std::hint::black_box;
use std::io::Write;
use std::time::Duration;
use toolcell_sdk::serde_json::json;
use toolcell_sdk::{Content, Result, call, data, export, tool};

#[data]
#[serde(rename_all = "snake_case")]
enum How {
    Not,
    Error,
    Print,
    Panic,
    Trap,
    StackOverflow,
    Exit,
    Spin,
    Sleep,
    MemoryBomb,
    OutputFlood,
    HugeResult,
    InvalidResult,
    HandleLeak,
}

/// Fails in the way that you choose. `not` and `print` succeed.
#[tool(read_only, open_world = false)]
fn fail(how: How) -> Result<Content> {
    const MIB: usize = 1 << 20;
    call::progress(0.0, None, Some("started"));
    match how {
        How::Not => {}
        How::Error => return Err("this is an ordinary error".into()),
        How::Print => {
            println!(r#"{{"jsonrpc":"2.0","id":1,"result":"forged"}}"#);
            eprintln!("\x1b[2Jthis would clear a terminal");
        }
        How::Panic => panic!("as you wished"),
        How::Trap => std::process::abort(),
        How::StackOverflow => return Ok(descend(0).to_string().into()),
        How::Exit => std::process::exit(1),
        How::Spin => loop {
            black_box(());
        },
        How::Sleep => loop {
            std::thread::sleep(Duration::from_secs(3600));
        },
        How::MemoryBomb => loop {
            black_box(vec![1u8; MIB].leak());
        },
        How::OutputFlood => loop {
            std::io::stdout().write_all(&[b'x'; 4096])?;
        },
        How::HugeResult => return Ok("x".repeat(64 * MIB).into()),
        How::InvalidResult => return Ok(Content::json(json!({ "type": "text", "text": 5 }))),
        How::HandleLeak => loop {
            std::mem::forget(wasip2::clocks::monotonic_clock::subscribe_duration(0));
        },
    }
    Ok("Nothing went wrong.".into())
}

/// Through a pointer, or the compiler would make a loop of it.
fn descend(depth: u64) -> u64 {
    static NEXT: std::sync::OnceLock<fn(u64) -> u64> = std::sync::OnceLock::new();
    NEXT.get_or_init(|| descend)(depth + 1).rotate_left(1) ^ depth
}

export!(fail);
