//! From bytes to messages. Only the envelope is parsed; `params` stays text.

use super::{Error, Id, IdScanner, code};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use toolcell_core::json::{self, Extent, SharedText};

const MAX_BATCH: usize = 100;
const MAX_METHOD: usize = 256;
const _: () = assert!(MAX_METHOD < json::ABRIDGED && Id::MAX_LEN < json::ABRIDGED, "one that was cut must be refused");

/// One line on stdio, or one body on HTTP.
#[derive(Debug)]
pub enum Incoming {
    One(Message),
    Batch(Vec<Message>),
}

#[derive(Debug)]
pub enum Message {
    Request(Request),
    Notification(Request<()>),
    /// The client's answer to a request of ours: its result, or what went wrong.
    Response(Option<Id>, Result<SharedText, String>),
    /// To be answered with this error.
    Invalid(Option<Id>, Error),
}

#[derive(Debug)]
pub struct Request<I = Id> {
    pub id: I,
    pub method: String,
    params: Option<SharedText>,
}

impl Incoming {
    /// The id that a reply to it would carry.
    pub fn id(&self) -> Option<&Id> {
        match self {
            Self::One(Message::Request(Request { id, .. }) | Message::Invalid(Some(id), _)) => Some(id),
            _ => None,
        }
    }
}

impl<I> Request<I> {
    /// Absent and null both read as an empty object.
    pub fn params(&self) -> &str {
        self.params.as_ref().map_or("{}", SharedText::get)
    }

    /// Keeps a part of the params without copying it.
    pub fn share(&self, part: &str) -> SharedText {
        self.params.as_ref().map_or_else(|| SharedText::new(part.to_owned()), |params| params.part(part))
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

fn even_if_null<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

pub fn parse(bytes: Vec<u8>, max_depth: usize) -> Incoming {
    let text = match String::from_utf8(bytes) {
        Ok(text) => SharedText::new(text),
        Err(error) => return Incoming::One(not_json(error.as_bytes(), "the message is not UTF-8")),
    };
    let json = text.get().trim_start_matches('\u{feff}').trim_ascii();
    let short = json::abridged(json);
    if Extent::of(short.as_bytes()).depth > max_depth {
        let why = format!("the message is nested deeper than {max_depth} levels, the limit that `max-depth` sets");
        return Incoming::One(unreadable(IdScanner::of(json.as_bytes()), Error::invalid_request(why)));
    }
    if !json.starts_with('[') {
        return Incoming::One(message(&text, json, &short));
    }
    // The members are counted first, as that takes no memory.
    let members = serde_json::from_str::<Vec<IgnoredAny>>(json).and_then(|all| {
        (1..=MAX_BATCH).contains(&all.len()).then(|| serde_json::from_str::<Vec<&RawValue>>(json)).transpose()
    });
    match members {
        Ok(Some(members)) => Incoming::Batch(members.iter().map(|it| message(&text, it.get(), it.get())).collect()),
        Ok(None) => Incoming::One(Message::Invalid(
            None,
            Error::invalid_request(format!("a batch holds 1 to {MAX_BATCH} messages")),
        )),
        Err(error) => Incoming::One(not_json(b"", &error.to_string())),
    }
}

/// What to make of a message that cannot be taken in, so that whoever waits for it hears of it.
pub fn unreadable(scanner: IdScanner, error: Error) -> Message {
    match scanner.id() {
        id @ Some(_) if scanner.is_response() => Message::Response(id, Err(error.message)),
        id => Message::Invalid(id, error),
    }
}

fn not_json(bytes: &[u8], why: &str) -> Message {
    let message = format!("not JSON ({why}); this is an MCP server, and it takes JSON-RPC 2.0 messages");
    unreadable(IdScanner::of(bytes), Error::new(code::PARSE_ERROR, message))
}

/// `json` is a part of `text`, and `short` is `json` or its abridged form.
fn message(text: &SharedText, json: &str, short: &str) -> Message {
    let envelope = match json.starts_with('{').then(|| serde_json::from_str::<Envelope>(short)) {
        Some(Ok(envelope)) => envelope,
        other => {
            if let Err(error) = serde_json::from_str::<&RawValue>(json) {
                return not_json(json.as_bytes(), &error.to_string());
            }
            let why =
                other.and_then(Result::err).map_or("a message is a JSON object".into(), |error| json::reason(&error));
            return unreadable(IdScanner::of(json.as_bytes()), Error::invalid_request(why));
        }
    };
    let in_full = |key: &str, found: &RawValue| {
        if short.len() == json.len() {
            return text.part(found.get());
        }
        text.part(json::members(json).find(|(other, _)| other == key).map_or(json, |(_, value)| value))
    };
    let id = envelope.id.and_then(|id| Id::parse(id.get()));
    let invalid = |id, why: &str| Message::Invalid(id, Error::invalid_request(why));
    let Some(method) = envelope.method else {
        return match (envelope.error, envelope.result) {
            (Some(error), _) => Message::Response(id, Err(toolcell_core::text::line(error.get(), 300))),
            (_, Some(result)) => Message::Response(id, Ok(in_full("result", result))),
            _ => invalid(id, "a request needs a `method`"),
        };
    };
    if envelope.jsonrpc.map(RawValue::get) != Some(r#""2.0""#) {
        return invalid(id, r#"`jsonrpc` must be "2.0""#);
    }
    let Some(method) = json::string(method.get()).ok().filter(|name| name.len() <= MAX_METHOD).map(String::from) else {
        return invalid(id, "`method` must be a short string");
    };
    let params = envelope.params.map(|params| in_full("params", params));
    match (envelope.id, id) {
        (None, _) => Message::Notification(Request { id: (), method, params }),
        (_, Some(id)) => Message::Request(Request { id, method, params }),
        _ => invalid(None, &format!("`id` must be a string or an integer of at most {} bytes", Id::MAX_LEN)),
    }
}
