//! The methods of the tasks extension. They work on the store alone, so the task may run on any replica.

use crate::invoke::MAX_ROUND_BYTES;
use crate::jsonrpc::{Error, code};
use crate::mcp::request::{Handled, MISSING_CAPABILITY, Refusal, Request, params};
use crate::mcp::revisions::TASKS_EXTENSION;
use crate::mcp::rounds::parse_responses;
use crate::mcp::tasks::{Ending, Task, TaskStore};
use crate::services::StoreDown;
use serde_json::{Map, json};
use std::sync::Arc;
use tokio::sync::Notify;
use toolcell_core::{Charge, lane, text};

/// The task that a request names.
struct Found {
    id: String,
    task: Task,
    store: TaskStore,
    /// It has this if it runs in this process.
    wake: Option<Arc<Notify>>,
    memory: Charge,
}

pub(in crate::mcp) async fn get_task(request: &Request<'_>) -> Handled {
    let Found { id, task, memory, .. } = find(request).await?;
    let mut reply = request.respond_with(&Map::new(), task.size(), |out| task.write(&id, out));
    reply.memory = Some(memory);
    Ok(reply)
}

/// An answer to a question that is not open is ignored.
pub(in crate::mcp) async fn update_task(request: &Request<'_>) -> Handled {
    let Found { task, store, wake, .. } = find(request).await?;
    lane::before_work_on(request.message.params().len()).await;
    let mut answers = Vec::new();
    for (key, answer) in parse_responses(request.params.input_responses)? {
        let Some(question) = task.questions.get(&key) else { continue };
        let invalid = |why| Error::invalid_params(format!("the answer to `{}` is not valid: {why}", text::name(&key)));
        let answer = question.kind.check(&answer).map_err(invalid)?;
        let most = MAX_ROUND_BYTES / task.questions.len();
        if answer.get().len() > most {
            return Err(invalid(format!("it is longer than {most} bytes")).into());
        }
        answers.push((key, answer));
    }
    for (key, answer) in answers {
        store.answer(&key, answer.get()).await.map_err(unavailable)?;
    }
    wake.inspect(|wake| wake.notify_one());
    Ok(request.respond(json!({})))
}

pub(in crate::mcp) async fn cancel_task(request: &Request<'_>) -> Handled {
    let Found { task, store, wake, .. } = find(request).await?;
    if !task.has_ended() {
        store.end(&task, Ending::Cancelled).await.map_err(unavailable)?;
    }
    wake.inspect(|wake| wake.notify_one());
    Ok(request.respond(json!({})))
}

pub(super) fn needs_extension() -> Error {
    let needed = json!({ "requiredCapabilities": { "extensions": { TASKS_EXTENSION: {} } } });
    Error::new(MISSING_CAPABILITY, "this request needs a client that declares the tasks extension").with_data(needed)
}

async fn find(request: &Request<'_>) -> Result<Found, Refusal> {
    if !request.client.abilities.tasks {
        return Err(needs_extension().into());
    }
    let (services, caller) = (&request.services, &request.exchange.caller);
    let id = params::text(request.params.task_id, "taskId")?.into_owned();
    let (store, wake) = (TaskStore::new(services, caller, &id), services.tasks.running.get(&id));
    let _turn = services.tasks.reads.acquire().await;
    let task = store.read(wake.is_some()).await.map_err(unavailable)?.filter(|task| task.is_for(caller));
    let task = task.ok_or_else(|| {
        let ttl = services.limits.task_ttl;
        Error::invalid_params(format!(
            "this caller has no task `{}`; one is kept for {ttl} after its end",
            text::name(&id)
        ))
    })?;
    let memory = services.tasks.replies.share(caller.id.as_ref()).charge(task.size());
    let busy = || Error::new(code::UNAVAILABLE, "the server is busy: too many results of tasks wait to be read");
    Ok(Found { id, task, store, wake, memory: memory.ok_or_else(busy)? })
}

fn unavailable(down: StoreDown) -> Error {
    Error::new(code::UNAVAILABLE, down.to_string())
}
