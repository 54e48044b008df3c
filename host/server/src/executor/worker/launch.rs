//! Starts a worker process, and hands it all that it will ever have.

use crate::catalog::{Builder, Component};
use anyhow::{Context, Result, anyhow};
use std::time::Duration;
use toolcell_cell::EngineKind;
use toolcell_cell::child::frames::{Setup, Started};
use toolcell_cell::child::{Child, Role};
use toolcell_core::json::AsJson;
use toolcell_core::text;

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_FIRST_FRAME: usize = 64 * 1024;

/// A worker that is confined and has loaded its code.
pub(super) struct Launched {
    pub(super) child: Child,
    pub(super) code_size: usize,
    pub(super) engine: EngineKind,
}

pub(super) async fn launch(builder: &Builder, component: &Component) -> Result<Launched> {
    let policy = &component.policy;
    let (code, engine) = builder.code_file(&component.build, policy.limits()).await?;
    let code_size = code.metadata()?.len().try_into()?;
    let setup = Setup {
        name: policy.name.to_string(),
        settings: policy.settings.clone(),
        description: component.build.description.for_worker(),
        engine,
    };
    let start = async {
        let mut child = builder.launcher.start(Role::Worker, Some(code)).await?;
        child.sender.send(&AsJson(setup)).await?;
        let started: Started = child.receiver.receive(MAX_FIRST_FRAME).await.context("it ended before it was ready")?;
        started.map_err(|why| anyhow!(text::line(&why, 1000)))?;
        Ok(Launched { child, code_size, engine })
    };
    tokio::time::timeout(PATIENCE, start).await.with_context(|| format!("it was not ready within {PATIENCE:?}"))?
}
