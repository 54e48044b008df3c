use crate::media::PNG;
use toolcell_sdk::serde_json::json;
use toolcell_sdk::{Completing, Content, Contents, Message, prompt, resource};

/// Text that never changes.
#[resource(uri = "test://static-text", mime_type = "text/plain")]
pub(crate) fn static_text() -> &'static str {
    "This is the content of the static text resource."
}

/// An image that never changes.
#[resource(uri = "test://static-binary", mime_type = "image/png")]
pub(crate) fn static_binary() -> &'static [u8] {
    PNG
}

/// Something to subscribe to.
#[resource(uri = "test://watched-resource", mime_type = "text/plain")]
pub(crate) fn watched_resource() -> &'static str {
    "Watched."
}

/// The data of an id.
#[resource(uri = "test://template/{id}/data", mime_type = "application/json")]
pub(crate) fn template(#[complete(words)] id: &str) -> String {
    json!({ "id": id }).to_string()
}

fn words(typed: &Completing) -> Vec<String> {
    typed.among(["paris", "park", "party", "zoo"])
}

/// Has no arguments.
#[prompt]
pub(crate) fn test_simple_prompt() -> &'static str {
    "This is a simple prompt for testing."
}

/// Repeats its arguments.
#[prompt]
pub(crate) fn test_prompt_with_arguments(
    /// The first.
    #[complete(words)]
    arg1: &str,
    /// The second.
    arg2: &str,
) -> String {
    format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
}

/// Embeds a resource.
#[prompt]
#[expect(non_snake_case, reason = "the suite names the argument")]
pub(crate) fn test_prompt_with_embedded_resource(resourceUri: &str) -> Vec<Message> {
    let contents = Contents::text(resourceUri, "An embedded resource.").mime_type("text/plain");
    vec![Message::user(Content::embedded(contents)), Message::user("Read the resource above.")]
}

/// Shows an image.
#[prompt]
pub(crate) fn test_prompt_with_image() -> Vec<Message> {
    vec![Message::user(Content::image(PNG, "image/png")), Message::user("Describe the image above.")]
}
