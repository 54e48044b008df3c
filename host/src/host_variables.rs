//! Keeps the secrets of a client's config out of toolcell's. Each becomes a variable that the operator sets.

use indexmap::IndexMap;

/// A variable or an option with one of these in its name is taken to hold a secret.
const SECRET_WORDS: [&str; 14] = [
    "key",
    "token",
    "secret",
    "pass",
    "pwd",
    "auth",
    "credential",
    "cookie",
    "header",
    "bearer",
    "session",
    "dsn",
    "private",
    "webhook",
];
/// A run of letters and digits of this length is taken for a key.
const KEY_LENGTH: usize = 12;

/// The variables that the config is to read, each with the value that it stands for and where that was found.
#[derive(Clone)]
pub(crate) struct HostVariables {
    added: IndexMap<String, (String, String)>,
    /// The text of both configs. A variable that one of them reads is for another server's key.
    configs: String,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Setting {
    Literal(String),
    FromEnv(String),
}

fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    let is_switch = ["", "true", "false", "0", "1"].contains(&value);
    let is_named_so =
        SECRET_WORDS.iter().any(|word| name.contains(word)) || name.split(['_', '-']).any(|word| word == "pat");
    let looks_random = |run: &str| {
        let has = |class: fn(&u8) -> bool| run.as_bytes().iter().any(class);
        run.len() >= KEY_LENGTH && (has(u8::is_ascii_digit) || run.bytes().filter(u8::is_ascii_uppercase).count() > 3)
    };
    let is_in_url = value.contains("://") && value.contains(['@', '?']);
    let is_path = std::path::Path::new(value).is_absolute() && std::path::Path::new(value).exists();
    let is_named_inside = value.split_once("://").map_or(value.contains([':', '=']), |(_, rest)| rest.contains('='))
        && SECRET_WORDS.iter().any(|word| value.to_lowercase().contains(word));
    !is_switch
        && !is_path
        && (is_named_so
            || is_named_inside
            || is_in_url
            || value.split(|it: char| !it.is_ascii_alphanumeric()).any(looks_random))
}

/// The variable that the client itself would have read, as in `${NAME}` or `${env:NAME}`.
fn reference(value: &str) -> Option<&str> {
    let name = value.strip_prefix("${")?.strip_suffix('}')?.trim_start_matches("env:");
    name.bytes().all(|letter| letter.is_ascii_uppercase() || letter.is_ascii_digit() || letter == b'_').then_some(name)
}

impl HostVariables {
    pub(crate) fn beside(configs: String) -> Self {
        Self { added: IndexMap::new(), configs }
    }

    fn is_read_already(&self, name: &str) -> bool {
        let uses = [format!("{{{name}}}"), format!(":{name}}}"), format!("= \"{name}\""), format!("= '{name}'")];
        uses.iter().any(|text| self.configs.contains(text))
    }

    pub(crate) fn for_variable(&mut self, server: &str, name: &str, value: &str) -> Setting {
        match reference(value) {
            Some(variable) => Setting::FromEnv(variable.into()),
            None if is_secret(name, value) || value.contains("${") => {
                Setting::FromEnv(self.add(server, name, value, format!("{name} of `{server}`")))
            }
            None => Setting::Literal(value.into()),
        }
    }

    /// Gives the arguments as `args` in a config has them.
    pub(crate) fn for_arguments(&mut self, server: &str, args: &[String]) -> Vec<String> {
        let mut written = Vec::new();
        for (place, argument) in args.iter().enumerate() {
            let before = args[..place]
                .last()
                .filter(|it| it.starts_with('-') && !it.contains('=') && !argument.starts_with('-'));
            let (option, value) =
                argument.split_once('=').filter(|_| argument.starts_with('-')).unwrap_or(("", argument));
            let (name, start) = (before.map_or(option, String::as_str), &argument[..argument.len() - value.len()]);
            let is_lone_option = option.is_empty() && argument.starts_with("--");
            written.push(match reference(value) {
                Some(variable) => format!("{start}${{{variable}}}"),
                None if !is_lone_option && (is_secret(name, value) || value.contains("${")) => {
                    let name = if name.is_empty() {
                        format!("{server}_arg_{}", place + 1)
                    } else {
                        format!("{server}_{name}")
                    };
                    format!(
                        "{start}${{{}}}",
                        self.add(server, &name, value, format!("argument {} of `{server}`", place + 1))
                    )
                }
                None => argument.clone(),
            });
        }
        written
    }

    /// Two servers may have one name for different keys.
    fn add(&mut self, server: &str, name: &str, value: &str, found_in: String) -> String {
        let spelt = |name: &str| {
            let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            words.collect::<Vec<_>>().join("_").to_uppercase()
        };
        let mut name = spelt(name);
        while self.is_read_already(&name) || self.added.get(&name).is_some_and(|(other, _)| other != value) {
            name = spelt(&format!("{server}_{name}"));
        }
        self.added.entry(name.clone()).or_insert((value.into(), found_in));
        name
    }

    /// Each variable's name, with where its value stands in the client's file.
    pub(crate) fn to_set(&self) -> impl Iterator<Item = (&str, &str)> {
        self.added.iter().map(|(name, (_, found_in))| (name.as_str(), found_in.as_str()))
    }
}
