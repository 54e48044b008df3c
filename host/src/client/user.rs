//! The person at the terminal, as a server sees them.

use crate::terminal::{self, BOLD};
use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, Implementation, ProtocolVersion,
};
use rmcp::service::RequestContext;
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Map, Value, json};
use toolcell_core::text;

pub(crate) struct User;

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        let able = if terminal::is_interactive() { json!({ "elicitation": { "form": {} } }) } else { json!({}) };
        let able = serde_json::from_value(able).unwrap_or_default();
        ClientConfig::new(able, Implementation::new("toolcell", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::V_2025_11_25)
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let question = json!(question);
        let answers = tokio::task::spawn_blocking(move || fill_in(&question)).await.ok().flatten();
        Ok(answers.map_or(ElicitResult::new(ElicitationAction::Cancel), |answers| {
            ElicitResult::new(ElicitationAction::Accept).with_content(answers.into())
        }))
    }
}

/// One line for each field. An empty one leaves the field to its default.
fn fill_in(question: &Value) -> Option<Map<String, Value>> {
    let fields = question["requestedSchema"]["properties"].as_object().filter(|_| terminal::is_interactive())?;
    terminal::say(format_args!("{BOLD}{}{BOLD:#}", text::block(question["message"].as_str()?)));
    let mut answers = Map::new();
    for (name, field) in fields {
        if field["type"] == "boolean" {
            let hint = if field["default"] == true { "[Y/n]" } else { "[y/N]" };
            let line = terminal::ask(&format!("  {} {hint}", text::name(name)))?.trim().to_lowercase();
            let is_yes = ["y", "yes", "true"].contains(&&*line) || (line.is_empty() && field["default"] == true);
            answers.insert(name.clone(), is_yes.into());
            continue;
        }
        let line = terminal::ask(&format!("  {} ({}):", text::name(name), crate::show::type_of(field)))?;
        let parsed = serde_json::from_str(&line).ok().filter(|_| field["type"] != "string");
        let answer = if line.is_empty() { field.get("default").cloned() } else { parsed.or(Some(line.into())) };
        answers.extend(answer.map(|answer| (name.clone(), answer)));
    }
    Some(answers)
}
