//! From what a guest returned to an outcome that a client can be given.

use super::bindings::{completion, prompts, resources, tools, types};
use crate::config::Limits;
use crate::guest::outcome::object;
use crate::guest::schema::McpType;
use crate::guest::{Block, Complete, Entry, Failure, InputRequired, Question, RoundOutcome, strip_protocol_meta};
use crate::sandbox::{CallScope, Fault, FaultKind, Reservation};
use crate::{json, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// What each block after the first counts for, so that empty ones are not free.
const BLOCK_OVERHEAD: usize = 128;
const MAX_LISTED: usize = 2000;
pub(in crate::guest) const MAX_QUESTIONS: usize = 16;
pub(in crate::guest) const MAX_SUGGESTIONS: usize = 100;
/// Members of a result that the host alone sets.
const HOST_MEMBERS: [&str; 4] = ["resultType", "inputRequests", "requestState", "cacheScope"];

/// Counts one result against `max-output`, and what it makes of it against the call's memory.
pub(in crate::guest) struct Reader<'a> {
    limits: &'a Limits,
    memory: Reservation,
    bytes: usize,
    max_bytes: usize,
    blocks: usize,
    parsed_bytes: usize,
    /// Typed values have the right form by construction. Free JSON has to be checked.
    saw_json: bool,
}

impl<'a> Reader<'a> {
    /// `returned_bytes` is the size of the value that it is about to be given.
    pub(in crate::guest) fn new(scope: &'a CallScope, returned_bytes: usize) -> Result<Self, Fault> {
        let memory = scope.memory.reserve(returned_bytes)?;
        let limits = scope.limits();
        Ok(Self {
            limits,
            memory,
            bytes: 0,
            max_bytes: limits.max_output.0,
            blocks: 0,
            parsed_bytes: 0,
            saw_json: false,
        })
    }

    /// Allows for a result that was within `max-output` before it was written as JSON.
    pub(in crate::guest) fn up_to(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// Reads a list that was made on request from JSON, as a worker sends it.
    pub(in crate::guest) fn listed_resources(mut self, json: &str) -> Result<RoundOutcome, Fault> {
        let Some(Value::Array(mut entries)) = self.parse(json)?.shift_remove("resources") else {
            return Err(Fault::invalid_result("it has no `resources`"));
        };
        entries.truncate(MAX_LISTED);
        self.resources(entries)
    }

    fn resources(self, mut entries: Vec<Value>) -> Result<RoundOutcome, Fault> {
        for entry in &mut entries {
            entry.as_object_mut().map(strip_protocol_meta);
            McpType::Resource.check(entry).map_err(Fault::invalid_result)?;
        }
        let members = object([("resources", entries.into())]);
        Ok(RoundOutcome::Complete(Complete {
            members,
            size: self.bytes,
            memory: Some(self.memory),
            ..Complete::default()
        }))
    }

    pub(in crate::guest) fn tool(mut self, outcome: tools::ToolOutcome) -> Result<RoundOutcome, Fault> {
        let (content, members, structured) = match outcome {
            tools::ToolOutcome::InputRequired(round) => return self.input_required(round),
            tools::ToolOutcome::Json(json) => {
                let mut members = self.whole(&json)?;
                let structured = members.shift_remove("structuredContent").map(|value| value.to_string());
                (None, members, structured)
            }
            tools::ToolOutcome::Complete(result) => {
                let content = result.content.into_iter().map(|block| self.block(block)).collect::<Result<_, _>>()?;
                let mut members = self.with_extra(Entry::new(), result.extra)?;
                if result.is_error {
                    members.insert("isError".into(), true.into());
                }
                self.count(result.structured.as_ref().map_or(0, String::len))?;
                (Some(content), members, result.structured)
            }
        };
        let is_empty = |blocks: &Vec<Block>| blocks.is_empty();
        if content.as_ref().is_none_or(is_empty) {
            // The text block below is a copy.
            self.memory.grow(structured.as_ref().map_or(0, String::len))?;
        }
        let mut result = self.tool_result(content, members)?;
        result.structured = structured.map(one_line).transpose()?;
        if let Some(structured) = &result.structured
            && result.blocks().is_empty()
        {
            result.push_text(structured.get().to_owned());
        }
        Ok(RoundOutcome::Complete(result))
    }

    /// Only free JSON needs the whole result as a tree, for its check.
    fn tool_result(self, content: Option<Vec<Block>>, mut members: Entry) -> Result<Complete, Fault> {
        if !self.saw_json {
            return Ok(Complete { content, structured: None, members, size: self.bytes, memory: Some(self.memory) });
        }
        members.extend(content.map(|blocks| ("content".to_owned(), blocks.into())));
        let mut result = self.complete(members, McpType::ToolResult)?;
        if let Some(Value::Array(blocks)) = result.members.shift_remove("content") {
            result.content = Some(blocks.into_iter().map(Block::Other).collect());
        }
        Ok(result)
    }

    pub(in crate::guest) fn resource(mut self, outcome: resources::ResourceOutcome) -> Result<RoundOutcome, Fault> {
        let members = match outcome {
            resources::ResourceOutcome::InputRequired(round) => return self.input_required(round),
            resources::ResourceOutcome::Failed(failure) => return self.failure(failure),
            resources::ResourceOutcome::Json(json) => self.whole(&json)?,
            resources::ResourceOutcome::Complete(result) => {
                let part = |part| self.count_block().and_then(|()| self.contents(part));
                let contents = result.contents.into_iter().map(part).collect::<Result<Value, _>>()?;
                self.with_extra(object([("contents", contents)]), result.extra)?
            }
        };
        self.complete(members, McpType::ResourceResult).map(RoundOutcome::Complete)
    }

    pub(super) fn resource_list(
        mut self,
        listed: Result<Vec<resources::ResourceInfo>, types::Failure>,
    ) -> Result<RoundOutcome, Fault> {
        let listed = match listed {
            Ok(listed) => listed,
            Err(failure) => return self.failure(failure),
        };
        let mut entries = Vec::new();
        for resources::ResourceInfo { name, uri, description, mime_type, extra } in listed.into_iter().take(MAX_LISTED)
        {
            let texts =
                [("name", Some(name)), ("uri", Some(uri)), ("description", description), ("mimeType", mime_type)];
            self.count(texts.iter().flat_map(|(_, text)| text).map(String::len).sum())?;
            let typed = texts.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text?.into()))).collect();
            entries.push(self.with_extra(typed, extra)?.into());
        }
        self.resources(entries)
    }

    pub(in crate::guest) fn prompt(mut self, outcome: prompts::PromptOutcome) -> Result<RoundOutcome, Fault> {
        let members = match outcome {
            prompts::PromptOutcome::InputRequired(round) => return self.input_required(round),
            prompts::PromptOutcome::Failed(failure) => return self.failure(failure),
            prompts::PromptOutcome::Json(json) => self.whole(&json)?,
            prompts::PromptOutcome::Complete(result) => {
                let message = |message| {
                    let (role, content) = match message {
                        prompts::Message::User(content) => ("user", content),
                        prompts::Message::Assistant(content) => ("assistant", content),
                        prompts::Message::Json(json) => return self.parse(&json),
                    };
                    Ok(object([("role", role.into()), ("content", self.block(content)?.into())]))
                };
                let messages = result.messages.into_iter().map(message).collect::<Result<Value, _>>()?;
                self.with_extra(object([("messages", messages)]), result.extra)?
            }
        };
        self.complete(members, McpType::PromptResult).map(RoundOutcome::Complete)
    }

    pub(in crate::guest) fn suggestions(
        mut self,
        outcome: Result<completion::Suggestions, types::Failure>,
    ) -> Result<RoundOutcome, Fault> {
        let completion::Suggestions { mut values, total, has_more } = match outcome {
            Ok(suggestions) => suggestions,
            Err(failure) => return self.failure(failure),
        };
        let total = values.len().max(total.unwrap_or(0) as usize);
        values.truncate(MAX_SUGGESTIONS);
        self.count(values.iter().map(String::len).sum())?;
        let completion = json!({ "values": values, "total": total, "hasMore": has_more || total > values.len() });
        let members = object([("completion", completion)]);
        Ok(RoundOutcome::Complete(Complete {
            members,
            size: self.bytes,
            memory: Some(self.memory),
            ..Complete::default()
        }))
    }

    pub(in crate::guest) fn input_required(mut self, round: types::InputRequired) -> Result<RoundOutcome, Fault> {
        if round.questions.len() > MAX_QUESTIONS {
            return Err(Fault::invalid_result(format_args!("a round has at most {MAX_QUESTIONS} questions")));
        }
        let mut questions: Vec<(String, Question)> = Vec::new();
        for (key, question) in round.questions {
            if key.is_empty() || key.len() > 128 || questions.iter().any(|(other, _)| *other == key) {
                return Err(Fault::invalid_result("each question needs a key of its own, of 1 to 128 bytes"));
            }
            questions.push((key, self.question(question)?));
        }
        if questions.is_empty() && round.state.is_none() {
            return Err(Fault::invalid_result("it requires input, and has neither a question nor a state"));
        }
        Ok(RoundOutcome::InputRequired(InputRequired { questions, state: round.state, memory: self.memory }))
    }

    fn question(&mut self, question: types::Question) -> Result<Question, Fault> {
        let mut params = match &question {
            types::Question::Roots => return Ok(Question::Roots),
            types::Question::Elicitation(json) | types::Question::Sampling(json) | types::Question::Json(json) => {
                self.parse(json)?
            }
        };
        if let types::Question::Json(_) = question {
            let inner = params.get("params").unwrap_or(&Value::Null).to_string();
            return self.question(match params.get("method").and_then(Value::as_str) {
                Some("elicitation/create") => types::Question::Elicitation(inner),
                Some("sampling/createMessage") => types::Question::Sampling(inner),
                Some("roots/list") => types::Question::Roots,
                _ => return Err(Fault::invalid_result("this host knows no question with that method")),
            });
        }
        strip_protocol_meta(&mut params);
        params.shift_remove("task");
        let (mcp_type, wrap): (_, fn(Value) -> Question) = match question {
            types::Question::Sampling(_) => (McpType::Sampling, Question::Sampling),
            _ if params.get("mode").is_some_and(|mode| mode == "url") => (McpType::Visit, Question::Visit),
            _ => (McpType::Form, Question::Form),
        };
        let params = Value::Object(params);
        mcp_type.check(&params).map_err(|why| Fault::invalid_result(format_args!("in a question, {why}")))?;
        Ok(wrap(params))
    }

    pub(in crate::guest) fn failure(mut self, failure: types::Failure) -> Result<RoundOutcome, Fault> {
        let shown = |message: &str| text::line(message, 2000);
        Ok(RoundOutcome::Failed(match failure {
            types::Failure::NotFound => Failure::NotFound,
            types::Failure::InvalidParams(message) => Failure::InvalidParams(shown(&message)),
            types::Failure::Internal(message) => Failure::Internal(shown(&message)),
            types::Failure::Json(json) => {
                let mut error = self.parse(&json)?;
                let code = error.get("code").and_then(Value::as_i64);
                let code = code.ok_or_else(|| Fault::invalid_result("an error needs an integer `code`"))?;
                Failure::Other {
                    code,
                    message: shown(crate::guest::text_of(&error, "message")),
                    data: error.shift_remove("data"),
                }
            }
        }))
    }

    fn block(&mut self, block: types::Content) -> Result<Block, Fault> {
        self.count_block()?;
        let members = match block {
            types::Content::Text(text) => return self.count(text.len()).map(|()| Block::Text(text)),
            types::Content::Json(json) => self.parse(&json)?,
            types::Content::Embedded(types::Embedded { contents, extra }) => {
                let block = object([("type", "resource".into()), ("resource", self.contents(contents)?.into())]);
                self.with_extra(block, extra)?
            }
            types::Content::Image(media) => self.media("image", media)?,
            types::Content::Audio(media) => self.media("audio", media)?,
        };
        Ok(Block::Other(members.into()))
    }

    fn media(&mut self, kind: &str, media: types::Media) -> Result<Entry, Fault> {
        self.count(media.data.len() + media.mime_type.len())?;
        let data = BASE64_STANDARD.encode(media.data);
        self.with_extra(
            object([("type", kind.into()), ("data", data.into()), ("mimeType", media.mime_type.into())]),
            media.extra,
        )
    }

    fn contents(&mut self, part: types::Contents) -> Result<Entry, Fault> {
        self.count(part.uri.len() + part.mime_type.as_ref().map_or(0, String::len))?;
        let body = match part.body {
            types::Body::Text(text) => self.count(text.len()).map(|()| ("text", text.into())),
            types::Body::Bytes(bytes) => {
                self.count(bytes.len()).map(|()| ("blob", BASE64_STANDARD.encode(bytes).into()))
            }
        };
        let mut contents = object([("uri", part.uri.into()), body?]);
        contents.extend(part.mime_type.map(|mime_type| ("mimeType".to_owned(), mime_type.into())));
        self.with_extra(contents, part.extra)
    }

    /// What is typed wins over what `extra` says.
    fn with_extra(&mut self, mut members: Entry, extra: Option<String>) -> Result<Entry, Fault> {
        for (key, value) in extra.map(|json| self.parse(&json)).transpose()?.into_iter().flatten() {
            if key != "structuredContent" {
                members.entry(key).or_insert(value);
            }
        }
        Ok(members)
    }

    fn whole(&mut self, json: &str) -> Result<Entry, Fault> {
        let members = self.parse(json)?;
        match members.get("resultType") {
            Some(other) if other != "complete" => {
                Err(Fault::invalid_result("this host knows no other `resultType` in JSON than `complete`"))
            }
            _ => Ok(members),
        }
    }

    fn complete(self, mut members: Entry, mcp_type: McpType) -> Result<Complete, Fault> {
        if self.saw_json {
            members.retain(|key, _| !HOST_MEMBERS.contains(&key.as_str()));
            let mut value = Value::Object(members);
            mcp_type.check(&value).map_err(Fault::invalid_result)?;
            strip_everywhere(&mut value);
            members = value.as_object_mut().map(std::mem::take).unwrap_or_default();
        }
        Ok(Complete { members, size: self.bytes, memory: Some(self.memory), ..Complete::default() })
    }

    fn parse(&mut self, json: &str) -> Result<Entry, Fault> {
        self.count(json.len())?;
        self.saw_json = true;
        let tree_size = measure(json)?.tree_size();
        self.parsed_bytes += tree_size;
        if self.parsed_bytes > self.limits.memory.0 {
            return Err(Fault::limit(
                FaultKind::Output,
                "returned JSON that would decode to more than",
                self.limits.memory,
                "memory",
            ));
        }
        // The tree takes the place of the text, which is paid for already.
        self.memory.grow(tree_size - json.len())?;
        json::parse(json).map_err(not_json)
    }

    fn count_block(&mut self) -> Result<(), Fault> {
        self.blocks += 1;
        self.count(if self.blocks > 1 { BLOCK_OVERHEAD } else { 0 })
    }

    fn count(&mut self, bytes: usize) -> Result<(), Fault> {
        self.bytes += bytes;
        if self.bytes > self.max_bytes { Err(Fault::too_much_output(self.limits)) } else { Ok(()) }
    }
}

/// Strips the protocol's `_meta` from a result, its blocks, and what they hold.
fn strip_everywhere(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(strip_everywhere),
        Value::Object(members) => {
            strip_protocol_meta(members);
            let inner = members
                .iter_mut()
                .filter(|(key, _)| ["content", "contents", "messages", "resource"].contains(&key.as_str()));
            inner.for_each(|(_, value)| strip_everywhere(value));
        }
        _ => {}
    }
}

/// Valid JSON with no line break in it, which on stdio would end the message.
fn one_line(json: String) -> Result<Box<RawValue>, Fault> {
    measure(&json)?;
    let raw = RawValue::from_string(json).map_err(not_json)?;
    if memchr::memchr2(b'\n', b'\r', raw.get().as_bytes()).is_none() {
        return Ok(raw);
    }
    // In valid JSON a raw line break can only be white space.
    RawValue::from_string(raw.get().replace(['\n', '\r'], " ")).map_err(not_json)
}

fn measure(json: &str) -> Result<json::Extent, Fault> {
    let extent = json::Extent::of(json.as_bytes());
    if extent.depth > json::MAX_DEPTH {
        return Err(Fault::invalid_result(format_args!("its JSON is nested deeper than {} levels", json::MAX_DEPTH)));
    }
    Ok(extent)
}

fn not_json(error: serde_json::Error) -> Fault {
    Fault::invalid_result(format_args!("its JSON cannot be read: {}", json::reason(&error)))
}
