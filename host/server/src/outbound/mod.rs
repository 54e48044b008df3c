//! The way out: the proxy and the trusted certificates, and the host's own HTTP requests.

pub mod download;
mod proxies;
pub mod tls;

pub use proxies::Proxies;

use crate::config::Outbound;

pub const USER_AGENT: &str = concat!("toolcell/", env!("CARGO_PKG_VERSION"));

/// A client for the host's own requests. It reads the machine's certificates, so it must not run on an executor.
pub fn client(settings: &Outbound) -> anyhow::Result<reqwest::ClientBuilder> {
    let client = reqwest::Client::builder().user_agent(USER_AGENT).tls_backend_preconfigured(tls::config(settings)?);
    Proxies::for_host(settings).apply(client)
}
