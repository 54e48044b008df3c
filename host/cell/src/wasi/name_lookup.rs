//! `wasi:sockets/ip-name-lookup`. The server answers, and only for a name that a grant covers.

use crate::sandbox::{CellState, HostPort};
use std::net::IpAddr;
use toolcell_core::services::http::{HttpFailure, NameLookup};
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource, ResourceType};
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddress};
use wasmtime_wasi::p2::{Network, Pollable, subscribe};

/// No name in the DNS is longer.
const MAX_NAME: usize = 255;

/// The guest gets this once the lookup has ended, so it is always ready.
struct Addresses(std::vec::IntoIter<IpAddr>);

#[wasmtime_wasi::async_trait]
impl Pollable for Addresses {
    async fn ready(&mut self) {}
}

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    type Store<'a> = StoreContextMut<'a, CellState>;
    let mut instance = linker.instance("wasi:sockets/ip-name-lookup@0.2.12")?;
    instance.resource("resolve-address-stream", ResourceType::host::<Addresses>(), |mut store, handle| {
        Ok(store.data_mut().table.delete(Resource::<Addresses>::new_own(handle)).map(drop)?)
    })?;
    instance.func_wrap_async("resolve-addresses", |mut store: Store, (_, name): (Resource<Network>, String)| {
        Box::new(async move {
            Ok((match addresses_of(store.data_mut().host(), name).await {
                Ok(addresses) => Ok(store.data_mut().table.push(Addresses(addresses.into_iter()))?),
                Err(Unresolved::Invalid) => Err(ErrorCode::InvalidArgument),
                Err(Unresolved::Denied) => Err(ErrorCode::AccessDenied),
                Err(Unresolved::Unknown) => Err(ErrorCode::NameUnresolvable),
            },))
        })
    })?;
    instance.func_wrap(
        "[method]resolve-address-stream.resolve-next-address",
        |mut store: Store, (addresses,): (Resource<Addresses>,)| {
            Ok((Ok::<_, ErrorCode>(store.data_mut().table.get_mut(&addresses)?.0.next().map(IpAddress::from)),))
        },
    )?;
    instance.func_wrap(
        "[method]resolve-address-stream.subscribe",
        |mut store: Store, (addresses,): (Resource<Addresses>,)| {
            Ok((subscribe(&mut store.data_mut().table, addresses)?,))
        },
    )
}

pub(super) enum Unresolved {
    Invalid,
    Denied,
    Unknown,
}

pub(super) async fn addresses_of(host: &HostPort, name: String) -> Result<Vec<IpAddr>, Unresolved> {
    if name.len() > MAX_NAME {
        return Err(Unresolved::Invalid);
    }
    if let Ok(address) = name.parse() {
        return Ok(vec![address]);
    }
    match host.ask(NameLookup(name)).await {
        Some(Ok(addresses)) => Ok(addresses),
        Some(Err(HttpFailure::HttpRequestDenied)) | None => Err(Unresolved::Denied),
        Some(Err(_)) => Err(Unresolved::Unknown),
    }
}
