//! The parser, the skimmer and the splitter agree with serde_json, and every refusal is a line of JSON.

#![no_main]

use serde_json::{Map, Value};
use toolcell::jsonrpc::{self, Incoming, Message, Skim};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let tree = serde_json::from_slice::<Value>(data);
    if let (Ok(Value::Object(expected)), Ok(text)) = (&tree, str::from_utf8(data)) {
        let members =
            toolcell::json::members(text).map(|(key, value)| (key.into(), serde_json::from_str(value).unwrap()));
        assert_eq!(&members.collect::<Map<_, _>>(), expected);
    }
    match (jsonrpc::parse(data.into(), 100), tree) {
        (Incoming::One(Message::Request(request)), Ok(tree)) => {
            assert_eq!(tree["method"], request.method);
            assert_eq!(tree["id"], serde_json::from_str::<Value>(request.id.json()).unwrap());
            assert!(Skim::of(data).id().is_none_or(|id| id.json() == request.id.json()));
        }
        (Incoming::One(Message::Invalid(id, error)), _) => {
            let line = jsonrpc::failure(id.as_ref(), &error);
            assert!(!line.contains(&b'\n'));
            serde_json::from_slice::<&serde_json::value::RawValue>(&line).unwrap();
        }
        _ => {}
    }
});
