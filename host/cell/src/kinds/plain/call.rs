//! Calls one exported function with arguments that were sent as JSON.

use super::encode::{self, Output};
use super::{Argument, Function, Type, streams, typed};
use crate::instance::{ActiveCell, Collector, GuestCall, Linked, export};
use ahash::HashMap;
use std::sync::Arc;
use toolcell_core::{Fault, FaultKind, GuestError, Reservation, Returned, lane, parse_arguments};
use wasmtime::component::{Component, ComponentExportIndex, Val};
use wasmtime::error::Context;

pub(crate) struct Guest {
    linked: Arc<Linked>,
    /// By the name of the tool.
    functions: HashMap<String, (Function, ComponentExportIndex)>,
}

impl Guest {
    /// Returns `None` if the component lacks one of the functions.
    pub(in crate::kinds) fn of(component: &Component, linked: &Arc<Linked>, functions: &[Function]) -> Option<Self> {
        let find = |function: &Function| {
            let index = export(component, function.interface.as_deref(), &function.name)?;
            Some((function.tool.clone(), (function.clone(), index)))
        };
        Some(Self { linked: linked.clone(), functions: functions.iter().map(find).collect::<Option<_>>()? })
    }

    pub(in crate::kinds) async fn call_tool(
        &self,
        call: &GuestCall<'_>,
        name: &str,
        json: &str,
    ) -> Result<Returned, GuestError> {
        let unknown = || Fault::new(FaultKind::Host, "is in the lock file and not in the component; lock it again");
        let (function, index) = self.functions.get(name).ok_or_else(unknown)?;
        let (arguments, arguments_memory) = decode_arguments(call, function, json).await?;
        let limits = call.scope.limits();

        let mut active = ActiveCell::open(&self.linked, call)?;
        let run = async {
            let (store, instance) = active.instantiate().await?;
            let export = instance.get_func(&mut *store, index).context("an export is missing")?;
            if let Some(typed) = typed::path(function) {
                return typed(store, export, arguments).await;
            }
            if function.result.as_ref().is_some_and(Type::has_lists) {
                // Wasmtime counts each element of a list at the size of a `Val`, many times its size in JSON.
                store.set_hostcall_fuel(store.hostcall_fuel().max(limits.memory.0));
                lane::step_aside().await;
            }
            let arguments: Vec<_> = arguments.into_iter().map(Val::from).collect();
            let mut results = vec![Val::Bool(false); usize::from(function.result.is_some())];
            export.call_async(&mut *store, &arguments, &mut results).await?;
            match results.pop() {
                Some(value) if function.returns_streams => {
                    Box::pin(streams::collect(store, &Collector::new(call.scope), value)).await
                }
                value => Ok(Output::Value(value)),
            }
        };
        let returned = run.await;
        let returned = active.finish(returned)?;
        drop(arguments_memory);

        let _returned_memory = call.scope.memory.reserve(returned.size())?;
        lane::before_work_on(returned.size()).await;
        Ok(Returned::Tool(encode::result(function.result.as_ref(), returned, limits)?))
    }
}

/// Decoding is also the check against the schema, which was made from the same types.
async fn decode_arguments(
    call: &GuestCall<'_>,
    function: &Function,
    json: &str,
) -> Result<(Vec<Argument>, Reservation), GuestError> {
    let (mut tree, _tree_memory) = parse_arguments(call.scope, json).await?;
    let mut memory = call.scope.memory.empty_reservation();
    let mut refusal = None;
    let mut pay = |bytes| memory.grow(bytes).map_err(|fault| refusal = Some(fault)).is_ok();
    let decoded = function.decode(&mut tree, call.scope.limits(), &mut pay);
    match (refusal, decoded) {
        (Some(fault), _) => Err(fault.into()),
        (None, decoded) => Ok((decoded.map_err(GuestError::BadArguments)?, memory)),
    }
}
