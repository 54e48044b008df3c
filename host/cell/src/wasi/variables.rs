//! `wasi:config`, which shows the same values as the environment.

use crate::sandbox::CellState;
use toolcell_core::{Lacking, Remedy, text};
use wasmtime::component::{ComponentType, Linker, Lower};

/// Pre-release versions match only exactly, and components in use import one or the other.
const VERSIONS: [&str; 2] = ["0.2.0-draft", "0.2.0-rc.1"];

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "part of the interface's type, though reading a map cannot fail")]
enum Error {
    #[component(name = "upstream")]
    Upstream(String),
    #[component(name = "io")]
    Io(String),
}

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    for version in VERSIONS {
        let mut interface = linker.instance(&format!("wasi:config/store@{version}"))?;
        interface.func_wrap("get", |mut store, (key,): (String,)| {
            let state = store.data_mut();
            let value = state.scope().policy.settings.env.get(&key).map(|value| value.expose().to_owned());
            if value.is_none() {
                let key = text::name(&key);
                state.deny(format!("the variable `{key}`"), Remedy::offer(Lacking::Variable(key)));
            }
            Ok((Ok::<_, Error>(value),))
        })?;
        interface.func_wrap("get-all", |mut store, ()| {
            let env = &store.data_mut().scope().policy.settings.env;
            let pairs: Vec<_> = env.iter().map(|(name, value)| (name.clone(), value.expose().to_owned())).collect();
            Ok((Ok::<_, Error>(pairs),))
        })?;
    }
    Ok(())
}
