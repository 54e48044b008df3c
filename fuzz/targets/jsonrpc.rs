//! The parser, the id scanner, the splitter, the writer and the fast check agree with serde_json, and every refusal is a line of JSON.

#![no_main]

mod stretch;

use serde_json::{Map, Value};
use toolcell_server::fuzzing::FastCheck;
use toolcell_server::fuzzing::{self as jsonrpc, IdScanner, Incoming, Message};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let data = &stretch::stretch(data)[..];
    let tree = serde_json::from_slice::<Value>(data);
    if let (Ok(Value::Object(expected)), Ok(text)) = (&tree, str::from_utf8(data)) {
        let members =
            toolcell_core::json::members(text).map(|(key, value)| (key.into(), serde_json::from_str(value).unwrap()));
        assert_eq!(&members.collect::<Map<_, _>>(), expected);
        let written = jsonrpc::success(&1.into(), 0, |out| out.object(|out| out.members(expected)));
        let result = toolcell_core::json::members(str::from_utf8(&written).unwrap()).last().unwrap().1;
        assert_eq!(&serde_json::from_str::<Map<_, _>>(result).unwrap(), expected);
    }
    if let Ok(text) = str::from_utf8(data)
        && FastCheck::of(&true.into()).vouches_for(text)
    {
        assert!(serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok());
        assert_eq!(toolcell_core::json::repeated_key(text), None);
    }
    match (jsonrpc::parse(data.into(), 100), tree) {
        (Incoming::One(Message::Request(request)), Ok(tree)) => {
            assert_eq!(tree["method"], request.method);
            let params = serde_json::from_str::<Value>(request.params()).unwrap();
            assert!(tree["params"].is_null() || tree["params"] == params);
            assert_eq!(tree["id"], serde_json::from_str::<Value>(request.id.json()).unwrap());
            assert!(IdScanner::of(data).id().is_none_or(|id| id.json() == request.id.json()));
        }
        (Incoming::One(Message::Invalid(id, error)), _) => {
            let line = jsonrpc::failure(id.as_ref(), &error);
            assert!(!line.contains(&b'\n'));
            serde_json::from_slice::<&serde_json::value::RawValue>(&line).unwrap();
        }
        _ => {}
    }
});
