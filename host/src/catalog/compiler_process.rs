//! The process that compiles and describes one file. Neither can be interrupted or bounded in
//! memory from inside a process, and both are driven by a stranger's bytes. So it confines itself as a worker does.
//!
//! It reads the file from stdin. To stdout it writes one line of JSON, a `Result` of the
//! description, and then the compiled code.

use super::{diagnose, validation};
use crate::config::{Limits, Store};
use crate::guest::schema::CheckerPool;
use crate::guest::{Code, Description, GuestHost};
use crate::runtime::child_process::{self, MemoryLimit};
use crate::runtime::confinement::{self, Reachable};
use crate::runtime::{Supervisor, failpoint};
use crate::sandbox::Sandbox;
use anyhow::{Result, anyhow};
use std::io::{Read, Write};

/// The first line of the output.
pub(super) type Described = Result<Description, String>;

pub fn run(limits: &Limits) -> Result<()> {
    child_process::attach()?;
    confinement::close_inherited_descriptors()?;
    let is_confined = !confinement::is_turned_off(failpoint::named().as_deref());
    // Its limit on memory starts from a figure in this file.
    let status = std::fs::File::open("/proc/self/status").ok();
    let reachable = Reachable { readable: status.iter().collect(), writable: Vec::new() };
    if is_confined {
        confinement::restrict_files(&reachable)?;
    }
    let supervisor = Supervisor::default();
    let sandbox = Sandbox::new(limits, Store::Sqlite(None), &supervisor)?;
    // No tool is called here, so no checker is ever started.
    let host = GuestHost::new(sandbox, CheckerPool::new(Default::default(), supervisor))?;
    MemoryLimit::from_now_on().set(limits.compile_memory.0)?;
    if is_confined {
        confinement::restrict_system_calls(&reachable)?;
    }
    let mut file = Vec::new();
    std::io::stdin().read_to_end(&mut file)?;
    let (described, code): (Described, _) = match compile(&host, &file) {
        Ok((description, code)) => (Ok(description), code),
        Err(error) => (Err(crate::text::line(&format!("{error:#}"), 1000)), Vec::new()),
    };
    let mut stdout = std::io::stdout().lock();
    writeln!(stdout, "{}", serde_json::to_string(&described)?)?;
    stdout.write_all(&code)?;
    Ok(stdout.flush()?)
}

fn compile(host: &GuestHost, file: &[u8]) -> Result<(Description, Vec<u8>)> {
    #[cfg(all(target_os = "linux", debug_assertions))]
    if let Some(orders) = failpoint::named().and_then(|_| serde_json::from_slice(file).ok()) {
        anyhow::bail!("{}", confinement::escape::attempt(&orders));
    }
    let engine = host.sandbox.engine();
    diagnose::check(file)?;
    validation::validate(file, engine.get_wasm_features())?;
    let code =
        Code::compile(engine, file).map_err(|error| anyhow!("it cannot be compiled ({error:#}); build it again"))?;
    let executor = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    Ok((executor.block_on(host.describe(&code, file))?, code.serialize()?))
}
