//! The lists of a server on stdio, which only a run with its settings can tell.

use super::{Builder, Component};
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use tokio::task::spawn_blocking;
use toolcell_core::{Digest, Listing};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ServerLists {
    pub(crate) listing: Listing,
    /// What was left out or denied.
    pub(crate) notes: Vec<String>,
}

/// Runs a server, which the catalog cannot do itself.
pub(crate) trait ListServer: Send + Sync {
    /// The error says why it listed nothing.
    fn list<'a>(&'a self, component: &'a Arc<Component>) -> BoxFuture<'a, Result<ServerLists, String>>;
}

/// Takes them from the cache if it can, so that a start of toolcell does not start each server.
pub(super) async fn recent(
    builder: &Builder,
    lister: &dyn ListServer,
    component: &Arc<Component>,
) -> Result<ServerLists, String> {
    let (cache, key) = (builder.cache.clone(), key_of(component));
    match spawn_blocking(move || cache?.lists(&key)).await {
        Ok(Some(lists)) => Ok(lists),
        _ => fresh(builder, lister, component).await,
    }
}

pub(crate) async fn fresh(
    builder: &Builder,
    lister: &dyn ListServer,
    component: &Arc<Component>,
) -> Result<ServerLists, String> {
    let lists = lister.list(component).await?;
    let (cache, key, stored) = (builder.cache.clone(), key_of(component), lists.clone());
    // Without the entry, the next start only takes longer.
    let _ = spawn_blocking(move || cache.map(|cache| cache.store_lists(&key, &stored))).await;
    Ok(lists)
}

/// It covers all that a server could list differently for. `Debug` hides secrets, so their values are added.
fn key_of(component: &Component) -> Digest {
    let (settings, cell) = (&component.settings, &component.policy.settings);
    let secrets = settings.secrets.iter().map(|it| &it.secret).chain(settings.keys.iter().map(|it| &it.secret));
    let values: Vec<_> = secrets.chain(cell.env.values()).map(|secret| secret.expose()).collect();
    let grants = (&settings.folders, &settings.http, &settings.secrets, &settings.keys, &settings.questions);
    let start = (&component.policy.name, &cell.args, &cell.env, &cell.command.workdir);
    Digest::of(format!("{} {start:?} {grants:?} {values:?}", component.build.digest).as_bytes())
}
