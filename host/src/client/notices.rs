//! Shows a server's progress and log messages as they arrive.
//!
//! rmcp would give each a task of its own, which might run out of order, or not before the program ends.

use crate::terminal::{self, DIM};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage, ServerNotification};
use rmcp::transport::Transport;
use toolcell_core::text;

pub(super) struct ShowingNotices<T>(pub(super) T);

impl<T: Transport<RoleClient>> Transport<RoleClient> for ShowingNotices<T> {
    type Error = T::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.0.receive().await?;
        if let ServerJsonRpcMessage::Notification(notice) = &message {
            show(&notice.notification);
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}

#[expect(deprecated, reason = "servers still log this way")]
fn show(notice: &ServerNotification) {
    match notice {
        ServerNotification::ProgressNotification(progress) => {
            let report = &progress.params;
            let total = report.total.map(|total| format!("/{total}")).unwrap_or_default();
            let message = text::line(report.message.as_deref().unwrap_or_default(), 200);
            terminal::say(format_args!("{DIM}progress {}{total}{DIM:#} {message}", report.progress));
        }
        ServerNotification::LoggingMessageNotification(message) => {
            let log = &message.params;
            let said = log.data.as_str().map_or_else(|| log.data.to_string(), String::from);
            let level = format!("{:?}", log.level).to_lowercase();
            terminal::say(format_args!("{DIM}{level}{DIM:#} {}", text::line(&said, 2000)));
        }
        _ => {}
    }
}
