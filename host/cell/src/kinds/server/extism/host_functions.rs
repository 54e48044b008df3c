//! The imports that hyper-mcp adds to Extism's. Unlike the arguments of those, these are the plug-in's to free.

use super::environment::Caller;
use crate::kinds::server::message::roots;
use crate::kinds::server::received::Received;
use crate::sandbox::CellState;
use toolcell_core::Remedy;
use toolcell_core::services::client::MAX_NOTICE;
use wasmtime::Linker;

const MODULE: &str = "extism:host/user";

const NOTICES: [(&str, &str); 3] = [
    ("notify_logging_message", "notifications/message"),
    ("notify_progress", "notifications/progress"),
    ("notify_resource_updated", "notifications/resources/updated"),
];
const LIST_CHANGES: [&str; 3] =
    ["notify_tool_list_changed", "notify_prompt_list_changed", "notify_resource_list_changed"];

const NO_QUESTIONS: &str = "an Extism plug-in cannot put a question to the client";
const NO_KEYRING: &str = "no grant opens the system's keyring or signs in for a plug-in; give it its key in `env`";
/// Each has what it asks for, why it is refused, and the answer that hyper-mcp gives when it cannot do the same.
const REFUSED: [(&str, &str, &str, &str); 4] = [
    ("create_elicitation", "an elicitation", NO_QUESTIONS, r#"{"action":"decline"}"#),
    (
        "create_message",
        "sampling",
        NO_QUESTIONS,
        r#"{"role":"assistant","content":{"type":"text","text":"No sampling"},"model":"","stopReason":"error"}"#,
    ),
    ("get_keyring_secret", "a secret from the keyring", NO_KEYRING, ""),
    ("get_access_token", "an OAuth token", NO_KEYRING, "null"),
];

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    for (name, method) in NOTICES {
        linker.func_wrap(MODULE, name, move |mut caller: Caller, params: u64| {
            let params = Some(caller.data_mut().extism_memory().block(params)).filter(|it| it.len() <= 4 * MAX_NOTICE);
            let params = params.and_then(|params| serde_json::from_slice(params).ok());
            if let Some((notice, _)) = Received::notification(method, params).notice() {
                caller.data_mut().host().notify(notice);
            }
        })?;
    }
    for name in LIST_CHANGES {
        linker.func_wrap(MODULE, name, |mut caller: Caller| {
            let why = Remedy::never("an Extism plug-in keeps the lists that it gave when it was loaded");
            caller.data_mut().deny("a change of its lists", why);
        })?;
    }
    for (name, request, why, answer) in REFUSED {
        linker.func_wrap(MODULE, name, move |mut caller: Caller, _: u64| {
            caller.data_mut().deny(request, Remedy::never(why));
            wasmtime::error::Ok(caller.data_mut().extism_memory().store(answer.as_bytes())?)
        })?;
    }
    // No elicitation has begun, so there is none to complete.
    linker.func_wrap(MODULE, "notify_url_elicitation_completed", |_: u64| {})?;
    linker.func_wrap(MODULE, "list_roots", |mut caller: Caller| {
        let roots = roots(&caller.data_mut().scope().policy.settings);
        wasmtime::error::Ok(caller.data_mut().extism_memory().store(roots.to_string().as_bytes())?)
    })?;
    Ok(())
}
