//! From the generated types of the contract to [`Returned`]. Every text and every byte is moved, and none is read.

use super::bindings::{completion, prompts, resources, tools, types};
use toolcell_core::returned::{
    Body, Content, Contents, Failure, Media, Message, Question, ResourceInfo, ToolResult, parts,
};
use toolcell_core::{Fault, Returned};

pub(super) fn tool(outcome: tools::ToolOutcome) -> Result<Returned, Fault> {
    Ok(match outcome {
        tools::ToolOutcome::Complete(tools::ToolResult { content: blocks, structured, is_error, extra }) => {
            Returned::Tool(ToolResult { content: parts(blocks.into_iter().map(content))?, structured, is_error, extra })
        }
        tools::ToolOutcome::InputRequired(round) => input_required(round)?,
        tools::ToolOutcome::Json(json) => Returned::Json(json),
    })
}

pub(super) fn prompt(outcome: prompts::PromptOutcome) -> Result<Returned, Fault> {
    let message = |message| match message {
        prompts::Message::User(block) => Message::User(content(block)),
        prompts::Message::Assistant(block) => Message::Assistant(content(block)),
        prompts::Message::Json(json) => Message::Json(json),
    };
    Ok(match outcome {
        prompts::PromptOutcome::Complete(prompts::PromptResult { messages, extra }) => {
            Returned::Prompt { messages: parts(messages.into_iter().map(message))?, extra }
        }
        prompts::PromptOutcome::InputRequired(round) => input_required(round)?,
        prompts::PromptOutcome::Failed(failure) => failed(failure),
        prompts::PromptOutcome::Json(json) => Returned::Json(json),
    })
}

pub(super) fn resource(outcome: resources::ResourceOutcome) -> Result<Returned, Fault> {
    Ok(match outcome {
        resources::ResourceOutcome::Complete(result) => {
            Returned::Resource { contents: parts(result.contents.into_iter().map(contents))?, extra: result.extra }
        }
        resources::ResourceOutcome::InputRequired(round) => input_required(round)?,
        resources::ResourceOutcome::Failed(failure) => failed(failure),
        resources::ResourceOutcome::Json(json) => Returned::Json(json),
    })
}

pub(super) fn resource_list(listed: Result<Vec<resources::ResourceInfo>, types::Failure>) -> Result<Returned, Fault> {
    let info = |resources::ResourceInfo { name, uri, description, mime_type, extra }| ResourceInfo {
        name,
        uri,
        description,
        mime_type,
        extra,
    };
    match listed {
        Ok(listed) => parts(listed.into_iter().map(info)).map(Returned::ResourceList),
        Err(failure) => Ok(failed(failure)),
    }
}

pub(super) fn suggestions(outcome: Result<completion::Suggestions, types::Failure>) -> Result<Returned, Fault> {
    Ok(match outcome {
        Ok(completion::Suggestions { values, total, has_more }) => {
            Returned::Suggestions { values: parts(values)?, total, has_more }
        }
        Err(failure) => failed(failure),
    })
}

fn input_required(types::InputRequired { questions, state }: types::InputRequired) -> Result<Returned, Fault> {
    let question = |question| match question {
        types::Question::Elicitation(json) => Question::Elicitation(json),
        types::Question::Sampling(json) => Question::Sampling(json),
        types::Question::Roots => Question::Roots,
        types::Question::Json(json) => Question::Json(json),
    };
    let questions = parts(questions.into_iter().map(|(key, asked)| (key, question(asked))))?;
    Ok(Returned::InputRequired { questions, state })
}

fn failed(failure: types::Failure) -> Returned {
    Returned::Failed(match failure {
        types::Failure::NotFound => Failure::NotFound,
        types::Failure::InvalidParams(message) => Failure::InvalidParams(message),
        types::Failure::Internal(message) => Failure::Internal(message),
        types::Failure::Json(json) => Failure::Json(json),
    })
}

fn content(block: types::Content) -> Content {
    let media = |types::Media { data, mime_type, extra }| Media { data: data.into(), mime_type, extra };
    match block {
        types::Content::Text(text) => Content::Text(text),
        types::Content::Image(image) => Content::Image(media(image)),
        types::Content::Audio(audio) => Content::Audio(media(audio)),
        types::Content::Embedded(embedded) => {
            Content::Embedded { contents: Box::new(contents(embedded.contents)), extra: embedded.extra }
        }
        types::Content::Json(json) => Content::Json(json),
    }
}

fn contents(types::Contents { uri, mime_type, body, extra }: types::Contents) -> Contents {
    let body = match body {
        types::Body::Text(text) => Body::Text(text),
        types::Body::Bytes(bytes) => Body::Bytes(bytes.into()),
    };
    Contents { uri, mime_type, body, extra }
}
