//! The parts of `wasi:sockets` and `wasi:http` that Wasmtime would not bound, or would refuse without telling anyone.

use crate::sandbox::CellState;
use crate::wasi::http::bound_setters;
use crate::wasi::name_lookup::{Unresolved, addresses_of};
use wasmtime::StoreContextMut;
use wasmtime::component::{Accessor, Linker, Resource};
use wasmtime_wasi::p3::bindings::sockets::ip_name_lookup;
use wasmtime_wasi::p3::bindings::sockets::types::{ErrorCode, IpAddress, IpAddressFamily, TcpSocket, UdpSocket};
use wasmtime_wasi_http::p3::bindings::http::types::{HostRequest, Method, Request};

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    bound_setters!(linker.instance("wasi:http/types@0.3.0")?, "request", HostRequest, Request);
    let mut sockets = linker.instance("wasi:sockets/types@0.3.0")?;
    sockets.func_wrap("[static]tcp-socket.create", refuse::<TcpSocket>)?;
    sockets.func_wrap("[static]udp-socket.create", refuse::<UdpSocket>)?;
    linker
        .instance("wasi:sockets/ip-name-lookup@0.3.0")?
        .func_wrap_concurrent("resolve-addresses", |store, (name,)| Box::pin(resolve(store, name)))
}

fn refuse<Socket>(
    mut store: StoreContextMut<CellState>,
    _: (IpAddressFamily,),
) -> wasmtime::Result<(Result<Resource<Socket>, ErrorCode>,)> {
    store.data_mut().deny_socket();
    Ok((Err(ErrorCode::AccessDenied),))
}

async fn resolve(
    store: &Accessor<CellState>,
    name: String,
) -> wasmtime::Result<(Result<Vec<IpAddress>, ip_name_lookup::ErrorCode>,)> {
    let host = store.with(|mut store| store.data_mut().host().clone());
    Ok((match addresses_of(&host, name).await {
        Ok(addresses) => Ok(addresses.into_iter().map(IpAddress::from).collect()),
        Err(Unresolved::Invalid) => Err(ip_name_lookup::ErrorCode::InvalidArgument),
        Err(Unresolved::Denied) => Err(ip_name_lookup::ErrorCode::AccessDenied),
        Err(Unresolved::Unknown) => Err(ip_name_lookup::ErrorCode::NameUnresolvable),
    },))
}
