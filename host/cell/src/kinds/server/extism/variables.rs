//! A plug-in's variables. They are in the key-value store if that is granted, and otherwise last as long as the instance.

use super::environment::{Caller, HostFailure};
use crate::sandbox::CellState;
use serde_bytes::ByteBuf;
use toolcell_core::services::store::{StoreFailure, StoreOperation, StoreRequest};
use wasmtime::Linker;

/// Extism has this limit too.
const MAX_IN_INSTANCE: usize = 1 << 20;
const OVERHEAD: usize = 48;

pub(super) fn link(linker: &mut Linker<CellState>, module: &str) -> wasmtime::Result<()> {
    linker.func_wrap_async(module, "var_get", |mut caller: Caller, (key,): (u64,)| {
        Box::new(async move {
            let state = caller.data_mut();
            let key = state.extism_memory().take(key);
            let value = match state.scope().policy.settings.has_store {
                true => ask_store(state, key, StoreOperation::Get).await?,
                false => state.extism().variables.get(&key).cloned(),
            };
            Ok(state.extism_memory().store(&value.unwrap_or_default())?)
        })
    })?;
    linker.func_wrap_async(module, "var_set", |mut caller: Caller, (key, value): (u64, u64)| {
        Box::new(async move {
            let state = caller.data_mut();
            let [key, value] = [key, value].map(|block| state.extism_memory().take(block));
            let value = Some(value).filter(|value| !value.is_empty());
            match state.scope().policy.settings.has_store {
                true => Ok(ask_store(state, key, StoreOperation::Put(value.map(ByteBuf::from))).await.map(drop)?),
                false => Ok(set_in_instance(state, key, value)?),
            }
        })
    })?;
    Ok(())
}

async fn ask_store(
    state: &mut CellState,
    key: Vec<u8>,
    operation: StoreOperation,
) -> Result<Option<Vec<u8>>, HostFailure> {
    let key = String::from_utf8(key).map_err(|_| HostFailure("the name of a variable is no text".into()))?;
    let answer = match (StoreRequest { bucket: String::new(), key, operation }) {
        request if request.is_too_long() => Err(StoreFailure::TooLong),
        request => state.host().ask(request).await.unwrap_or(Err(StoreFailure::Denied)),
    };
    answer.map(|answer| answer.value.map(ByteBuf::into_vec)).map_err(|failure| HostFailure(failure.to_string()))
}

fn set_in_instance(state: &mut CellState, key: Vec<u8>, value: Option<Vec<u8>>) -> Result<(), HostFailure> {
    let extism = state.extism();
    let size = |value: Option<&Vec<u8>>| value.map_or(0, |value| key.len() + value.len() + OVERHEAD);
    let total = extism.variables_size - size(extism.variables.get(&key)) + size(value.as_ref());
    if total > MAX_IN_INSTANCE {
        return Err(HostFailure("its variables would hold more than 1 MiB; grant it `keyvalue` for more".into()));
    }
    extism.variables_size = total;
    match value {
        Some(value) => extism.variables.insert(key, value),
        None => extism.variables.remove(&key),
    };
    Ok(())
}
