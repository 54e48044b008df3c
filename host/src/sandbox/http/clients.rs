//! The connections that calls share.

use super::address::{Reach, System, Vetted};
use crate::config::Origin;
use parking_lot::Mutex;
use reqwest::Client;
use std::time::{Duration, Instant};
use tokio::sync::OnceCell;

const IDLE: Duration = Duration::from_secs(30);
const IDLE_PER_ORIGIN: usize = 8;
/// Under a wildcard grant a guest can make up any number of origins.
const POOLED_ORIGINS: usize = 32;

/// One pool for each reach, so that no connection serves a grant that could not have made it.
#[derive(Default)]
pub(in crate::sandbox) struct Clients {
    by_reach: [OnceCell<Client>; 3],
    pooled: Mutex<Vec<(Origin, Instant)>>,
}

impl Clients {
    pub(super) async fn get(&self, reach: Reach) -> anyhow::Result<&Client> {
        let build = move || {
            Client::builder()
                .dns_resolver(Vetted { reach, resolver: System })
                .no_proxy()
                .redirect(reqwest::redirect::Policy::none())
                .pool_idle_timeout(IDLE)
                .pool_max_idle_per_host(IDLE_PER_ORIGIN)
                .build()
        };
        // Building reads the system's certificates.
        self.by_reach[reach as usize].get_or_try_init(async || Ok(tokio::task::spawn_blocking(build).await??)).await
    }

    /// Whether a connection to `origin` may stay open after its request.
    pub(super) fn may_keep(&self, origin: &Origin) -> bool {
        let mut pooled = self.pooled.lock();
        pooled.retain(|(other, used)| other != origin && used.elapsed() < IDLE);
        let has_room = pooled.len() < POOLED_ORIGINS;
        if has_room {
            pooled.push((origin.clone(), Instant::now()));
        }
        has_room
    }
}
