//! From what a guest returned to an outcome that a client can be given.

use crate::outcome::{Block, Complete, Failure, InputRequired, Question, RoundOutcome};
use crate::schema::McpType;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use std::borrow::Cow;
use toolcell_core::returned::{self, Body, Content, Contents, Media, Message, ResourceInfo, ToolResult};
use toolcell_core::{
    Entry, Fault, FaultKind, Input, Limits, Reservation, Returned, json, object, strip_protocol_meta, text, text_of,
};

/// What each block after the first counts for, so that empty ones are not free.
const BLOCK_OVERHEAD: usize = 128;
const MAX_LISTED: usize = 2000;
const MAX_QUESTIONS: usize = 16;
const MAX_SUGGESTIONS: usize = 100;
/// Members of a result that the host alone sets.
const HOST_MEMBERS: [&str; 4] = ["resultType", "inputRequests", "requestState", "cacheScope"];

/// Checks what a guest has returned for `input`. `memory` has paid for it, and it may hold `max_bytes`.
pub fn read_returned(
    returned: Returned,
    memory: Reservation,
    input: &Input,
    limits: &Limits,
    max_bytes: usize,
) -> Result<RoundOutcome, Fault> {
    let reader = Reader { limits, memory, bytes: 0, max_bytes, blocks: 0, parsed_bytes: 0, saw_json: false };
    let may_ask = matches!(input, Input::Tool(_) | Input::Prompt(_) | Input::Resource { .. });
    let complete = match (returned, input) {
        (Returned::Failed(failure), _) => return reader.failure(failure).map(RoundOutcome::Failed),
        (Returned::InputRequired { questions, state }, _) if may_ask => {
            return reader.input_required(questions.0, state);
        }
        (Returned::Tool(result), Input::Tool(_)) => reader.tool(result),
        (Returned::Prompt { messages, extra }, Input::Prompt(_)) => reader.prompt(messages.0, extra),
        (Returned::Resource { contents, extra }, Input::Resource { .. }) => reader.resource(contents.0, extra),
        (Returned::ResourceList(resources), Input::ResourceList) => reader.resource_list(resources.0),
        (Returned::Suggestions { values, total, has_more }, Input::Completion { .. }) => {
            reader.suggestions(values.0, total, has_more)
        }
        (Returned::Json(json), Input::Tool(_)) => reader.tool_in_json(&json),
        (Returned::Json(json), Input::Prompt(_)) => reader.in_json(&json, McpType::PromptResult),
        (Returned::Json(json), Input::Resource { .. }) => reader.in_json(&json, McpType::ResourceResult),
        _ => Err(Fault::invalid_result("it answers another kind of request")),
    };
    complete.map(RoundOutcome::Complete)
}

/// Counts one result against `max-output`, and what it makes of it against the call's memory.
struct Reader<'a> {
    limits: &'a Limits,
    memory: Reservation,
    bytes: usize,
    max_bytes: usize,
    blocks: usize,
    parsed_bytes: usize,
    /// Typed values have the right form by construction. Free JSON has to be checked.
    saw_json: bool,
}

impl Reader<'_> {
    fn tool(mut self, result: ToolResult) -> Result<Complete, Fault> {
        let content = result.content.0.into_iter().map(|block| self.block(block)).collect::<Result<_, _>>()?;
        let mut members = self.with_extra(Entry::new(), result.extra)?;
        if result.is_error {
            members.insert("isError".into(), true.into());
        }
        self.count(result.structured.as_ref().map_or(0, String::len))?;
        self.finish_tool(Some(content), members, result.structured)
    }

    fn tool_in_json(mut self, json: &str) -> Result<Complete, Fault> {
        let mut members = self.whole(json)?;
        let structured = members.shift_remove("structuredContent").map(|value| value.to_string());
        self.finish_tool(None, members, structured)
    }

    fn finish_tool(
        mut self,
        content: Option<Vec<Block>>,
        members: Entry,
        structured: Option<String>,
    ) -> Result<Complete, Fault> {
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
        Ok(result)
    }

    /// Only free JSON needs the whole result as a tree, for its check.
    fn tool_result(self, content: Option<Vec<Block>>, mut members: Entry) -> Result<Complete, Fault> {
        if !self.saw_json {
            return Ok(Complete { content, ..self.into_complete(members) });
        }
        members.extend(content.map(|blocks| ("content".to_owned(), blocks.into())));
        let mut result = self.complete(members, McpType::ToolResult)?;
        if let Some(Value::Array(blocks)) = result.members.shift_remove("content") {
            result.content = Some(blocks.into_iter().map(Block::Other).collect());
        }
        Ok(result)
    }

    fn in_json(mut self, json: &str, mcp_type: McpType) -> Result<Complete, Fault> {
        let members = self.whole(json)?;
        self.complete(members, mcp_type)
    }

    fn resource(mut self, contents: Vec<Contents>, extra: Option<String>) -> Result<Complete, Fault> {
        let part = |part| self.count_block().and_then(|()| self.contents(part));
        let contents = contents.into_iter().map(part).collect::<Result<Value, _>>()?;
        let members = self.with_extra(object([("contents", contents)]), extra)?;
        self.complete(members, McpType::ResourceResult)
    }

    fn resource_list(mut self, listed: Vec<ResourceInfo>) -> Result<Complete, Fault> {
        let mut entries = Vec::new();
        for ResourceInfo { name, uri, description, mime_type, extra } in listed.into_iter().take(MAX_LISTED) {
            let texts =
                [("name", Some(name)), ("uri", Some(uri)), ("description", description), ("mimeType", mime_type)];
            self.count(texts.iter().flat_map(|(_, text)| text).map(String::len).sum())?;
            let typed = texts.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text?.into()))).collect();
            let mut entry = self.with_extra(typed, extra)?;
            strip_protocol_meta(&mut entry);
            let entry = Value::Object(entry);
            McpType::Resource.check(&entry).map_err(Fault::invalid_result)?;
            entries.push(entry);
        }
        Ok(self.into_complete(object([("resources", entries.into())])))
    }

    fn prompt(mut self, messages: Vec<Message>, extra: Option<String>) -> Result<Complete, Fault> {
        let message = |message| {
            let (role, content) = match message {
                Message::User(content) => ("user", content),
                Message::Assistant(content) => ("assistant", content),
                Message::Json(json) => return self.parse(&json),
            };
            Ok(object([("role", role.into()), ("content", self.block(content)?.into())]))
        };
        let messages = messages.into_iter().map(message).collect::<Result<Value, _>>()?;
        let members = self.with_extra(object([("messages", messages)]), extra)?;
        self.complete(members, McpType::PromptResult)
    }

    fn suggestions(mut self, mut values: Vec<String>, total: Option<u32>, has_more: bool) -> Result<Complete, Fault> {
        let total = values.len().max(total.unwrap_or(0) as usize);
        values.truncate(MAX_SUGGESTIONS);
        self.count(values.iter().map(String::len).sum())?;
        let completion = json!({ "values": values, "total": total, "hasMore": has_more || total > values.len() });
        Ok(self.into_complete(object([("completion", completion)])))
    }

    fn input_required(
        mut self,
        asked: Vec<(String, returned::Question)>,
        state: Option<String>,
    ) -> Result<RoundOutcome, Fault> {
        if asked.len() > MAX_QUESTIONS {
            return Err(Fault::invalid_result(format_args!("a round has at most {MAX_QUESTIONS} questions")));
        }
        let mut questions: Vec<(String, Question)> = Vec::new();
        for (key, question) in asked {
            if key.is_empty() || key.len() > 128 || questions.iter().any(|(other, _)| *other == key) {
                return Err(Fault::invalid_result("each question needs a key of its own, of 1 to 128 bytes"));
            }
            questions.push((key, self.question(question)?));
        }
        if questions.is_empty() && state.is_none() {
            return Err(Fault::invalid_result("it requires input, and has neither a question nor a state"));
        }
        Ok(RoundOutcome::InputRequired(InputRequired { questions, state, memory: self.memory }))
    }

    fn question(&mut self, question: returned::Question) -> Result<Question, Fault> {
        let mut params = match &question {
            returned::Question::Roots => return Ok(Question::Roots),
            returned::Question::Elicitation(json)
            | returned::Question::Sampling(json)
            | returned::Question::Json(json) => self.parse(json)?,
        };
        if let returned::Question::Json(_) = question {
            let inner = params.get("params").unwrap_or(&Value::Null).to_string();
            return self.question(match params.get("method").and_then(Value::as_str) {
                Some("elicitation/create") => returned::Question::Elicitation(inner),
                Some("sampling/createMessage") => returned::Question::Sampling(inner),
                Some("roots/list") => returned::Question::Roots,
                _ => return Err(Fault::invalid_result("this host knows no question with that method")),
            });
        }
        strip_protocol_meta(&mut params);
        params.shift_remove("task");
        let (mcp_type, wrap): (_, fn(Value) -> Question) = match question {
            returned::Question::Sampling(_) => (McpType::Sampling, Question::Sampling),
            _ if params.get("mode").is_some_and(|mode| mode == "url") => (McpType::Visit, Question::Visit),
            _ => (McpType::Form, Question::Form),
        };
        let params = Value::Object(params);
        mcp_type.check(&params).map_err(|why| Fault::invalid_result(format_args!("in a question, {why}")))?;
        Ok(wrap(params))
    }

    fn failure(mut self, failure: returned::Failure) -> Result<Failure, Fault> {
        let shown = |message: &str| text::line(message, 2000);
        Ok(match failure {
            returned::Failure::NotFound => Failure::NotFound,
            returned::Failure::InvalidParams(message) => Failure::InvalidParams(shown(&message)),
            returned::Failure::Internal(message) => Failure::Internal(shown(&message)),
            returned::Failure::Json(json) => {
                let mut error = self.parse(&json)?;
                let code = error.get("code").and_then(Value::as_i64);
                let code = code.ok_or_else(|| Fault::invalid_result("an error needs an integer `code`"))?;
                Failure::Other { code, message: shown(text_of(&error, "message")), data: error.shift_remove("data") }
            }
        })
    }

    fn block(&mut self, block: Content) -> Result<Block, Fault> {
        self.count_block()?;
        let members = match block {
            Content::Text(text) => return self.count(text.len()).map(|()| Block::Text(text)),
            Content::Json(json) => self.parse(&json)?,
            Content::Embedded { contents, extra } => {
                let block = object([("type", "resource".into()), ("resource", self.contents(*contents)?.into())]);
                self.with_extra(block, extra)?
            }
            Content::Image(media) => self.media("image", media)?,
            Content::Audio(media) => self.media("audio", media)?,
        };
        Ok(Block::Other(members.into()))
    }

    fn media(&mut self, kind: &str, media: Media) -> Result<Entry, Fault> {
        self.count(media.data.len() + media.mime_type.len())?;
        let data = BASE64_STANDARD.encode(media.data);
        self.with_extra(
            object([("type", kind.into()), ("data", data.into()), ("mimeType", media.mime_type.into())]),
            media.extra,
        )
    }

    fn contents(&mut self, part: Contents) -> Result<Entry, Fault> {
        self.count(part.uri.len() + part.mime_type.as_ref().map_or(0, String::len))?;
        let body = match part.body {
            Body::Text(text) => self.count(text.len()).map(|()| ("text", text.into())),
            Body::Bytes(bytes) => self.count(bytes.len()).map(|()| ("blob", BASE64_STANDARD.encode(bytes).into())),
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
        Ok(self.into_complete(members))
    }

    fn into_complete(self, members: Entry) -> Complete {
        Complete { members, size: self.bytes, memory: Some(self.memory), ..Complete::default() }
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
        json::parse(&json::without_lone_surrogates(json)).map_err(not_json)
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
    let json = if let Cow::Owned(mended) = json::without_lone_surrogates(&json) { mended } else { json };
    json::check_strictly(&json).map_err(not_json)?;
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
