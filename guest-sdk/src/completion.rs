/// What a `#[complete(function)]` is asked to complete.
#[derive(Clone, Debug)]
pub struct Completing {
    typed: String,
    others: Vec<(String, String)>,
}

impl Completing {
    /// `typed` is the value so far, and `others` are the arguments already filled in.
    pub fn new(typed: impl Into<String>, others: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { typed: typed.into(), others: others.into_iter().collect() }
    }

    /// The argument's value so far.
    pub fn typed(&self) -> &str {
        &self.typed
    }

    /// Another argument, if the user has filled it in.
    pub fn argument(&self, name: &str) -> Option<&str> {
        self.others.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// Those `choices` that begin with what is typed.
    pub fn among<S: Into<String>>(&self, choices: impl IntoIterator<Item = S>) -> Vec<String> {
        choices.into_iter().map(Into::into).filter(|choice| choice.starts_with(&self.typed)).collect()
    }
}
