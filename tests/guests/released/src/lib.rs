//! A guest that is built against the released contract, and that uses each of its imports and exports.

#![cfg_attr(target_arch = "wasm32", expect(unsafe_code, reason = "the generated exports"))]

wit_bindgen::generate!({ path: "wit", world: "server" });

use exports::toolcell::mcp::{completion, prompts, resources, tools};
use toolcell::mcp::{call, changes, types};

const FORM: &str = r#"{"message":"Sure?","requestedSchema":{"type":"object","properties":{}}}"#;

struct Released;

impl tools::Guest for Released {
    fn list_tools() -> Vec<tools::Tool> {
        let input_schema = r#"{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object"}"#.into();
        vec![tools::Tool { name: "ask".into(), description: None, input_schema, output_schema: None, extra: None }]
    }

    fn call_tool(_: String, arguments: String) -> tools::ToolOutcome {
        if arguments.contains("panic") {
            call::panic("as asked");
        }
        call::progress(1.0, None, None);
        call::log(call::Level::Info, &call::meta());
        changes::list_changed("tools");
        changes::resource_updated("released://1");
        match call::answer("sure").zip(call::state()) {
            None if call::can_ask("form") => tools::ToolOutcome::InputRequired(types::InputRequired {
                questions: vec![("sure".into(), types::Question::Elicitation(FORM.into()))],
                state: Some("remembered".into()),
            }),
            known => {
                let content = vec![types::Content::Text(format!("{known:?}"))];
                tools::ToolOutcome::Complete(tools::ToolResult {
                    content,
                    structured: None,
                    is_error: false,
                    extra: None,
                })
            }
        }
    }
}

impl resources::Guest for Released {
    fn list_resources() -> Vec<resources::ResourceInfo> {
        let uri = "released://{id}".into();
        vec![resources::ResourceInfo { name: "page".into(), uri, description: None, mime_type: None, extra: None }]
    }

    fn read_resource(_: String, uri: String, variables: Vec<(String, String)>) -> resources::ResourceOutcome {
        let body = types::Body::Text(format!("{variables:?}"));
        let contents = vec![types::Contents { uri, mime_type: None, body, extra: None }];
        resources::ResourceOutcome::Complete(resources::ResourceResult { contents, extra: None })
    }
}

impl prompts::Guest for Released {
    fn list_prompts() -> Vec<prompts::Prompt> {
        vec![prompts::Prompt { name: "greet".into(), description: None, arguments: Vec::new(), extra: None }]
    }

    fn get_prompt(name: String, _: Vec<(String, String)>) -> prompts::PromptOutcome {
        let messages = vec![prompts::Message::User(types::Content::Text(name))];
        prompts::PromptOutcome::Complete(prompts::PromptResult { messages, extra: None })
    }
}

impl completion::Guest for Released {
    fn complete(
        _: completion::Reference,
        _: String,
        typed: String,
        _: Vec<(String, String)>,
    ) -> Result<completion::Suggestions, types::Failure> {
        Ok(completion::Suggestions { values: vec![typed + "0"], total: None, has_more: false })
    }
}

#[cfg(target_arch = "wasm32")]
export!(Released);
#[cfg(not(target_arch = "wasm32"))]
const _: Released = Released;
