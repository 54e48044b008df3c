//! The lists of a server on stdio, which only a run with its settings can tell.

use super::{Builder, Component};
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use tokio::task::spawn_blocking;
use toolcell_core::{Digest, Listing};

const MAX_REASONS: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ServerLists {
    pub(crate) listing: Listing,
    /// What was left out or denied.
    pub(crate) notes: Vec<String>,
    /// The end of what it wrote to stderr. The cache does not keep this, nor the next.
    #[serde(skip)]
    pub(crate) printed: String,
    /// Whether they are empty for a mistake in its code.
    #[serde(skip)]
    pub(crate) is_mistake: bool,
}

impl ServerLists {
    /// Says why, if they are empty.
    pub(crate) fn check(&self) -> Result<(), String> {
        match &self.notes[..] {
            _ if self.listing.lists().iter().any(|(_, entries)| !entries.is_empty()) => Ok(()),
            [] => Err("it lists nothing".into()),
            notes => Err(format!("it lists nothing: {}", notes[..notes.len().min(MAX_REASONS)].join("; "))),
        }
    }
}

/// Runs a server, which the catalog cannot do itself.
pub(crate) trait ListServer: Send + Sync {
    /// The error says why it has given no answer.
    fn list<'a>(&'a self, component: &'a Arc<Component>) -> BoxFuture<'a, Result<ServerLists, String>>;
}

/// Takes them from the cache if it can, so that a start of toolcell does not start each server.
pub(super) async fn recent(
    builder: &Builder,
    lister: &dyn ListServer,
    component: &Arc<Component>,
) -> Result<ServerLists, String> {
    let (cache, key) = (builder.cache.clone(), key_of(component));
    match spawn_blocking(move || cache?.recent(&key)).await {
        Ok(Some(lists)) => Ok(lists),
        _ => fresh(builder, lister, component).await.and_then(|lists| lists.check().map(|()| lists)),
    }
}

/// They may be empty, and are then not cached.
pub(crate) async fn fresh(
    builder: &Builder,
    lister: &dyn ListServer,
    component: &Arc<Component>,
) -> Result<ServerLists, String> {
    let lists = lister.list(component).await?;
    let (cache, key, stored) =
        (builder.cache.clone().filter(|_| lists.check().is_ok()), key_of(component), lists.clone());
    // Without the entry, the next start only takes longer.
    let _ = spawn_blocking(move || cache.map(|cache| cache.store_recent(&key, &stored))).await;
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
