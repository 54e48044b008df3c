//! The messages that a server has sent and that the test has not yet looked at.

use super::patiently;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;

#[derive(Default)]
pub(super) struct Inbox {
    messages: Mutex<Vec<Value>>,
    closed: Mutex<Option<String>>,
    changed: Notify,
}

impl Inbox {
    /// Whatever is not JSON-RPC fails the test.
    pub(super) fn put(&self, bytes: &[u8]) {
        match serde_json::from_slice::<Value>(bytes) {
            Ok(message) if message["jsonrpc"] == "2.0" || message.is_array() => self.messages.lock().push(message),
            _ => self.close(format!("the server sent {:.500}", String::from_utf8_lossy(bytes))),
        }
        self.changed.notify_waiters();
    }

    pub(super) fn close(&self, why: String) {
        self.closed.lock().get_or_insert(why);
        self.changed.notify_waiters();
    }

    pub(super) async fn take(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let waiting = async {
            loop {
                let changed = self.changed.notified();
                {
                    let mut messages = self.messages.lock();
                    if let Some(index) = messages.iter().position(&wanted) {
                        return messages.remove(index);
                    }
                    if let Some(why) = &*self.closed.lock() {
                        panic!("{why}, while the test waited for {what}; unread: {:.2000}", Value::from(&messages[..]));
                    }
                }
                changed.await;
            }
        };
        patiently(what, waiting).await
    }

    pub(super) fn drain(&self) -> Vec<Value> {
        std::mem::take(&mut self.messages.lock())
    }
}
