//! A task, as a client that declares the extension sees it.

use super::{Client, Reply, until};
use serde_json::{Value, json};

pub(crate) struct Task(pub(crate) Value);

impl Client {
    /// A request that declares the tasks extension.
    pub(crate) async fn request_with_tasks(&self, method: &str, mut params: Value) -> Reply {
        let able = json!({ "elicitation": {}, "extensions": { "io.modelcontextprotocol/tasks": {} } });
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = able;
        self.request(method, params).await
    }

    pub(crate) async fn call_with_tasks(&self, tool: &str, arguments: Value) -> Reply {
        self.request_with_tasks("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }

    /// A call that must become a task.
    pub(crate) async fn start_task(&self, tool: &str, arguments: Value) -> Task {
        let reply = self.call_with_tasks(tool, arguments).await;
        assert_eq!(reply.result()["resultType"], "task", "{reply}");
        Task(reply.result()["taskId"].clone())
    }
}

impl Task {
    pub(crate) async fn ask(&self, client: &Client, method: &str) -> Reply {
        client.request_with_tasks(method, json!({ "taskId": self.0 })).await
    }

    /// Waits until it no longer works. The reply has its `result` or its `error`, as that of an ordinary call would.
    pub(crate) async fn when(&self, client: &Client, status: &str) -> Reply {
        let mut seen = Value::Null;
        until(status, async || {
            seen = self.ask(client, "tasks/get").await.result().clone();
            seen["status"] != "working"
        })
        .await;
        assert_eq!(seen["status"], status, "{seen}");
        Reply(seen)
    }

    /// Answers its first open question, and gives the message of that.
    pub(crate) async fn answer(&self, client: &Client, content: Value) -> String {
        let asking = self.when(client, "input_required").await;
        let (key, question) = asking.0["inputRequests"].as_object().unwrap().iter().next().unwrap();
        let responses = json!({ key: { "action": "accept", "content": content } });
        client
            .request_with_tasks("tasks/update", json!({ "taskId": self.0, "inputResponses": responses }))
            .await
            .result();
        question["params"]["message"].as_str().unwrap().into()
    }
}
