//! A plug-in's variables. They are in the key-value store if that is granted, and otherwise last as long as the instance.

use super::environment::{Caller, HostFailure};
use crate::sandbox::CellState;
use serde_bytes::ByteBuf;
use toolcell_core::services::store::{StoreFailure, StoreOperation, StoreRequest};
use wasmtime::Linker;

pub(super) fn link(linker: &mut Linker<CellState>, module: &str) -> wasmtime::Result<()> {
    linker.func_wrap_async(module, "var_get", |mut caller: Caller, (key,): (u64,)| {
        Box::new(async move {
            let state = caller.data_mut();
            let key = state.extism_memory().take(key)?;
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
            let (key, value) = (state.extism_memory().take(key)?, state.extism_memory().take(value)?);
            let value = Some(value).filter(|value| !value.is_empty());
            match state.scope().policy.settings.has_store {
                true => Ok(ask_store(state, key, StoreOperation::Put(value.map(ByteBuf::from))).await.map(drop)?),
                false => Ok(state.extism().variables.set(key, value).map_err(|why| HostFailure(why.into()))?),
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
