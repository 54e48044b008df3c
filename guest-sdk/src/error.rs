use std::fmt;

/// A `Result` whose error is an [`Error`] unless told otherwise.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a tool, a resource or a prompt stopped early.
///
/// Anything that implements `Display` converts into it, so `?` works on every error. That is also
/// why it cannot implement `Display` itself; use [`Error::message`]. It converts into an
/// `anyhow::Error` or a `Box<dyn std::error::Error>`, and a question that it stands for is still asked.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(pub(crate) Kind);

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    Failed(String),
    InvalidParams(String),
    NotFound,
    InputRequired,
}

impl Error {
    /// The caller's arguments are at fault. A resource or a prompt answers -32602.
    pub fn invalid_params(message: impl fmt::Display) -> Self {
        Self(Kind::InvalidParams(message.to_string()))
    }

    /// The resource does not exist.
    pub fn not_found() -> Self {
        Self(Kind::NotFound)
    }

    /// Whether a function of [`crate::ask`] is waiting for the client's answer.
    pub fn is_input_required(&self) -> bool {
        self.0 == Kind::InputRequired
    }

    /// What the client is told.
    pub fn message(&self) -> &str {
        match &self.0 {
            Kind::Failed(message) | Kind::InvalidParams(message) => message,
            Kind::NotFound => "not found",
            Kind::InputRequired => "the client's input is required",
        }
    }
}

impl<E: fmt::Display> From<E> for Error {
    fn from(error: E) -> Self {
        // The alternate form includes the causes of an `anyhow::Error`.
        Self(Kind::Failed(format!("{error:#}")))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl From<Error> for anyhow::Error {
    fn from(error: Error) -> Self {
        Self::msg(error.message().to_owned())
    }
}

impl From<Error> for Box<dyn std::error::Error + Send + Sync> {
    fn from(error: Error) -> Self {
        error.message().into()
    }
}

impl From<Error> for Box<dyn std::error::Error> {
    fn from(error: Error) -> Self {
        error.message().into()
    }
}
