//! The client behind a request, as a running call sees it.

use crate::catalog::Component;
use crate::invoke::{Asked, Peer, Questions, Unanswered, may_ask};
use crate::jsonrpc;
use crate::mcp::Outbox;
use crate::mcp::connection::Change;
use crate::mcp::request::params::MAX_URI;
use crate::mcp::request::{Progress, Received, Request};
use crate::mcp::revisions::Client;
use crate::mcp::rounds::{adapt_to_client, ask_in_session};
use crate::mcp::tasks::{Promotion, RunningTask};
use crate::services::ClientLink;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use std::sync::Arc;
use std::time::Duration;
use toolcell_core::json::{self, Extent, SharedText};
use toolcell_core::services::client::{Level, MAX_NOTICE, Notice};
use toolcell_core::{List, RateLimiter, strip_protocol_meta, text};

/// A call may send this many notices of each kind at once, and then one in each interval.
const BURST: u32 = 200;
const INTERVAL: Duration = Duration::from_millis(50);
/// One client can have about this many.
const MAX_SUBSCRIPTIONS: usize = 1024;
const CALL_IT_DIRECTLY: &str =
    "this client cannot be asked in the middle of another tool's call; call the tool directly";

/// There is one for a whole request, so that its rates hold across an older client's rounds.
pub(super) struct ClientPeer {
    request: Arc<Received>,
    component: Arc<Component>,
    client: Client,
    progress: Option<Arc<Progress>>,
    /// It has this if its call may become a task, which then takes the place of the connection.
    promotion: Option<Arc<Promotion>>,
    meta: Option<SharedText>,
    sent: Mutex<Sent>,
    is_nested: bool,
}

#[derive(Default)]
struct Sent {
    /// There is one for each kind of [`NoticeKind`].
    rates: [RateLimiter; 3],
    lists: Vec<List>,
    dropped: usize,
}

enum NoticeKind {
    Progress,
    Log,
    Update,
}

impl ClientPeer {
    pub(super) fn new(request: &Request, component: &Arc<Component>, promotion: Option<Arc<Promotion>>) -> Arc<Self> {
        Arc::new(Self {
            request: request.received.clone(),
            component: component.clone(),
            client: request.client,
            progress: request.progress.clone(),
            promotion,
            meta: request.params.meta.map(|meta| request.message.share(meta)),
            sent: Mutex::default(),
            is_nested: false,
        })
    }

    fn may_send(&self, notice: NoticeKind) -> bool {
        let sent = &mut *self.sent.lock();
        let is_within_rate = sent.rates[notice as usize].admit(INTERVAL, BURST).is_ok();
        sent.dropped += usize::from(!is_within_rate);
        is_within_rate
    }

    fn task(&self) -> Option<Arc<RunningTask>> {
        self.promotion.as_ref()?.task()
    }

    /// There is none once the request has been cancelled, or has been answered with a task.
    fn outbox(&self) -> Option<&Outbox> {
        self.request.exchange.outbox.as_ref().filter(|_| !self.request.cancel.is_aborted() && self.task().is_none())
    }

    /// `offer` says whether the client had room.
    fn send(&self, offer: impl FnOnce(&Outbox) -> bool) {
        if self.outbox().is_some_and(|outbox| !offer(outbox)) {
            self.sent.lock().dropped += 1;
        }
    }

    async fn put(&self, mut questions: Questions) -> Result<Asked, Unanswered> {
        questions.iter_mut().try_for_each(|(_, question)| adapt_to_client(question, self.client))?;
        if !self.client.revision.is_stateless() {
            self.progress.as_ref().inspect(|progress| progress.release());
            return ask_in_session(&self.request, questions).await.map(Asked::Answered);
        }
        let task = match &self.promotion {
            // Only a task can wait for the answer while the outer call stays where it is.
            Some(promotion) if self.is_nested => promotion.demand().await,
            Some(promotion) => promotion.forgo().await,
            None => None,
        };
        match task {
            Some(task) => task.ask(&self.request, questions).await.map(Asked::Answered),
            None if self.is_nested => Err(Unanswered::Refused(CALL_IT_DIRECTLY.into())),
            None => Ok(Asked::Deferred(questions)),
        }
    }
}

impl Drop for ClientPeer {
    fn drop(&mut self) {
        if let dropped @ 1.. = self.sent.get_mut().dropped {
            tracing::info!("dropped {dropped} notices that came too fast for the client");
        }
    }
}

fn shortened(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_NOTICE)]
}

impl Peer for ClientPeer {
    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        if let Some(promotion) = self.promotion.as_ref().filter(|promotion| promotion.is_at_once) {
            return Some(promotion.demand().map(drop).boxed());
        }
        self.outbox().filter(|outbox| !outbox.has_room()).map(|outbox| outbox.room().boxed())
    }

    fn admitted(&self) {
        if let Some(outbox) = &self.request.exchange.outbox {
            outbox.mark_admitted();
        }
        self.progress.as_ref().inspect(|progress| progress.release());
    }

    fn for_nested(&self, component: &Arc<Component>) -> Arc<dyn Peer> {
        Arc::new(Self {
            request: self.request.clone(),
            component: component.clone(),
            client: self.client,
            progress: None,
            promotion: self.promotion.clone(),
            meta: None,
            sent: Mutex::default(),
            is_nested: true,
        })
    }

    fn ask(&self, questions: Questions) -> BoxFuture<'_, Result<Asked, Unanswered>> {
        if self.is_nested {
            return futures_util::future::err(Unanswered::Refused("another tool has called it".into())).boxed();
        }
        self.put(questions).boxed()
    }

    fn ask_for_approval(&self, question: Questions) -> BoxFuture<'_, Result<Asked, Unanswered>> {
        self.put(question).boxed()
    }
}

impl ClientLink for ClientPeer {
    fn notify(&self, notice: Notice) {
        match notice {
            Notice::Progress { done, total, message } => self.progress(done, total, message.as_deref()),
            Notice::Log { level, json } => self.log(level, &json),
            Notice::ListChanged(feature) => self.list_changed(&feature),
            Notice::ResourceUpdated(uri) => self.resource_updated(&uri),
            Notice::WorkPending => {}
        }
    }

    fn can_ask(&self, kind: &str) -> bool {
        let is_reachable = self.client.revision.is_stateless() || self.request.exchange.outbox.is_some();
        !self.is_nested
            && is_reachable
            && self.client.abilities.has(kind)
            && may_ask(kind, &self.component.settings.questions)
    }

    fn subscriptions(&self) -> Vec<String> {
        let (services, caller) = (&self.request.services, &self.request.exchange.caller);
        let uris = caller.tenant_id().map(|tenant| services.changes.listeners.uris_of(&tenant)).unwrap_or_default();
        let snapshot = services.catalog.now_for(caller);
        // A server must not learn what the caller reads of other components.
        let is_its_own = |uri: &String| {
            let item =
                snapshot.resource(uri).map(|(item, _)| item).filter(|it| *it.owner() == self.component.policy.name);
            item.is_some_and(|item| caller.may_use(item.owner(), item.name()))
        };
        uris.into_iter().take(MAX_SUBSCRIPTIONS).filter(is_its_own).collect()
    }

    fn meta(&self) -> String {
        let meta = self.meta.as_ref().and_then(|meta| serde_json::from_str(meta.get()).ok());
        let mut holder = Map::from_iter([("_meta".to_owned(), meta.unwrap_or_else(|| json!({})))]);
        strip_protocol_meta(&mut holder);
        holder["_meta"].to_string()
    }
}

impl ClientPeer {
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        if let Some(task) = self.task().filter(|_| !self.is_nested) {
            if self.may_send(NoticeKind::Progress) {
                let count = || total.map_or(format!("{done} done"), |total| format!("{done} of {total} done"));
                task.set_message(text::line(&message.map_or_else(count, String::from), 1000));
            }
        } else if let Some(progress) = self.progress.as_ref().filter(|progress| progress.rises_with(done))
            && self.may_send(NoticeKind::Progress)
        {
            self.send(|outbox| progress.report(outbox, done, total, message.map(shortened)));
        }
    }

    fn log(&self, level: Level, json: &str) {
        if self.client.log_level.is_some_and(|lowest| level >= lowest) && self.may_send(NoticeKind::Log) {
            let json = shortened(json);
            let is_shallow = Extent::of(json.as_bytes()).depth <= json::MAX_DEPTH;
            let data = is_shallow.then(|| json::parse(json).ok()).flatten().unwrap_or_else(|| Value::from(json));
            let logger = self.component.policy.name.as_str();
            let params = json!({ "level": level.name(), "logger": logger, "data": data });
            self.send(|outbox| outbox.offer(jsonrpc::notification("notifications/message", &params)));
        }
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
            self.request.services.changes.publish(Change::List(list), None);
        }
    }

    fn resource_updated(&self, uri: &str) {
        if uri.len() <= MAX_URI
            && self.may_send(NoticeKind::Update)
            && let Some((item, _)) = self.request.services.catalog.now_for(&self.request.exchange.caller).resource(uri)
            && *item.owner() == self.component.policy.name
        {
            // What one caller's instance of a server says is that caller's business alone.
            let only_for = match self.request.exchange.caller.tenant_id() {
                _ if !self.component.is_foreign_server() => None,
                None => return,
                tenant => tenant,
            };
            let change = Change::Resource { uri: uri.into(), owner: item.owner().clone(), name: item.name().into() };
            self.request.services.changes.publish(change, only_for);
        }
    }
}
