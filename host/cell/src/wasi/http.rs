//! Bounds the parts of a request that Wasmtime would keep in the host at any length.

use crate::sandbox::CellState;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi_http::p2::bindings::http::types::{HostOutgoingRequest, Method, OutgoingRequest};

/// Replaces three methods of `$resource` in `$types`, for the version of `wasi:http` whose `Method` is in scope.
macro_rules! bound_setters {
    ($types:expr, $resource:literal, $host:ident, $request:ty) => {
        let mut types = $types;
        macro_rules! bounded {
            ($name:literal, $setter:ident, $ty:ty, $text:pat => $length:expr) => {
                types.func_wrap(
                    concat!("[method]", $resource, ".", $name),
                    |mut store: StoreContextMut<CellState>, (request, value): (Resource<$request>, $ty)| match &value {
                        $text if $length > toolcell_core::services::http::MAX_URL => Ok((Err(()),)),
                        _ => {
                            let mut http = wasmtime_wasi_http::WasiHttpView::http(store.data_mut());
                            Ok(($host::$setter(&mut http, request, value)?,))
                        }
                    },
                )
            };
        }
        bounded!("set-method", set_method, Method, Method::Other(text) => text.len())?;
        bounded!("set-authority", set_authority, Option<String>, Some(text) => text.len())?;
        bounded!("set-path-with-query", set_path_with_query, Option<String>, Some(text) => text.len())?;
    };
}

pub(super) use bound_setters;

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    bound_setters!(
        linker.instance("wasi:http/types@0.2.12")?,
        "outgoing-request",
        HostOutgoingRequest,
        OutgoingRequest
    );
    Ok(())
}
