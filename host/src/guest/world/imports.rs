//! `toolcell:mcp/call` and `toolcell:mcp/changes`.

use super::Level;
use super::bindings::toolcell::mcp::{call, changes, types};
use crate::guest::program::Above;
use crate::sandbox::{Fault, FaultKind, State};
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

/// The request that a guest serves. No method waits, and each takes whatever the guest passed.
pub trait Port: Send + Sync {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>);
    fn log(&self, level: Level, json: &str);
    fn answer(&self, key: &str) -> Option<String>;
    fn state(&self) -> Option<String>;
    fn can_ask(&self, kind: &str) -> bool;
    fn meta(&self) -> String;
    fn list_changed(&self, feature: &str);
    fn resource_updated(&self, uri: &str);
}

pub(in crate::guest) fn link(linker: &mut Linker<State<Above>>) -> Result<()> {
    super::bindings::Server::add_to_linker::<_, HasSelf<_>>(linker, |state| &mut state.above)
}

impl types::Host for Above {}

impl call::Host for Above {
    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> Result<()> {
        self.0.iter().for_each(|port| port.progress(done, total, message.as_deref()));
        Ok(())
    }

    fn log(&mut self, level: Level, data: String) -> Result<()> {
        self.0.iter().for_each(|port| port.log(level, &data));
        Ok(())
    }

    fn answer(&mut self, key: String) -> Result<Option<String>> {
        Ok(self.0.as_ref().and_then(|port| port.answer(&key)))
    }

    fn state(&mut self) -> Result<Option<String>> {
        Ok(self.0.as_ref().and_then(|port| port.state()))
    }

    fn can_ask(&mut self, kind: String) -> Result<bool> {
        Ok(self.0.as_ref().is_some_and(|port| port.can_ask(&kind)))
    }

    fn meta(&mut self) -> Result<String> {
        Ok(self.0.as_ref().map_or_else(|| "{}".into(), |port| port.meta()))
    }

    fn panic(&mut self, message: String) -> Result<()> {
        let separator = if message.starts_with("at ") { "" } else { ":" };
        Err(Fault::new(FaultKind::Panic, format_args!("panicked{separator} {message}")).into())
    }
}

impl changes::Host for Above {
    fn list_changed(&mut self, feature: String) -> Result<()> {
        self.0.iter().for_each(|port| port.list_changed(&feature));
        Ok(())
    }

    fn resource_updated(&mut self, uri: String) -> Result<()> {
        self.0.iter().for_each(|port| port.resource_updated(&uri));
        Ok(())
    }
}
