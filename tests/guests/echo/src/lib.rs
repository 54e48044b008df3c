use toolcell_sdk::{export, tool};

/// Gives the text back.
#[tool]
fn echo(text: String) -> String {
    text
}

export!(echo);
