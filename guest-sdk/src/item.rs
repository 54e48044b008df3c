//! The table that `export!` builds, and the exported interfaces on top of it.

use crate::bindings::{about, completion, prompts, resource_lists, resources, tools, types};
use crate::error::Kind;
use crate::{Completing, Content, Contents, Error, Message, Need, Result, ToolResult, ask, host};
use std::fmt::Display;
use std::marker::PhantomData;
use std::str::FromStr;

/// A function with one of our attributes.
pub struct Item {
    /// The author's name for it.
    pub name: &'static str,
    /// Its doc comment.
    pub description: Option<&'static str>,
    /// Further members of its list entry, as a JSON object.
    pub extra: Option<&'static str>,
    /// The text parameters of a prompt or a resource.
    pub parameters: &'static [Parameter],
    /// The page that a client shows beside a tool's result.
    pub page: Option<Page>,
    /// How it is called.
    pub handler: Handler,
}

/// A tool's page, which is served as a resource of the same name.
pub struct Page {
    /// The host puts the component's name into it.
    pub uri: &'static str,
    /// The whole document.
    pub html: &'static str,
    /// Further members of the resource's entry, as a JSON object.
    pub extra: &'static str,
}

const PAGE_TYPE: &str = "text/html;profile=mcp-app";

/// An argument of a prompt or a variable of a template.
pub struct Parameter {
    /// Its name.
    pub name: &'static str,
    /// Its doc comment.
    pub description: Option<&'static str>,
    /// Whether its type is no `Option`.
    pub required: bool,
    /// Its `#[complete]` function.
    pub complete: Option<fn(&Completing) -> Vec<String>>,
}

/// Values by name, as text.
pub type Texts = [(String, String)];

/// How an [`Item`] is called.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum Handler {
    Tool {
        schemas: fn() -> (String, Option<String>),
        call: fn(String) -> Result<ToolResult>,
    },
    Resource {
        uri: &'static str,
        mime_type: Option<&'static str>,
        read: fn(&str, &Texts) -> Result<Vec<Contents>>,
        list: Option<fn() -> Result<Vec<String>>>,
    },
    Prompt {
        get: fn(&Texts) -> Result<Vec<Message>>,
    },
}

/// Reads the text parameter `name`, if it is there.
pub fn optional<T: FromStr<Err: Display>>(texts: &Texts, name: &str) -> Result<Option<T>> {
    let found = texts.iter().find(|(key, _)| key == name);
    let parsed = found.map(|(_, text)| text.parse()).transpose();
    parsed.map_err(|error| Error::invalid_params(format_args!("`{name}`: {error}")))
}

/// Reads the text parameter `name`.
pub fn required<T: FromStr<Err: Display>>(texts: &Texts, name: &str) -> Result<T> {
    optional(texts, name)?.ok_or_else(|| Error::invalid_params(format_args!("`{name}` is missing")))
}

/// The items of one component.
pub trait Items {
    /// In the order of `export!`.
    const ALL: &'static [Item];

    /// Words for the model.
    fn instructions() -> Option<String> {
        None
    }

    /// What the component asks the operator for.
    fn needs() -> Vec<Need> {
        Vec::new()
    }
}

/// Implements the exported interfaces for the items of `I`.
pub struct Server<I>(PhantomData<I>);

impl<I: Items> Server<I> {
    fn items() -> impl Iterator<Item = &'static Item> {
        host::report_panics();
        ask::forget_round();
        I::ALL.iter()
    }

    fn handlers(name: &str) -> impl Iterator<Item = Handler> {
        Self::items().filter(move |item| item.name == name).map(|item| item.handler)
    }
}

/// A failure, or `None` if the function is waiting for input.
fn failure(error: Error) -> Option<types::Failure> {
    match error.0 {
        _ if ask::is_waiting() => None,
        Kind::Failed(message) => Some(types::Failure::Internal(message)),
        Kind::InvalidParams(message) => Some(types::Failure::InvalidParams(message)),
        Kind::NotFound => Some(types::Failure::NotFound),
        Kind::InputRequired => None,
    }
}

impl<I: Items> tools::Guest for Server<I> {
    fn list_tools() -> Vec<tools::Tool> {
        let describe = |item: &Item| {
            let Handler::Tool { schemas, .. } = item.handler else { return None };
            let (input_schema, output_schema) = schemas();
            Some(tools::Tool {
                name: item.name.into(),
                description: item.description.map(Into::into),
                input_schema,
                output_schema,
                extra: item.extra.map(Into::into),
            })
        };
        Self::items().filter_map(describe).collect()
    }

    fn call_tool(name: String, arguments: String) -> tools::ToolOutcome {
        let call = Self::handlers(&name).find_map(|handler| match handler {
            Handler::Tool { call, .. } => Some(call),
            _ => None,
        });
        tools::ToolOutcome::Complete(match call.ok_or_else(Error::not_found).and_then(|call| call(arguments)) {
            Ok(result) => result.0,
            Err(_) if ask::is_waiting() => return tools::ToolOutcome::InputRequired(ask::take_round()),
            Err(error) => ToolResult::new([Content::text(error.message())]).error().0,
        })
    }
}

impl<I: Items> resources::Guest for Server<I> {
    fn list_resources() -> Vec<resources::ResourceInfo> {
        let describe = |item: &Item| {
            let (uri, mime_type, extra) = match (item.handler, &item.page) {
                (Handler::Resource { uri, mime_type, .. }, _) => (uri, mime_type, item.extra),
                (_, Some(page)) => (page.uri, Some(PAGE_TYPE), Some(page.extra)),
                _ => return None,
            };
            Some(resources::ResourceInfo {
                name: item.name.into(),
                uri: uri.into(),
                description: item.description.map(Into::into),
                mime_type: mime_type.map(Into::into),
                extra: extra.map(Into::into),
            })
        };
        Self::items().filter_map(describe).collect()
    }

    fn read_resource(name: String, uri: String, variables: Vec<(String, String)>) -> resources::ResourceOutcome {
        use resources::ResourceOutcome::{Complete, Failed, InputRequired};
        let read = Self::handlers(&name).find_map(|handler| {
            let Handler::Resource { mime_type, read, .. } = handler else { return None };
            let typed =
                |Contents(part)| types::Contents { mime_type: part.mime_type.or(mime_type.map(Into::into)), ..part };
            Some(read(&uri, &variables).map(|parts| parts.into_iter().map(typed).collect()))
        });
        let page = || {
            let page = Self::items().filter(|item| item.name == name).find_map(|item| item.page.as_ref());
            Ok(vec![Contents::text(&uri, page.ok_or_else(Error::not_found)?.html).mime_type(PAGE_TYPE).0])
        };
        match read.unwrap_or_else(page) {
            Ok(contents) => Complete(resources::ResourceResult { contents, extra: None }),
            Err(error) => failure(error).map_or_else(|| InputRequired(ask::take_round()), Failed),
        }
    }
}

impl<I: Items> resource_lists::Guest for Server<I> {
    fn list_matching(name: String) -> Result<Vec<resources::ResourceInfo>, types::Failure> {
        let found = Self::handlers(&name).find_map(|handler| match handler {
            Handler::Resource { mime_type, list, .. } => Some((mime_type, list?)),
            _ => None,
        });
        let (mime_type, list) = found.ok_or(types::Failure::NotFound)?;
        let entry = |uri: String| resources::ResourceInfo {
            name: uri.clone(),
            uri,
            description: None,
            mime_type: mime_type.map(Into::into),
            extra: None,
        };
        let uris = list().map_err(|error| types::Failure::Internal(error.message().into()))?;
        Ok(uris.into_iter().map(entry).collect())
    }
}

impl<I: Items> about::Guest for Server<I> {
    fn describe() -> String {
        let listed = Self::items().filter(|item| matches!(item.handler, Handler::Resource { list: Some(_), .. }));
        let lists: Vec<_> = listed.map(|item| item.name).collect();
        let needs: Vec<_> = I::needs().into_iter().map(|need| need.0).collect();
        serde_json::json!({ "instructions": I::instructions(), "needs": needs, "lists": lists }).to_string()
    }
}

impl<I: Items> prompts::Guest for Server<I> {
    fn list_prompts() -> Vec<prompts::Prompt> {
        let argument = |parameter: &Parameter| prompts::PromptArgument {
            name: parameter.name.into(),
            description: parameter.description.map(Into::into),
            required: parameter.required,
            extra: None,
        };
        let describe = |item: &Item| prompts::Prompt {
            name: item.name.into(),
            description: item.description.map(Into::into),
            arguments: item.parameters.iter().map(argument).collect(),
            extra: item.extra.map(Into::into),
        };
        Self::items().filter(|item| matches!(item.handler, Handler::Prompt { .. })).map(describe).collect()
    }

    fn get_prompt(name: String, arguments: Vec<(String, String)>) -> prompts::PromptOutcome {
        use prompts::PromptOutcome::{Complete, Failed, InputRequired};
        let messages = Self::handlers(&name).find_map(|handler| match handler {
            Handler::Prompt { get } => Some(get(&arguments)),
            _ => None,
        });
        match messages.unwrap_or_else(|| Err(Error::not_found())) {
            Ok(messages) => {
                let messages = messages.into_iter().map(|message| message.0).collect();
                Complete(prompts::PromptResult { messages, extra: None })
            }
            Err(error) => failure(error).map_or_else(|| InputRequired(ask::take_round()), Failed),
        }
    }
}

impl<I: Items> completion::Guest for Server<I> {
    fn complete(
        target: completion::Reference,
        argument: String,
        typed: String,
        others: Vec<(String, String)>,
    ) -> Result<completion::Suggestions, types::Failure> {
        let is_target = |item: &&Item| match (&target, item.handler) {
            (completion::Reference::Prompt(name), Handler::Prompt { .. })
            | (completion::Reference::Template(name), Handler::Resource { .. }) => item.name == name,
            _ => false,
        };
        let item = Self::items().find(is_target).ok_or(types::Failure::NotFound)?;
        let parameter = item.parameters.iter().find(|parameter| parameter.name == argument);
        let complete = parameter.and_then(|parameter| parameter.complete);
        let values = complete.map(|complete| complete(&Completing::new(typed, others))).unwrap_or_default();
        Ok(completion::Suggestions { values, total: None, has_more: false })
    }
}
