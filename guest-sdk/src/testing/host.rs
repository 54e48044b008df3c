//! The native twins of the host's imports.

use super::Event;
use crate::Result;
pub(crate) use crate::bindings::mcp::toolcell::mcp::calls::CallError;
use crate::call::Level;
use crate::http::{Request, Response, Target};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

type Server = Rc<dyn Fn(&Request) -> Response>;
type Tool = Rc<dyn Fn(Value) -> Value>;
type Entries = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub(super) struct Host {
    pub(super) events: Vec<Event>,
    pub(super) answers: BTreeMap<String, String>,
    pub(super) state: Option<String>,
    pub(super) server: Option<Server>,
    pub(super) tools: BTreeMap<String, Tool>,
    buckets: BTreeMap<String, Entries>,
}

thread_local! {
    pub(super) static HOST: RefCell<Host> = RefCell::default();
}

fn record(event: Event) {
    HOST.with_borrow_mut(|host| host.events.push(event));
}

pub(crate) fn report_panics() {}

pub(crate) fn progress(done: f64, total: Option<f64>, message: Option<&str>) {
    record(Event::Progress { done, total, message: message.map(Into::into) });
}

pub(crate) fn log(level: Level, json: &str) {
    record(Event::Log { level, data: serde_json::from_str(json).unwrap_or_default() });
}

pub(crate) fn list_changed(feature: &str) {
    record(Event::ListChanged(feature.into()));
}

pub(crate) fn resource_updated(uri: &str) {
    record(Event::ResourceUpdated(uri.into()));
}

pub(crate) fn answer(key: &str) -> Option<String> {
    HOST.with_borrow(|host| host.answers.get(key).cloned())
}

pub(crate) fn state() -> Option<String> {
    HOST.with_borrow(|host| host.state.clone())
}

pub(crate) fn can_ask(_: &str) -> bool {
    true
}

pub(crate) fn caller() -> Option<String> {
    None
}

pub(crate) fn time_left() -> f64 {
    30.0
}

pub(crate) fn is_new() -> bool {
    true
}

pub(crate) fn list_tools() -> Result<String, CallError> {
    let entry = |name: &String| json!({ "name": name, "inputSchema": { "type": "object" } });
    Ok(HOST.with_borrow(|host| host.tools.keys().map(entry).collect::<Value>().to_string()))
}

pub(crate) fn call_tool(name: &str, arguments: &str) -> Result<String, CallError> {
    let missing =
        || CallError { kind: "not-found".into(), message: format!("call `testing::offer_tool` for `{name}` first") };
    let tool = HOST.with_borrow(|host| host.tools.get(name).cloned()).ok_or_else(missing)?;
    Ok(tool(serde_json::from_str(arguments).unwrap_or_default()).to_string())
}

pub(crate) fn meta() -> String {
    "{}".into()
}

pub(crate) fn send(request: &Request, _: &Target) -> Result<Response> {
    let server = HOST.with_borrow(|host| host.server.clone());
    Ok(server.ok_or("a native test has no network; call `testing::serve_http` first")?(request))
}

pub(crate) struct Bucket(String);

impl Bucket {
    fn with<T>(&self, act: impl FnOnce(&mut Entries) -> T) -> Result<T> {
        Ok(HOST.with_borrow_mut(|host| act(host.buckets.entry(self.0.clone()).or_default())))
    }

    pub(crate) fn open(name: &str) -> Result<Self> {
        Ok(Self(name.into()))
    }

    pub(crate) fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.with(|entries| entries.get(key).cloned())
    }

    pub(crate) fn set(&self, key: &str, value: &[u8]) -> Result<()> {
        self.with(|entries| drop(entries.insert(key.into(), value.into())))
    }

    pub(crate) fn delete(&self, key: &str) -> Result<()> {
        self.with(|entries| drop(entries.remove(key)))
    }

    pub(crate) fn keys(&self) -> Result<Vec<String>> {
        self.with(|entries| entries.keys().cloned().collect())
    }

    pub(crate) fn increment(&self, key: &str, delta: u64) -> Result<u64> {
        let old: u64 = self.get(key)?.map_or(Ok(0), |bytes| String::from_utf8_lossy(&bytes).parse())?;
        let new = old.checked_add(delta).ok_or("the counter would overflow")?;
        self.set(key, new.to_string().as_bytes())?;
        Ok(new)
    }
}
