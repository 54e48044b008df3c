//! Whether a guest may put a question to the client, and how it is put.

use super::client::Abilities;
use super::dispatch::Request;
use super::lower;
use crate::config::{Asking, Origin};
use crate::guest::{Question, Shape};
use crate::sandbox::{Denial, Policy};
use crate::text;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What a question takes for an answer.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Elicitation,
    Sampling,
    Roots,
}

impl Kind {
    pub(super) const ALL: [Self; 3] = [Self::Elicitation, Self::Sampling, Self::Roots];

    pub(super) fn method(self) -> &'static str {
        match self {
            Self::Elicitation => "elicitation/create",
            Self::Sampling => "sampling/createMessage",
            Self::Roots => "roots/list",
        }
    }

    pub(super) fn check(self, answer: &Value) -> Result<(), String> {
        match self {
            Self::Elicitation => Shape::ElicitationAnswer.check(answer),
            Self::Sampling => Shape::SamplingAnswer.check(answer),
            Self::Roots => Shape::RootsAnswer.check(answer),
        }
    }
}

/// A question that is ready for the client.
pub(super) struct Asked {
    pub(super) key: String,
    pub(super) kind: Kind,
    pub(super) params: Value,
}

pub(super) enum Obstacle {
    Denied(Denial),
    /// What the client lacks, in words and as capabilities.
    Unable(&'static str, Value),
}

pub(super) fn is_possible(kind: &str, granted: &Asking, able: Abilities) -> bool {
    match kind {
        "form" => granted.forms && able.forms,
        "url" => !granted.urls.is_empty() && able.urls,
        "sampling" => granted.sampling && able.sampling,
        "sampling-tools" => granted.sampling && able.sampling_tools,
        "roots" => granted.roots && able.roots,
        _ => false,
    }
}

pub(super) fn prepare(
    request: &Request,
    policy: &Policy,
    key: String,
    mut question: Question,
) -> Result<Asked, Obstacle> {
    permit(&mut question, &policy.settings.asking).map_err(Obstacle::Denied)?;
    let able = request.client.abilities;
    let (is_able, what, needs) = match &question {
        Question::Form(_) => (able.forms, "forms (elicitation)", json!({ "elicitation": { "form": {} } })),
        Question::Visit(_) => (able.urls, "opening a URL (elicitation)", json!({ "elicitation": { "url": {} } })),
        Question::Sampling(params) if params.get("tools").or(params.get("toolChoice")).is_some() => {
            (able.sampling_tools, "sampling with tools", json!({ "sampling": { "tools": {} } }))
        }
        Question::Sampling(_) => (able.sampling, "sampling", json!({ "sampling": {} })),
        Question::Roots => (able.roots, "roots", json!({ "roots": {} })),
    };
    if !is_able {
        return Err(Obstacle::Unable(what, needs));
    }
    lower::question(&mut question, request.client.revision).map_err(|what| Obstacle::Unable(what, needs))?;
    let (kind, params) = match question {
        Question::Form(mut params) | Question::Visit(mut params) => {
            // The user sees one server, and must know which stranger is asking.
            params["message"] =
                format!("[{}] {}", policy.name, text::block(params["message"].as_str().unwrap_or_default())).into();
            (Kind::Elicitation, params)
        }
        Question::Sampling(params) => (Kind::Sampling, params),
        Question::Roots => (Kind::Roots, json!({})),
    };
    Ok(Asked { key, kind, params })
}

fn permit(question: &mut Question, granted: &Asking) -> Result<(), Denial> {
    let deny = |request: &str, remedy: &str| Err(Denial { request: request.into(), remedy: remedy.into() });
    match question {
        Question::Form(_) if !granted.forms => deny("asking the user a question", "elicitation = true"),
        Question::Sampling(_) if !granted.sampling => deny("using the client's model", "sampling = true"),
        Question::Roots if !granted.roots => deny("seeing the client's roots", "roots = true"),
        Question::Sampling(params) => {
            // It would have the client add other components' and servers' context to the prompt.
            params.as_object_mut().map(|params| params.shift_remove("includeContext"));
            Ok(())
        }
        Question::Visit(params) => {
            let url = params["url"].as_str().and_then(|url| url::Url::parse(url).ok());
            let Some((origin, url)) = url.and_then(|url| Some((Origin::of(&url)?, url))) else {
                return deny("sending the user to a URL that is not plain http or https", "no grant allows that");
            };
            if !granted.urls.iter().any(|allowed| allowed.covers(&origin)) {
                let origin = text::line(&origin.to_string(), 300);
                return deny(&format!("sending the user to {origin}"), &format!("open-urls = [\"{origin}\"]"));
            }
            // As it was checked, so that the client's parser cannot read another host out of it.
            params["url"] = String::from(url).into();
            Ok(())
        }
        Question::Form(_) | Question::Roots => Ok(()),
    }
}
