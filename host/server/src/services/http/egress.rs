//! Sends a guest's request directly or through the proxy, under one version of `[outbound]`.

use super::address::{Prohibited, Reach, Route, System, Vetted};
use super::connect_timeout::TimedConnector;
use crate::config::Outbound;
use crate::outbound::{Proxies, USER_AGENT, tls};
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use reqwest::Client;
use reqwest::dns::Resolve;
use std::net::IpAddr;
use std::time::{Duration, Instant};
use tokio::sync::OnceCell;
use toolcell_core::Origin;
use url::Host;

pub(super) const IDLE: Duration = Duration::from_secs(30);
const IDLE_PER_ORIGIN: usize = 8;
/// Behind a proxy the machine's resolver often answers nothing at all for outside names.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(2);
const MAX_UNANSWERED: usize = 64;

pub(super) struct Egress {
    pub(super) settings: Outbound,
    proxied_hosts: Matcher,
    /// There is one pool for each reach, so that no connection serves a grant that could not have made it.
    direct: [OnceCell<Client>; 3],
    proxied: OnceCell<Client>,
    /// The names whose look-up has timed out of late, so that not each request waits for it.
    unanswered: Mutex<Vec<(String, Instant)>>,
}

impl Default for Egress {
    fn default() -> Self {
        Self::new(Outbound::default())
    }
}

impl Egress {
    pub(super) fn new(settings: Outbound) -> Self {
        let proxied_hosts = Proxies::for_guests(&settings).matcher(None);
        Self {
            settings,
            proxied_hosts,
            direct: Default::default(),
            proxied: OnceCell::new(),
            unanswered: Mutex::default(),
        }
    }

    pub(super) async fn route(&self, origin: &Origin, reach: Reach) -> Result<Route, Prohibited> {
        let is_intercepted =
            || origin.to_string().parse().is_ok_and(|uri| self.proxied_hosts.intercept(&uri).is_some());
        if self.settings.proxy.is_none() || !is_intercepted() {
            return Ok(Route::Direct);
        }
        let addresses = match origin.host() {
            Host::Ipv4(address) => vec![IpAddr::V4(*address)],
            Host::Ipv6(address) => vec![IpAddr::V6(*address)],
            Host::Domain(name) => self.look_up(name).await.unwrap_or_default(),
        };
        Route::by_addresses(reach, &addresses)
    }

    pub(super) async fn client(&self, route: Route, reach: Reach) -> anyhow::Result<&Client> {
        let pool = match route {
            Route::Direct => &self.direct[reach as usize],
            Route::Proxied => &self.proxied,
        };
        let build = async || {
            let settings = self.settings.clone();
            // Building reads the system's certificates.
            tokio::task::spawn_blocking(move || build_client(&settings, route, reach)).await?
        };
        pool.get_or_try_init(build).await
    }

    /// For a name behind the proxy, which this machine may not be able to resolve.
    pub(super) async fn look_up(&self, name: &str) -> Option<Vec<IpAddr>> {
        if self.unanswered.lock().iter().any(|(other, since)| other == name && since.elapsed() < IDLE) {
            return None;
        }
        let Ok(found) = tokio::time::timeout(LOOKUP_PATIENCE, System.resolve(name.parse().ok()?)).await else {
            let mut unanswered = self.unanswered.lock();
            unanswered.insert(0, (name.to_owned(), Instant::now()));
            unanswered.truncate(MAX_UNANSWERED);
            return None;
        };
        Some(found.ok()?.map(|address| address.ip()).collect())
    }
}

fn build_client(settings: &Outbound, route: Route, reach: Reach) -> anyhow::Result<Client> {
    let client = Client::builder()
        .user_agent(USER_AGENT)
        .tls_backend_preconfigured(tls::config(settings)?)
        .connector_layer(tower::layer::layer_fn(TimedConnector))
        .redirect(reqwest::redirect::Policy::none())
        .pool_idle_timeout(IDLE)
        .pool_max_idle_per_host(IDLE_PER_ORIGIN);
    let client = match settings.proxy.as_ref().filter(|_| route == Route::Proxied) {
        // This client has no exceptions, so it never connects to anything but the proxy.
        Some(proxy) => client.proxy(reqwest::Proxy::all(proxy.expose())?).dns_resolver(System),
        None => client.no_proxy().dns_resolver(Vetted { reach, resolver: System }),
    };
    Ok(client.build()?)
}
