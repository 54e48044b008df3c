use toolcell_sdk::ask::{self, Answer, Kind};
use toolcell_sdk::serde_json::{Value, json};
use toolcell_sdk::{Result, data, prompt, tool};

#[data]
struct Name {
    name: String,
}

#[data]
struct Account {
    /// The user's name.
    username: String,
    /// The user's address.
    email: String,
}

/// A form with one required field.
fn field(key: &str, name: &str, ty: &str) -> Result<Value> {
    let schema = json!({ "type": "object", "properties": { name: { "type": ty } }, "required": [name] });
    Ok(ask::form_with_schema::<Value>(key, &format!("What is the {name}?"), schema)?.accepted()?[name].take())
}

fn report(properties: Value) -> Result<String> {
    let schema = json!({ "type": "object", "properties": properties });
    Ok(match ask::form_with_schema::<Value>("form", "Please fill this in.", schema)? {
        Answer::Accepted(content) => format!("Elicitation completed: action=accept, content={content}"),
        other => format!("Elicitation completed: {other:?}"),
    })
}

/// Asks the client's model.
#[tool]
pub(crate) fn test_sampling(prompt: &str) -> Result<String> {
    Ok(format!("LLM response: {}", ask::model("answer", prompt, 100)?))
}

/// Asks the user.
#[tool]
pub(crate) fn test_elicitation(message: &str) -> Result<String> {
    let Account { username, email } = ask::form("account", message)?.accepted()?;
    Ok(format!("User response: {username} <{email}>"))
}

/// Shows a form with defaults.
#[tool]
pub(crate) fn test_elicitation_sep1034_defaults() -> Result<String> {
    report(json!({
        "name": { "type": "string", "default": "John Doe" },
        "age": { "type": "integer", "default": 30 },
        "score": { "type": "number", "default": 95.5 },
        "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
        "verified": { "type": "boolean", "default": true },
    }))
}

/// Shows a form with each style of choice.
#[tool]
pub(crate) fn test_elicitation_sep1330_enums() -> Result<String> {
    let untitled = json!({ "type": "string", "enum": ["option1", "option2", "option3"] });
    let titled = [1, 2, 3].map(|n| json!({ "const": format!("value{n}"), "title": format!("Choice {n}") }));
    report(json!({
        "untitledSingle": untitled,
        "titledSingle": { "type": "string", "oneOf": titled },
        "legacyEnum": { "type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"] },
        "untitledMulti": { "type": "array", "items": untitled },
        "titledMulti": { "type": "array", "items": { "anyOf": titled } },
    }))
}

/// Needs sampling.
#[tool]
pub(crate) fn test_missing_capability() -> Result<String> {
    test_input_required_result_sampling()
}

/// Asks the user, from a call that may be streamed.
#[tool]
pub(crate) fn test_streaming_elicitation() -> Result<String> {
    test_input_required_result_elicitation()
}

/// Asks for a name.
#[tool]
pub(crate) fn test_input_required_result_elicitation() -> Result<String> {
    let Name { name } = ask::form("user_name", "What is your name?")?.accepted()?;
    Ok(format!("Hello, {name}!"))
}

/// Asks the model.
#[tool]
pub(crate) fn test_input_required_result_sampling() -> Result<String> {
    ask::model("capital_question", "What is the capital of France?", 100)
}

/// Asks for the roots.
#[tool]
pub(crate) fn test_input_required_result_list_roots() -> Result<String> {
    let uris: Vec<_> = ask::roots("client_roots")?.into_iter().map(|root| root.uri).collect();
    Ok(format!("Roots: {}", uris.join(" ")))
}

/// Keeps a state across a round.
#[tool]
pub(crate) fn test_input_required_result_request_state() -> Result<String> {
    ask::keep("state-ok");
    let answer = field("confirm", "ok", "boolean")?;
    Ok(format!("{} {answer}", ask::kept().ok_or("the state was lost")?))
}

/// Asks three things at once.
#[tool]
pub(crate) fn test_input_required_result_multiple_inputs() -> Result<String> {
    let name = test_input_required_result_elicitation();
    let greeting = ask::model("greeting", "Write a greeting.", 50);
    let roots = test_input_required_result_list_roots();
    Ok([name?, greeting?, roots?].join(" "))
}

/// Asks twice in a row.
#[tool]
pub(crate) fn test_input_required_result_multi_round() -> Result<String> {
    Ok(format!("{} likes {}", field("step1", "name", "string")?, field("step2", "color", "string")?))
}

/// Has a state for the client to tamper with.
#[tool]
pub(crate) fn test_input_required_result_tampered_state() -> Result<String> {
    test_input_required_result_request_state()
}

/// Asks only what the client can answer.
#[tool]
pub(crate) fn test_input_required_result_capabilities() -> Result<String> {
    let answers = [
        ask::can(Kind::Form).then(test_input_required_result_elicitation),
        ask::can(Kind::Sampling).then(test_input_required_result_sampling),
        ask::can(Kind::Roots).then(test_input_required_result_list_roots),
    ];
    Ok(answers.into_iter().flatten().collect::<Result<Vec<_>>>()?.join(" "))
}

/// A prompt that asks first.
#[prompt]
pub(crate) fn test_input_required_result_prompt() -> Result<String> {
    Ok(format!("Use this context: {}", field("user_context", "context", "string")?))
}
