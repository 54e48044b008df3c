use crate::bindings::prompts;
use crate::{Content, Error, Result};

/// One message of a prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct Message(pub(crate) prompts::Message);

impl Message {
    /// A message from the user.
    pub fn user(content: impl Into<Content>) -> Self {
        Self(prompts::Message::User(content.into().0))
    }

    /// A message from the model.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self(prompts::Message::Assistant(content.into().0))
    }
}

/// A type that a prompt can return.
#[diagnostic::on_unimplemented(
    message = "a prompt cannot return `{Self}`",
    note = "return `String`, `Content` or `Vec<Message>`, perhaps in a `Result`"
)]
pub trait IntoMessages {
    /// The prompt's messages.
    fn into_messages(self) -> Result<Vec<Message>>;
}

#[diagnostic::do_not_recommend]
impl<T: Into<Content>> IntoMessages for T {
    fn into_messages(self) -> Result<Vec<Message>> {
        Ok(vec![Message::user(self)])
    }
}

impl IntoMessages for Vec<Message> {
    fn into_messages(self) -> Result<Vec<Message>> {
        Ok(self)
    }
}

impl<T: IntoMessages, E: Into<Error>> IntoMessages for Result<T, E> {
    fn into_messages(self) -> Result<Vec<Message>> {
        self.map_err(Into::into)?.into_messages()
    }
}
