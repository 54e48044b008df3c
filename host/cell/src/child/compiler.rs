//! The process that compiles and describes one file. Both are driven by a stranger's bytes.
//!
//! It receives the kind of engine with the limits, and then the file. It sends [`CompilerReply`], and only then runs the guest and sends
//! [`Described`]. So a guest that escapes while it describes itself comes too late to write the code.

use super::parent::{MemoryLimit, Parent};
use super::role::Role;
use crate::file::{Code, NeedsAsyncEngine};
use crate::kinds::{Description, GuestHost, Vet};
use crate::sandbox::EngineKind;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use toolcell_core::json::AsJson;
use toolcell_core::{Limits, Supervisor, text};

#[derive(Serialize, Deserialize)]
pub enum CompilerReply {
    Code(ByteBuf),
    /// The file is for WASI 0.3, and this process has another engine.
    NeedsAsyncEngine,
    /// The text says what is wrong with the file, and what to do about it.
    Refused(String),
}

pub type Described = Result<AsJson<Description>, String>;

pub fn main(vet: Vet) -> Result<()> {
    let Parent { runtime, mut sender, mut receiver, wall } = Parent::attach(Role::Compiler)?;
    runtime.block_on(async {
        let (engine, AsJson(limits)): (EngineKind, AsJson<Limits>) = receiver.receive(usize::MAX).await?;
        let host = GuestHost::new(engine, &limits, &Supervisor::default())?;
        MemoryLimit::from_now_on().set(limits.compile_memory.0)?;
        wall.restrict_system_calls()?;
        let file: ByteBuf = receiver.receive(usize::MAX).await?;
        #[cfg(all(target_os = "linux", debug_assertions))]
        if let Some(orders) = wall.failpoint.as_ref().and_then(|_| serde_json::from_slice(&file).ok()) {
            let outcome = super::confinement::escape::attempt(&orders);
            return Ok(sender.send(&CompilerReply::Refused(outcome.to_string())).await?);
        }
        let explain = |error: anyhow::Error| text::line(&format!("{error:#}"), 1000);
        let code = match Code::compile(&host.sandbox, &file) {
            Ok(code) => code,
            Err(error) if error.is::<NeedsAsyncEngine>() => {
                return Ok(sender.send(&CompilerReply::NeedsAsyncEngine).await?);
            }
            Err(error) => return Ok(sender.send(&CompilerReply::Refused(explain(error))).await?),
        };
        sender.send(&CompilerReply::Code(code.serialize()?.into())).await?;
        let described: Described = host.describe(&code, &file, vet).await.map(AsJson).map_err(explain);
        Ok(sender.send(&described).await?)
    })
}
