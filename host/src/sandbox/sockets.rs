//! Raw sockets, which stay closed. Wasmtime would refuse them too, but without telling anyone.

use super::state::Capabilities;
use super::{Remedy, State};
use wasmtime::StoreContextMut;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::ResolveAddressStream;
use wasmtime_wasi::p2::bindings::sockets::network::{self, ErrorCode, IpAddressFamily};
use wasmtime_wasi::p2::bindings::sockets::{tcp_create_socket, udp_create_socket};
use wasmtime_wasi::p2::{Network, SocketError, SocketResult, TcpSocket, UdpSocket};

const WHY: &str = "no grant opens sockets; the guest must use wasi:http";

pub(super) fn link<T: Send + 'static>(linker: &mut Linker<State<T>>) -> wasmtime::Result<()> {
    linker.instance("wasi:sockets/ip-name-lookup@0.2.12")?.func_wrap(
        "resolve-addresses",
        |mut store: StoreContextMut<State<T>>, _: (Resource<Network>, String)| {
            store.data_mut().capabilities.deny("looking up a name", Remedy::never(WHY));
            Ok((Err::<Resource<ResolveAddressStream>, _>(ErrorCode::AccessDenied),))
        },
    )?;
    tcp_create_socket::add_to_linker::<_, HasSelf<Capabilities>>(linker, |state| &mut state.capabilities)?;
    udp_create_socket::add_to_linker::<_, HasSelf<Capabilities>>(linker, |state| &mut state.capabilities)
}

impl Capabilities {
    fn refuse_socket<T>(&mut self) -> SocketResult<T> {
        self.deny("a raw socket", Remedy::never(WHY));
        Err(ErrorCode::AccessDenied.into())
    }
}

impl tcp_create_socket::Host for Capabilities {
    fn create_tcp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<TcpSocket>> {
        self.refuse_socket()
    }
}

impl udp_create_socket::Host for Capabilities {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        self.refuse_socket()
    }
}

// The generated bindings ask for these two traits, and use the first method alone.
impl network::Host for Capabilities {
    fn convert_error_code(&mut self, error: SocketError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(&mut self, _: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(None)
    }
}

impl network::HostNetwork for Capabilities {
    fn drop(&mut self, network: Resource<Network>) -> wasmtime::Result<()> {
        Ok(self.table.delete(network).map(drop)?)
    }
}
