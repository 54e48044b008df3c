//! `cargo bench` runs every section; `cargo bench -- NAME...` runs some. docs/performance.md explains them.

mod agents;
mod binaries;
mod commands;
mod echo;
mod http;
mod in_process;
mod load;
mod native_echo;
mod node;
mod published;
mod python;
mod report;
mod scale;
mod sdks;
mod server;
mod speed;
mod stdio;
mod waiting;
mod workers;
mod wrk;

use std::path::{Path, PathBuf};
use std::process::Command;

/// The baselines are this program, so they get the very allocator that toolcell has.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SECTIONS: [(&str, fn()); 19] = [
    ("core", in_process::core),
    ("commands", commands::commands),
    ("stdio", speed::stdio),
    ("http", speed::http),
    ("sdks", sdks::sdks),
    ("node", node::node),
    ("python", python::python),
    ("workers", workers::workers),
    ("search", agents::search),
    ("kept", agents::kept),
    ("large", speed::large),
    ("growth", scale::growth),
    ("tools", scale::tools),
    ("start", scale::start),
    ("cold", scale::cold),
    ("first", waiting::first_result),
    ("edit", waiting::edit),
    ("fairness", load::fairness),
    ("soak", load::soak),
];

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The variable `PATH`, with what `scripts/install-programs` provides.
fn path_with_programs() -> String {
    format!("{}:{}", repository().join("target/programs/bin").display(), std::env::var("PATH").unwrap())
}

fn guest(name: &str) -> PathBuf {
    let paths = ["fixtures/guests", "tools"].map(|folder| repository().join(format!("target/{folder}/{name}.wasm")));
    paths.into_iter().find(|path| path.exists()).unwrap_or_else(|| panic!("{name}.wasm was not built"))
}

fn main() {
    toolcell_server::run_child_if_asked();
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, name] = &wanted[..]
        && flag == native_echo::FLAG
    {
        return native_echo::serve(name);
    }
    if let [flag, others @ ..] = &wanted[..]
        && flag == binaries::FLAG
    {
        return binaries::compare(others);
    }
    let names = SECTIONS.map(|(name, _)| name);
    assert!(wanted.iter().all(|name| names.contains(&&**name)), "the sections are {names:?}");
    for script in ["scripts/install-programs", "examples/build"] {
        assert!(Command::new(repository().join(script)).status().unwrap().success(), "{script} failed");
    }
    for (name, run) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            run();
        }
    }
}
