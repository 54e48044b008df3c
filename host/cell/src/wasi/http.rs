//! Bounds the parts of a request that Wasmtime would keep in the host at any length.

use crate::sandbox::CellState;
use toolcell_core::services::http::MAX_URL;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::http::types::{HostOutgoingRequest, Method, OutgoingRequest};

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    let mut types = linker.instance("wasi:http/types@0.2.12")?;
    macro_rules! bounded {
        ($name:literal, $setter:ident, $ty:ty, $text:pat => $length:expr) => {
            types.func_wrap(
                concat!("[method]outgoing-request.", $name),
                |mut store: StoreContextMut<CellState>, (request, value): (Resource<OutgoingRequest>, $ty)| match &value
                {
                    $text if $length > MAX_URL => Ok((Err(()),)),
                    _ => Ok((store.data_mut().http().$setter(request, value)?,)),
                },
            )
        };
    }
    bounded!("set-method", set_method, Method, Method::Other(text) => text.len())?;
    bounded!("set-authority", set_authority, Option<String>, Some(text) => text.len())?;
    bounded!("set-path-with-query", set_path_with_query, Option<String>, Some(text) => text.len())
}
