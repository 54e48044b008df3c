//! Looks up a name that a grant covers. Many servers check a name's addresses themselves before they fetch from it.

use super::Clients;
use super::address::{Prohibited, Reach, Route, System};
use crate::services::Grantee;
use reqwest::dns::Resolve;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use toolcell_core::services::http::{HttpFailure, NameLookup};
use toolcell_core::{Lacking, Origin, Remedy, text};

/// The answer for a name that only the proxy can resolve. Servers refuse every reserved range, so it is one that
/// example.com has had. No request goes to it, as a request is made by name.
const BEHIND_PROXY: IpAddr = IpAddr::V4(Ipv4Addr::new(93, 184, 216, 34));
const MAX_ADDRESSES: usize = 32;
/// A library looks a name up for each connection, and a server may check it once or twice before that.
const LOOKUPS_PER_REQUEST: usize = 4;

/// Gives only the addresses that a request under the same grant could reach.
pub(in crate::services) async fn look_up(
    grantee: Grantee,
    clients: Arc<Clients>,
    NameLookup(name): NameLookup,
) -> Result<Vec<IpAddr>, HttpFailure> {
    let shown = text::line(&name, 300);
    let deny = |why: &str, remedy| {
        grantee.scope.usage.deny(format!("looking up {shown}{why}"), remedy);
        HttpFailure::HttpRequestDenied
    };
    let host = url::Host::parse(&name).map_err(|_| HttpFailure::DnsError)?;
    let grants = grantee.settings.http.iter().filter_map(|grant| Some((grant.origin.at_host(&host)?, grant.private)));
    let Some((origin, is_private)) = grants.max_by_key(|(_, is_private)| *is_private) else {
        return Err(deny("", Remedy::offer(Lacking::Origin(format!("https://{shown}")))));
    };
    let most = LOOKUPS_PER_REQUEST.saturating_mul(grantee.scope.limits().max_requests.0);
    if !grantee.scope.spent.lookups.admits(1, most) {
        return Err(deny(" once more", Remedy::never("the call has looked up more names than `max-requests` allows")));
    }
    let reach = Reach::of(&origin, is_private).ok_or(HttpFailure::DestinationIpProhibited)?;
    let found = addresses_of(&origin, reach, &clients).await?;
    let reached: Vec<_> = found.iter().copied().filter(|address| reach.allows(*address)).take(MAX_ADDRESSES).collect();
    match reached.is_empty() {
        true => Err(deny(", which is not at a public address", Prohibited::at(found.into_iter()).remedy(&origin))),
        false => Ok(reached),
    }
}

async fn addresses_of(origin: &Origin, reach: Reach, clients: &Clients) -> Result<Vec<IpAddr>, HttpFailure> {
    let (egress, name) = (clients.egress(), origin.host().to_string());
    if egress.route(origin, reach).await.is_ok_and(|route| route == Route::Proxied) {
        return Ok(egress.look_up(&name).await.unwrap_or_else(|| vec![BEHIND_PROXY]));
    }
    let found = System.resolve(name.parse().map_err(|_| HttpFailure::DnsError)?).await;
    Ok(found.map_err(|_| HttpFailure::DnsError)?.map(|address| address.ip()).collect())
}
