//! From how a command ended to a tool's result: stdout, then the files, then stderr.

use super::media;
use super::scratch::Scratch;
use super::scratch_path::ScratchPath;
use crate::sandbox::{FileResult, Printed};
use serde_json::json;
use std::collections::HashSet;
use toolcell_core::returned::{Content, ToolResult, parts};
use toolcell_core::services::files::ScratchFile;
use toolcell_core::{CallScope, Reservation, Size, lane, text};

/// Files that nobody has asked for come back up to these bounds, since a model has to read them. The rest are named.
const MAX_UNASKED_BYTES: usize = Size::mib(4).0;
const MAX_UNASKED_FILES: usize = 32;

pub(super) struct Ended {
    pub(super) status: i32,
    pub(super) stdout: Printed,
    pub(super) stderr: String,
    pub(super) may_have_written: bool,
}

/// The files of a result, and what pays for them.
struct Files<'a> {
    scratch: &'a Scratch,
    scope: &'a CallScope,
    blocks: Vec<Content>,
    memory: Vec<Reservation>,
    /// What is left of `max-output`.
    room: usize,
}

/// `inputs` are the names of the files that the call put into the scratch folder.
pub(super) async fn of(
    ended: Ended,
    collect: &[ScratchPath],
    inputs: &HashSet<String>,
    scratch: &Scratch,
    scope: &CallScope,
) -> FileResult<ToolResult> {
    let Ended { status, stdout: Printed { bytes: stdout, memory: _stdout_memory }, stderr, may_have_written } = ended;
    let room = scope.limits().max_output.0.saturating_sub(stdout.len());
    let mut files = Files { scratch, scope, blocks: Vec::new(), memory: Vec::new(), room };
    let mut missing = Vec::new();
    for path in collect {
        if !files.add(path).await? {
            missing.push(format!("`{}`", path.as_str()));
        }
    }
    let mut written = if may_have_written { scratch.list().await? } else { Vec::new() };
    let in_tmp: Vec<_> = written.extract_if(.., |file| file.path.starts_with("tmp/")).collect();
    written.retain(|file| file.is_written || !inputs.contains(&file.path));
    let failure = if !scope.policy.settings.command.is_success(status) {
        Some(format!("The command failed with exit status {status}."))
    } else {
        (!missing.is_empty()).then(|| explain_missing(&missing, &written))
    };
    let collected: HashSet<_> = collect.iter().map(ScratchPath::as_str).collect();
    written.retain(|file| !collected.contains(&*file.path));
    let left_behind = files.add_unasked(written).await?;
    let mislaid = explain_mislaid(in_tmp.iter().filter(|file| file.is_written && !collected.contains(&*file.path)));

    lane::before_work_on(stdout.len()).await;
    let is_error = failure.is_some();
    let (first, remarks) = match failure {
        Some(ending) => {
            let stdout = String::from_utf8_lossy(&stdout);
            let parts = [stdout.trim_end(), &stderr, &ending].into_iter().filter(|part| !part.is_empty());
            (Some(Content::Text(parts.collect::<Vec<_>>().join("\n"))), Vec::new())
        }
        None => {
            let ending = (status != 0).then(|| format!("The command ended with exit status {status}."));
            let remarks = Some(stderr).filter(|text| !text.is_empty()).into_iter().chain(ending).collect();
            ((!stdout.is_empty() || files.blocks.is_empty()).then(|| media::of_stdout(stdout)), remarks)
        }
    };
    let remarks = remarks.into_iter().chain(left_behind).chain(mislaid).map(remark);
    let content = parts(first.into_iter().chain(files.blocks).chain(remarks))?;
    Ok(ToolResult { content, is_error, ..ToolResult::default() })
}

impl Files<'_> {
    /// Says whether there is such a file.
    async fn add(&mut self, path: &ScratchPath) -> FileResult<bool> {
        let Some((bytes, memory)) = self.scratch.take(path, self.room, self.scope).await? else { return Ok(false) };
        self.room -= bytes.len();
        self.memory.push(memory);
        lane::before_work_on(bytes.len()).await;
        self.blocks.push(media::of_file(path, bytes));
        Ok(true)
    }

    /// The scratch folder is about to go, so what the command wrote there would be lost. This gives a sentence about
    /// the files that did not fit.
    async fn add_unasked(&mut self, written: Vec<ScratchFile>) -> FileResult<Option<String>> {
        // A file is held again as Base64 and once more in the reply, and no call is to fail for a file it did not ask for.
        let free_memory = self.scope.limits().memory.0.saturating_sub(self.scope.memory.used());
        self.room = self.room.min(MAX_UNASKED_BYTES).min(free_memory / 4);
        let most = self.blocks.len() + MAX_UNASKED_FILES;
        let mut left = Vec::new();
        for file in written {
            let fits = file.size <= self.room as u64 && self.blocks.len() < most;
            match ScratchPath::new(&file.path) {
                Ok(path) if fits && self.add(&path).await? => {}
                _ => left.push(format!("`{}` ({} bytes)", file.path, file.size)),
            }
        }
        let count = text::counted(left.len(), "file");
        let remedy = "To get one, name it in `collect`, or write it to a granted folder.";
        Ok((!left.is_empty())
            .then(|| format!("Too large to return unasked, and not kept: {count}: {}. {remedy}", listed(&left))))
    }
}

/// The mark lets a client keep it apart from the output, as `toolcell call` does.
fn remark(text: String) -> Content {
    Content::Json(json!({ "type": "text", "text": text, "_meta": { "toolcell/stream": "stderr" } }).to_string())
}

fn explain_missing(missing: &[String], written: &[ScratchFile]) -> String {
    let missing = listed(missing);
    match &written.iter().map(|file| format!("`{}`", file.path)).collect::<Vec<_>>()[..] {
        [] => format!("The command did not write {missing}, or any other file in its scratch folder."),
        written => format!("The command did not write {missing}. It wrote {}.", listed(written)),
    }
}

fn listed(names: &[String]) -> String {
    text::line(&names.join(", "), 4000)
}

/// A C library sends `tmp/a` and `/tmp/a` alike, so a file that was meant for the working folder can end in `/tmp`.
fn explain_mislaid<'a>(mut files: impl Iterator<Item = &'a ScratchFile>) -> Option<String> {
    let (first, others) = (text::name(&files.next()?.path), files.count());
    let others = if others > 0 { format!(" and {others} more") } else { String::new() };
    Some(format!(
        "The command left `/{first}`{others} in its private /tmp, which is not kept. \
         For a `tmp` in the working folder, give it the full path."
    ))
}
