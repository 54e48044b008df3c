//! The config's text, and errors that point into it.

use anyhow::{Context, Error, Result, ensure};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::path::{Path, PathBuf};
use toml::de::{DeTable, DeValue};

use super::flaw::{Absent, Flaw};

/// To leave one of these out allows everything, so one with a flaw is emptied.
const RESTRICTING_LISTS: [&str; 4] = ["allow", "tools", "prompts", "resources"];

#[derive(Clone, Default)]
pub(super) struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let text = read_text(path).with_context(|| format!("cannot read the config {}", path.display()))?;
        Ok(Self { path: path.to_owned(), text })
    }

    pub(super) fn new(path: &Path, text: &str) -> Self {
        Self { path: path.to_owned(), text: text.to_owned() }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| self.flaw_of(&error).into())
    }

    /// Has `resolve` work on as much of the text as it can. Each entry that is of the wrong form, or that `resolve`
    /// refuses, is added to `flaws` and left out of the next try.
    pub(super) fn resolve_what_fits<T: DeserializeOwned, R>(
        &self,
        flaws: &mut Vec<Flaw>,
        resolve: impl Fn(T) -> Result<R>,
    ) -> Result<R> {
        let mut root = DeTable::parse(&self.text).map_err(|error| self.flaw_of(&error))?;
        loop {
            let flaw = match T::deserialize(toml::Deserializer::from(root.clone())).map(&resolve) {
                Ok(Ok(resolved)) => return Ok(resolved),
                Ok(Err(error)) => error.downcast::<Flaw>()?,
                Err(error) => self.flaw_of(&error),
            };
            if !remove_entry(root.get_mut(), &flaw.span) {
                return Err(flaw.into());
            }
            for other in &flaw.others {
                remove_entry(root.get_mut(), other);
            }
            flaws.push(flaw);
        }
    }

    /// Relative paths start at the file, and `~` is the user's home.
    pub(super) fn resolve(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.path.parent().unwrap_or(Path::new("")).join(path),
        }
    }

    pub(super) fn error<T>(&self, value: &At<T>, error: Error) -> Error {
        let span = value.0.span();
        let message = format!("{}: {error:#}", self.place_of(span.start));
        Flaw { span, others: Vec::new(), message, absent: error.downcast_ref::<Absent>().cloned() }.into()
    }

    /// An error about entries that cannot all be right, where nothing tells which one is.
    pub(super) fn conflict<T>(&self, value: &At<T>, others: &[&At<T>], message: &str) -> Error {
        let (span, others) = (value.0.span(), others.iter().map(|other| other.0.span()).collect());
        Flaw { message: format!("{}: {message}", self.place_of(span.start)), span, others, absent: None }.into()
    }

    /// Works on a value, and points at its line if that fails.
    pub(super) fn within<T, R>(&self, value: &At<T>, work: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        work(value.get()).map_err(|error| self.error(value, error))
    }

    fn flaw_of(&self, error: &toml::de::Error) -> Flaw {
        let span = error.span().unwrap_or_default();
        let message = format!("{}: {}", self.place_of(span.start), explain(error.message(), &self.text[span.start..]));
        Flaw { span, others: Vec::new(), message, absent: None }
    }

    fn place_of(&self, offset: usize) -> String {
        format!("{self}:{}", 1 + self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

/// Removes the innermost entry that holds `span`, and says whether there was one.
fn remove_entry(table: &mut DeTable, span: &Range<usize>) -> bool {
    if table.iter_mut().any(|(_, value)| remove_inside(value.get_mut(), span)) {
        return true;
    }
    let found = table.iter_mut().find(|(key, value)| holds(&key.span(), span) || holds(&value.span(), span));
    let Some((key, value)) = found else { return false };
    if RESTRICTING_LISTS.contains(&&**key.get_ref()) && !value.get_ref().is_array() {
        *value.get_mut() = DeValue::Array(Default::default());
        return true;
    }
    let key = key.clone();
    table.remove(&key).is_some()
}

fn remove_inside(value: &mut DeValue, span: &Range<usize>) -> bool {
    match value {
        DeValue::Table(table) => remove_entry(table, span),
        DeValue::Array(items) => {
            if items.iter_mut().any(|item| remove_inside(item.get_mut(), span)) {
                return true;
            }
            let count = items.len();
            *items = items.iter().filter(|item| !holds(&item.span(), span)).cloned().collect();
            items.len() < count
        }
        _ => false,
    }
}

fn holds(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// A text file as editors save it: UTF-8, or UTF-16 with its byte order mark, and with any line ending.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path)?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!has_errors && !text.contains('\0'), "it is not UTF-8 text; save it as UTF-8");
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The lock file that belongs to a config file.
pub fn lock_path(config: &Path) -> PathBuf {
    match config.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("toml") => config.with_extension("lock"),
        _ => config.with_added_extension("lock"),
    }
}

/// Adds a remedy to the parser's message. `rest` is the text from the error on.
fn explain(message: &str, rest: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field")
        && let Some(key) = quoted.next()
    {
        let known: Vec<_> = quoted.collect();
        return match toolcell_core::text::nearest(key, known.iter().copied()) {
            Some(nearest) => format!("unknown key `{key}`; did you mean `{nearest}`?"),
            None => format!("unknown key `{key}`; the keys here are {}", known.join(", ")),
        };
    }
    match rest.chars().next() {
        Some('\u{201c}' | '\u{201d}' | '\u{2018}' | '\u{2019}') => format!("{message}; use straight quotes"),
        Some('\u{a0}') => format!("{message}; replace the no-break space with a plain one"),
        _ if message.contains("escape") || message.contains("unicode") => {
            format!("{message}; put a Windows path in 'single quotes'")
        }
        _ => message.to_owned(),
    }
}

/// A value that remembers where it stands.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub(super) struct At<T>(toml::Spanned<T>);

impl<T> At<T> {
    pub(super) fn get(&self) -> &T {
        self.0.get_ref()
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// A setting with a short form and a table form. Unlike an untagged enum it keeps their errors.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub(super) enum Either<Short, Table> {
    Short(Short),
    Table(Table),
}

impl<'de, S: Deserialize<'de>, T: Deserialize<'de>> Deserialize<'de> for Either<S, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms<S, T>(PhantomData<(S, T)>);

        impl<'de, S: Deserialize<'de>, T: Deserialize<'de>> Visitor<'de> for Forms<S, T> {
            type Value = Either<S, T>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a value in quotes, or a table")
            }

            fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Self::Value, E> {
                S::deserialize(text.into_deserializer()).map(Either::Short)
            }

            fn visit_bool<E: serde::de::Error>(self, flag: bool) -> Result<Self::Value, E> {
                S::deserialize(flag.into_deserializer())
                    .map(Either::Short)
                    .or_else(|_: E| self.visit_str(&flag.to_string()))
            }

            fn visit_i64<E: serde::de::Error>(self, number: i64) -> Result<Self::Value, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Self::Value, A::Error> {
                T::deserialize(MapAccessDeserializer::new(table)).map(Either::Table)
            }
        }

        deserializer.deserialize_any(Forms(PhantomData))
    }
}
