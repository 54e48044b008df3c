//! From how a command ended to a tool's result: stdout, then the collected files, then stderr.

use super::media;
use crate::guest::{Block, Complete};
use crate::runtime::lane;
use crate::sandbox::{CallScope, Fault, Printed, Scratch, ScratchPath};
use crate::text;
use serde_json::json;
use std::collections::HashSet;
use std::sync::Arc;

pub(super) struct Ended {
    pub(super) status: i32,
    pub(super) stdout: Printed,
    pub(super) stderr: String,
}

/// `inputs` are the names of the files that the call put into the scratch folder.
pub(super) async fn of(
    ended: Ended,
    collect: &[ScratchPath],
    inputs: HashSet<String>,
    scratch: &Arc<Scratch>,
    scope: &Arc<CallScope>,
) -> Result<Complete, Fault> {
    let Ended { status, stdout: Printed { bytes: stdout, memory: stdout_memory }, stderr } = ended;
    let mut room = scope.limits().max_output.0.saturating_sub(stdout.len());
    let mut memory = scope.memory.empty_reservation();
    let (mut files, mut missing) = (Vec::new(), Vec::new());
    for path in collect {
        let Some((bytes, _bytes_memory)) = scratch.take(path, room, scope).await? else {
            missing.push(path.as_str());
            continue;
        };
        room -= bytes.len();
        lane::before_work_on(bytes.len()).await;
        let block = media::of_file(path, bytes);
        memory.grow(block.size())?;
        files.push(block);
    }

    lane::before_work_on(stdout.len()).await;
    let failure = if !scope.policy.settings.command.is_success(status) {
        Some(format!("The command failed with exit status {status}."))
    } else if !missing.is_empty() {
        Some(explain_missing(&missing, &scratch.list(move |path| !inputs.contains(path)).await?))
    } else {
        None
    };
    let mut result = Complete::default();
    let (first, remarks) = match failure {
        Some(ending) => {
            result.members.insert("isError".into(), true.into());
            let stdout = String::from_utf8_lossy(&stdout);
            let parts = [stdout.trim_end(), &stderr, &ending].into_iter().filter(|part| !part.is_empty());
            (Some(Block::Text(parts.collect::<Vec<_>>().join("\n"))), Vec::new())
        }
        None => {
            let ending = (status != 0).then(|| format!("The command ended with exit status {status}."));
            let remarks = Some(stderr).filter(|text| !text.is_empty()).into_iter().chain(ending).map(remark).collect();
            ((!stdout.is_empty() || files.is_empty()).then(|| media::of_stdout(stdout)), remarks)
        }
    };
    drop((stdout_memory, memory));
    let blocks: Vec<_> = first.into_iter().chain(files).chain(remarks).collect();
    result.size = blocks.iter().map(Block::size).sum();
    result.content = Some(blocks);
    result.paid_from(&scope.memory)
}

/// The mark lets a client keep it apart from the output, as `toolcell call` does.
fn remark(text: String) -> Block {
    Block::Other(json!({ "type": "text", "text": text, "_meta": { "toolcell/stream": "stderr" } }))
}

fn explain_missing(missing: &[&str], written: &[String]) -> String {
    let listed = |names: Vec<String>| text::line(&names.join(", "), 4000);
    let missing = listed(missing.iter().map(|name| format!("`{name}`")).collect());
    match written {
        [] => format!("The command did not write {missing}, or any other file in its scratch folder."),
        _ => {
            let written = listed(written.iter().map(|name| format!("`{name}`")).collect());
            format!("The command did not write {missing}. It wrote {written}.")
        }
    }
}
