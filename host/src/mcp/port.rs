//! What a running guest can say to the client and learn of the request.

use super::changes::Change;
use super::client::{Client, level_name};
use super::dispatch::{Received, Request};
use super::rate::Pace;
use super::rounds::Memory;
use super::{lower, questions};
use crate::catalog::{Component, List};
use crate::guest::{self, Level};
use crate::json::{self, Slice};
use crate::jsonrpc::{self, Id};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use std::sync::Arc;
use std::time::Duration;

/// A call may send this many notices of each kind at once, and then one in each interval.
const BURST: u32 = 200;
const INTERVAL: Duration = Duration::from_millis(50);
const MAX_NOTICE: usize = 16 * 1024;

/// One for a whole request, so that progress keeps rising across an older client's rounds.
pub(super) struct Port {
    request: Arc<Received>,
    component: Arc<Component>,
    client: Client,
    progress_token: Option<Id>,
    meta: Option<Slice>,
    pub(super) memory: Mutex<Memory>,
    sent: Mutex<Sent>,
}

#[derive(Default)]
struct Sent {
    progress: Option<f64>,
    paces: [Pace; 3],
    lists: Vec<List>,
    dropped: usize,
}

enum Notice {
    Progress,
    Log,
    Update,
}

impl Port {
    pub(super) fn new(request: &Request, component: &Arc<Component>, memory: Memory) -> Arc<Self> {
        Arc::new(Self {
            request: request.received.clone(),
            component: component.clone(),
            client: request.client,
            progress_token: request.meta.progress_token.and_then(Id::parse),
            meta: request.params.meta.and_then(|meta| request.message.share(meta)),
            memory: Mutex::new(memory),
            sent: Mutex::default(),
        })
    }

    fn may_send(&self, notice: Notice) -> bool {
        let sent = &mut *self.sent.lock();
        let is_within_rate = sent.paces[notice as usize].admit(INTERVAL, BURST).is_ok();
        sent.dropped += usize::from(!is_within_rate);
        is_within_rate
    }

    fn send(&self, method: &'static str, params: &Value) {
        if let Some(outbox) = self.request.exchange.outbox.as_ref().filter(|_| !self.request.cancel.is_aborted())
            && !outbox.offer(jsonrpc::notification(method, params))
        {
            self.sent.lock().dropped += 1;
        }
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        if let dropped @ 1.. = self.sent.get_mut().dropped {
            tracing::info!(component = %self.component.policy.name, "dropped {dropped} notices that came too fast for the client");
        }
    }
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_NOTICE)]
}

impl guest::Port for Port {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        let Some(token) = &self.progress_token else { return };
        if !done.is_finite()
            || self.sent.lock().progress.is_some_and(|last| done <= last)
            || !self.may_send(Notice::Progress)
        {
            return;
        }
        self.sent.lock().progress = Some(done);
        let mut params = json!({ "progressToken": token, "progress": number(done) });
        if let Some(total) = total.filter(|total| total.is_finite()) {
            params["total"] = number(total);
        }
        if let Some(message) = message.filter(|_| lower::has_progress_messages(self.client.revision)) {
            params["message"] = shortened(message).into();
        }
        self.send("notifications/progress", &params);
    }

    fn log(&self, level: Level, json: &str) {
        if self.client.log_level.is_some_and(|lowest| level as u8 >= lowest as u8) && self.may_send(Notice::Log) {
            let json = shortened(json);
            let parsed =
                serde_json::from_str(json).ok().filter(|_| json::Shape::of(json.as_bytes()).depth <= json::MAX_DEPTH);
            let (logger, data) = (self.component.policy.name.as_str(), parsed.unwrap_or_else(|| Value::from(json)));
            self.send("notifications/message", &json!({ "level": level_name(level), "logger": logger, "data": data }));
        }
    }

    fn answer(&self, key: &str) -> Option<String> {
        self.memory.lock().answers.get(key).map(|answer| answer.get().to_owned())
    }

    fn state(&self) -> Option<String> {
        self.memory.lock().state.clone()
    }

    fn can_ask(&self, kind: &str) -> bool {
        let is_reachable = self.client.revision.is_stateless() || self.request.exchange.outbox.is_some();
        is_reachable && questions::is_possible(kind, &self.component.policy.settings.asking, self.client.abilities)
    }

    fn meta(&self) -> String {
        let meta = self.meta.as_ref().and_then(|meta| serde_json::from_str(meta.get()).ok());
        let mut holder = Map::from_iter([("_meta".to_owned(), meta.unwrap_or_else(|| json!({})))]);
        guest::strip_protocol_meta(&mut holder);
        holder["_meta"].to_string()
    }

    fn list_changed(&self, feature: &str) {
        let list = match feature {
            "tools" => List::Tools,
            "prompts" => List::Prompts,
            "resources" => List::Resources,
            _ => return,
        };
        let lists = &mut self.sent.lock().lists;
        if !lists.contains(&list) {
            lists.push(list);
            self.request.server.changes.publish(Change::List(list));
        }
    }

    fn resource_updated(&self, uri: &str) {
        if uri.len() <= super::targets::MAX_URI
            && self.may_send(Notice::Update)
            && let Some((item, _)) = self.request.server.catalog.now().resource(uri)
            && *item.owner() == self.component.policy.name
        {
            self.request.server.changes.publish(Change::Resource {
                uri: uri.into(),
                owner: item.owner().clone(),
                name: item.name().into(),
            });
        }
    }
}

/// 50, not 50.0.
fn number(value: f64) -> Value {
    let whole = value as i32;
    if f64::from(whole) == value { whole.into() } else { value.into() }
}
