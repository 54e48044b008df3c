//! Components that know nothing of toolcell: each exported function is a tool.
//!
//! One [`Type`] drives the schema, the decoder and the encoder, so they cannot drift apart.

mod decode;
mod docs;
mod encode;
mod exports;
mod schema;
mod typed;
mod types;

pub use decode::{Argument, Decoded};
pub use encode::Json;
pub(super) use exports::describe;
pub use types::{Function, Integer, Type};

use super::Complete;
use super::program::{Cell, Entered};
use crate::lane;
use crate::sandbox::Fault;
use encode::Returned;
use std::pin::pin;
use wasmtime::component::{ComponentExportIndex, Val};
use wasmtime::error::Context;

pub(super) async fn call(
    entered: Entered<'_>,
    export: ComponentExportIndex,
    function: &Function,
    decoded: Decoded,
) -> Result<Complete, Fault> {
    let Entered { mut cell, pre, policy } = entered;
    let (limits, typed) = (policy.limits(), typed::path(function));
    cell.reserve(decoded.size)?;
    let store = cell.store();
    if typed.is_none() && function.result.as_ref().is_some_and(Type::has_lists) {
        // Wasmtime counts each element of a list at the size of a `Val`, many times its size in JSON.
        store.set_hostcall_fuel(store.hostcall_fuel().max(limits.memory.0));
    }
    let work = async {
        let instance = pre.instantiate_async(&mut *store).await?;
        let export = instance.get_func(&mut *store, export).context("an export is missing")?;
        if let Some(typed) = typed {
            return typed(store, export, decoded.arguments).await;
        }
        if function.result.as_ref().is_some_and(Type::has_lists) {
            lane::step_aside().await;
        }
        let arguments: Vec<_> = decoded.arguments.into_iter().map(Val::from).collect();
        let mut results = vec![Val::Bool(false); usize::from(function.result.is_some())];
        export.call_async(store, &arguments, &mut results).await?;
        Ok(Returned::Value(results.pop()))
    };
    let returned = Cell::in_time(policy, pin!(work)).await;
    let returned = cell.finish(returned)?;
    lane::before_work_on(returned.size()).await;
    encode::result(function.result.as_ref(), returned, limits)
}
