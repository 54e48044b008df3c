//! How a running guest reaches the server's other tools.

use crate::sandbox::broker::{ToolAnswer, ToolErrorKind, ToolRequest};
use crate::sandbox::{CallScope, Remedy};
use futures_util::future::BoxFuture;

/// The server's other tools, as far as one call may use them.
pub trait NestedCalls: Send + Sync {
    fn serve(&self, request: ToolRequest) -> BoxFuture<'_, ToolAnswer>;
}

/// A call has `nested_calls` if its component is granted any.
pub async fn serve_tool_request(
    scope: &CallScope,
    nested_calls: Option<&dyn NestedCalls>,
    request: ToolRequest,
) -> ToolAnswer {
    match (nested_calls, request) {
        (Some(nested_calls), request) => nested_calls.serve(request).await,
        (None, ToolRequest::List) => Ok("[]".into()),
        (None, ToolRequest::Call { .. }) => {
            scope.access.deny("calling another tool", Remedy::grant(r#"calls = ["component/tool"]"#));
            Err(ToolErrorKind::NotFound.with("calling other tools is not granted"))
        }
    }
}
