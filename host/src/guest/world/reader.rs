//! From what a guest returned to an outcome that a client can be given.

use super::{completion, prompts, resources, tools, types};
use crate::config::Limits;
use crate::guest::outcome::object;
use crate::guest::{Block, Complete, Entry, Failure, InputRequired, Outcome, Question, Shape, strip_protocol_meta};
use crate::sandbox::{Fault, FaultKind};
use crate::{json, lane, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// What each block after the first counts for, so that empty ones are not free.
const BLOCK_OVERHEAD: usize = 128;
const MAX_QUESTIONS: usize = 16;
const MAX_SUGGESTIONS: usize = 100;
/// Members of a result that the host alone sets.
const HOST_MEMBERS: [&str; 4] = ["resultType", "inputRequests", "requestState", "cacheScope"];

/// Counts one result against `max-output` as it reads it.
pub(super) struct Reader<'a> {
    limits: &'a Limits,
    bytes: usize,
    blocks: usize,
    parsed_bytes: usize,
    /// Typed values have the right form by construction. Free JSON has to be checked.
    saw_json: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(limits: &'a Limits) -> Self {
        Self { limits, bytes: 0, blocks: 0, parsed_bytes: 0, saw_json: false }
    }

    pub(super) async fn tool(mut self, outcome: tools::ToolOutcome) -> Result<Outcome, Fault> {
        let is_short_text =
            |block: &types::Content| matches!(block, types::Content::Text(text) if text.len() < lane::LARGE / 8);
        let is_light = matches!(&outcome, tools::ToolOutcome::Complete(result)
            if result.extra.is_none() && result.content.len() <= 8 && result.content.iter().all(is_short_text)
                && result.structured.as_ref().is_none_or(|json| json.len() < lane::LARGE));
        if !is_light {
            lane::step_aside().await;
        }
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
        let mut result = self.tool_result(content, members)?;
        result.structured = structured.map(one_line).transpose()?;
        if let Some(structured) = &result.structured
            && result.blocks().is_empty()
        {
            result.push_text(structured.get().to_owned());
        }
        Ok(Outcome::Complete(result))
    }

    /// Only free JSON needs the whole result as a tree, for its check.
    fn tool_result(self, content: Option<Vec<Block>>, mut members: Entry) -> Result<Complete, Fault> {
        if !self.saw_json {
            return Ok(Complete { content, structured: None, members, size: self.bytes });
        }
        members.extend(content.map(|blocks| ("content".to_owned(), blocks.into())));
        let mut result = self.complete(members, Shape::ToolResult)?;
        if let Some(Value::Array(blocks)) = result.members.shift_remove("content") {
            result.content = Some(blocks.into_iter().map(Block::Other).collect());
        }
        Ok(result)
    }

    pub(super) async fn resource(mut self, outcome: resources::ResourceOutcome) -> Result<Outcome, Fault> {
        lane::step_aside().await;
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
        self.complete(members, Shape::ResourceResult).map(Outcome::Complete)
    }

    pub(super) async fn prompt(mut self, outcome: prompts::PromptOutcome) -> Result<Outcome, Fault> {
        lane::step_aside().await;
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
        self.complete(members, Shape::PromptResult).map(Outcome::Complete)
    }

    pub(super) fn suggestions(
        mut self,
        outcome: Result<completion::Suggestions, types::Failure>,
    ) -> Result<Outcome, Fault> {
        let completion::Suggestions { mut values, total, has_more } = match outcome {
            Ok(suggestions) => suggestions,
            Err(failure) => return self.failure(failure),
        };
        let total = values.len().max(total.unwrap_or(0) as usize);
        values.truncate(MAX_SUGGESTIONS);
        self.count(values.iter().map(String::len).sum())?;
        let completion = json!({ "values": values, "total": total, "hasMore": has_more || total > values.len() });
        let members = object([("completion", completion)]);
        Ok(Outcome::Complete(Complete { members, size: self.bytes, ..Complete::default() }))
    }

    fn input_required(mut self, round: types::InputRequired) -> Result<Outcome, Fault> {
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
        Ok(Outcome::InputRequired(InputRequired { questions, state: round.state }))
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
        let (shape, wrap): (_, fn(Value) -> Question) = match question {
            types::Question::Sampling(_) => (Shape::Sampling, Question::Sampling),
            _ if params.get("mode").is_some_and(|mode| mode == "url") => (Shape::Visit, Question::Visit),
            _ => (Shape::Form, Question::Form),
        };
        let params = Value::Object(params);
        shape.check(&params).map_err(|why| Fault::invalid_result(format_args!("in a question, {why}")))?;
        Ok(wrap(params))
    }

    fn failure(mut self, failure: types::Failure) -> Result<Outcome, Fault> {
        let shown = |message: &str| text::line(message, 2000);
        Ok(Outcome::Failed(match failure {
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

    fn complete(self, mut members: Entry, shape: Shape) -> Result<Complete, Fault> {
        if self.saw_json {
            members.retain(|key, _| !HOST_MEMBERS.contains(&key.as_str()));
            let mut value = Value::Object(members);
            shape.check(&value).map_err(Fault::invalid_result)?;
            strip_everywhere(&mut value);
            members = value.as_object_mut().map(std::mem::take).unwrap_or_default();
        }
        Ok(Complete { members, size: self.bytes, ..Complete::default() })
    }

    fn parse(&mut self, json: &str) -> Result<Entry, Fault> {
        self.count(json.len())?;
        self.saw_json = true;
        self.parsed_bytes += measure(json)?.parsed_size();
        if self.parsed_bytes > self.limits.memory.0 {
            return Err(Fault::limit(
                FaultKind::Output,
                "returned JSON that would decode to more than",
                self.limits.memory,
                "memory",
            ));
        }
        json::vet(json).and_then(|()| serde_json::from_str(json)).map_err(not_json)
    }

    fn count_block(&mut self) -> Result<(), Fault> {
        self.blocks += 1;
        self.count(if self.blocks > 1 { BLOCK_OVERHEAD } else { 0 })
    }

    fn count(&mut self, bytes: usize) -> Result<(), Fault> {
        self.bytes += bytes;
        if self.bytes > self.limits.max_output.0 { Err(Fault::too_much_output(self.limits)) } else { Ok(()) }
    }
}

/// From a result, its blocks, and what they hold.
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

fn measure(json: &str) -> Result<json::Shape, Fault> {
    let shape = json::Shape::of(json.as_bytes());
    if shape.depth > json::MAX_DEPTH {
        return Err(Fault::invalid_result(format_args!("its JSON is nested deeper than {} levels", json::MAX_DEPTH)));
    }
    Ok(shape)
}

fn not_json(error: serde_json::Error) -> Fault {
    Fault::invalid_result(format_args!("its JSON cannot be read: {}", json::reason(&error)))
}
