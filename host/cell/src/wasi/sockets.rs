//! Raw sockets, which stay closed. Wasmtime would refuse them too, but without telling anyone.

use crate::sandbox::CellState;
use toolcell_core::Remedy;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::sockets::network::{self, ErrorCode, IpAddressFamily};
use wasmtime_wasi::p2::bindings::sockets::{tcp_create_socket, udp_create_socket};
use wasmtime_wasi::p2::{Network, SocketError, SocketResult, TcpSocket, UdpSocket};

const WHY: &str = "no grant opens sockets; the guest must use wasi:http";

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    tcp_create_socket::add_to_linker::<_, HasSelf<CellState>>(linker, |state| state)?;
    udp_create_socket::add_to_linker::<_, HasSelf<CellState>>(linker, |state| state)
}

impl CellState {
    pub(super) fn deny_socket(&mut self) {
        self.deny("a raw socket", Remedy::never(WHY));
    }

    fn refuse_socket<T>(&mut self) -> SocketResult<T> {
        self.deny_socket();
        Err(ErrorCode::AccessDenied.into())
    }
}

impl tcp_create_socket::Host for CellState {
    fn create_tcp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<TcpSocket>> {
        self.refuse_socket()
    }
}

impl udp_create_socket::Host for CellState {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        self.refuse_socket()
    }
}

// The generated bindings ask for these two traits, and use the first method alone.
impl network::Host for CellState {
    fn convert_error_code(&mut self, error: SocketError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(&mut self, _: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(None)
    }
}

impl network::HostNetwork for CellState {
    fn drop(&mut self, network: Resource<Network>) -> wasmtime::Result<()> {
        Ok(self.table.delete(network).map(drop)?)
    }
}
