//! Seeded property tests of what parses or converts.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use toolcell_cell::fuzzing::cbor;
use toolcell_cell::kinds::plain::{Function, Integer, Json, Type};
use toolcell_core::{Limits, Origin, Size, Time};
use toolcell_server::fuzzing::FastCheck;
use toolcell_server::fuzzing::Lines;
use toolcell_server::fuzzing::{self as jsonrpc, IdScanner};
use wasmtime::component::Val;

fn names(count: usize) -> Vec<String> {
    ["some", "ok", "a-b", "none"].into_iter().take(count).map(String::from).collect()
}

fn any_type() -> impl Strategy<Value = Type> {
    use Integer::*;
    let simple = [
        Type::Bool,
        Type::F32,
        Type::F64,
        Type::Char,
        Type::String,
        Type::Bytes,
        Type::Enum(names(3)),
        Type::Flags(names(4)),
    ];
    let leaves: Vec<_> = [U8, U16, U32, U64, S8, S16, S32, S64].map(Type::Integer).into_iter().chain(simple).collect();
    proptest::sample::select(leaves).prop_recursive(4, 24, 4, |inner| {
        let maybe = || proptest::option::of(inner.clone());
        prop_oneof![
            inner.clone().prop_map(|it| if it == Type::Integer(U8) { Type::Bytes } else { Type::List(it.into()) }),
            inner.clone().prop_map(|it| Type::Option(it.into())),
            vec(inner.clone(), 1..4).prop_map(Type::Tuple),
            vec(inner.clone(), 1..4).prop_map(|all| Type::Record(names(4).into_iter().zip(all).collect())),
            vec(maybe(), 1..5).prop_map(|all| Type::Variant(names(4).into_iter().zip(all).collect())),
            (maybe(), maybe()).prop_map(|(ok, err)| Type::Result(ok.map(Box::new), err.map(Box::new))),
        ]
    })
}

fn payload(ty: Option<&Type>) -> BoxedStrategy<Option<Box<Val>>> {
    ty.map_or(Just(None).boxed(), |ty| value_of(ty).prop_map(|value| Some(value.into())).boxed())
}

fn value_of(ty: &Type) -> BoxedStrategy<Val> {
    match ty.clone() {
        Type::Bool => any::<bool>().prop_map(Val::Bool).boxed(),
        Type::Integer(Integer::U8) => any::<u8>().prop_map(Val::U8).boxed(),
        Type::Integer(Integer::U16) => any::<u16>().prop_map(Val::U16).boxed(),
        Type::Integer(Integer::U32) => any::<u32>().prop_map(Val::U32).boxed(),
        Type::Integer(Integer::U64) => any::<u64>().prop_map(Val::U64).boxed(),
        Type::Integer(Integer::S8) => any::<i8>().prop_map(Val::S8).boxed(),
        Type::Integer(Integer::S16) => any::<i16>().prop_map(Val::S16).boxed(),
        Type::Integer(Integer::S32) => any::<i32>().prop_map(Val::S32).boxed(),
        Type::Integer(Integer::S64) => any::<i64>().prop_map(Val::S64).boxed(),
        Type::F32 => proptest::num::f32::ANY.prop_map(Val::Float32).boxed(),
        Type::F64 => proptest::num::f64::ANY.prop_map(Val::Float64).boxed(),
        Type::Char => any::<char>().prop_map(Val::Char).boxed(),
        Type::String => any::<String>().prop_map(Val::String).boxed(),
        Type::Bytes => value_of(&Type::List(Type::Integer(Integer::U8).into())),
        Type::List(item) => vec(value_of(&item), 0..4).prop_map(Val::List).boxed(),
        Type::Tuple(items) => items.iter().map(value_of).collect::<Vec<_>>().prop_map(Val::Tuple).boxed(),
        Type::Record(fields) => {
            let fields: Vec<_> = fields.into_iter().map(|(name, ty)| (Just(name), value_of(&ty))).collect();
            fields.prop_map(Val::Record).boxed()
        }
        Type::Enum(cases) => proptest::sample::select(cases).prop_map(Val::Enum).boxed(),
        Type::Flags(all) => proptest::sample::subsequence(all, 0..=4).prop_map(Val::Flags).boxed(),
        Type::Variant(cases) => proptest::sample::select(cases)
            .prop_flat_map(|(name, ty)| payload(ty.as_ref()).prop_map(move |value| Val::Variant(name.clone(), value)))
            .boxed(),
        Type::Option(inner) => prop_oneof![payload(None), payload(Some(&inner))].prop_map(Val::Option).boxed(),
        Type::Result(ok, err) => {
            prop_oneof![payload(ok.as_deref()).prop_map(Ok), payload(err.as_deref()).prop_map(Err)]
                .prop_map(Val::Result)
                .boxed()
        }
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = r#"(id|[\\"{}\[\]:,é])*"#;
    let leaves = prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), text.prop_map(Value::from)];
    leaves.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![vec(inner.clone(), 0..4).prop_map(Value::from), vec((text, inner), 0..4).prop_map(Value::from_iter)]
    })
}

/// A string's content as JSON has it: long enough to be cut, and at times flawed.
fn long_content() -> impl Strategy<Value = String> {
    let valid = r#"([ad é😀]{0,50}|\\["\\/bfnrt]|(\\\\){1,40}|\\u(00e9|D7ff|0000)){1,9}"#;
    let odd = r#"(||||\\ud83d\\ude00|\\ud83d|\\uDE00|\\|\\x|\\u12|\n|")"#;
    (valid, valid, odd, 0..90_000usize).prop_map(|(first, second, odd, place)| {
        let fill = |part: String, bytes: usize| part.repeat(bytes / part.len().max(1));
        fill(first, place) + &odd + &fill(second, 90_000 - place)
    })
}

fn small_json() -> impl Strategy<Value = Value> {
    let leaves = json!([null, true, -1, 0, 1, 1.0, 1.5, 9007199254740993u64, "a", "b", ""]);
    proptest::sample::select(leaves.as_array().unwrap().clone()).prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec(("[ab]", inner), 0..3).prop_map(Value::from_iter)
        ]
    })
}

/// Mostly of the keywords that a fast check knows.
fn any_schema() -> impl Strategy<Value = Value> {
    let simple = json!([
        { "type": "string" }, { "type": "integer" }, { "type": ["number", "null"] }, { "type": ["object", "array"] },
        { "type": "boolean" }, { "enum": ["a", null] }, { "enum": ["b", 1] }, { "minimum": 0.5 }, { "maximum": 0 },
        { "maximum": 9007199254740992u64 }, { "required": ["a"] }, { "format": "date" }, { "minLength": 1 },
    ]);
    let merge = |parts: Vec<Value>| Value::from_iter(parts.iter().flat_map(|part| part.as_object().unwrap().clone()));
    let simple = proptest::sample::select(simple.as_array().unwrap().clone());
    prop_oneof![1 => any::<bool>().prop_map(Value::from), 4 => vec(simple.clone(), 0..3).prop_map(merge)]
        .prop_recursive(2, 8, 3, move |inner| {
            let part = prop_oneof![
                simple.clone(),
                inner.clone().prop_map(|it| json!({ "items": it })),
                inner.clone().prop_map(|it| json!({ "additionalProperties": it })),
                (inner.clone(), "[ab]")
                    .prop_map(|(it, name)| json!({ "properties": { &name: it }, "required": [name] })),
                vec(("[ab]", inner), 0..3).prop_map(|all| json!({ "properties": Value::from_iter(all) })),
            ];
            vec(part, 1..4).prop_map(merge)
        })
}

#[test]
fn a_fast_check_vouches_for_what_an_sdk_tool_usually_takes() {
    let properties =
        json!({ "text": { "type": "string", "description": "" }, "count": { "type": "integer", "minimum": 0 } });
    let check = FastCheck::of(&json!({ "type": "object", "properties": properties, "required": ["text"] }));
    assert!(check.vouches_for(r#"{"text":"a","count":1}"#));
    assert!(!check.vouches_for(r#"{"text":"a","count":-1,"count":1}"#), "a guest might read either");
}

#[test]
fn an_id_keeps_white_space_that_falls_on_the_limit() {
    let (mut lines, message) = (Lines::new(Size(8)), br#"{"id":"a  b"}"#);
    assert!(message.chunks(1).all(|mut piece| lines.next(&mut piece).is_none()));
    assert_eq!(lines.end().unwrap().err().unwrap().id().unwrap().json(), r#""a  b""#);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn wit_values_survive_json_and_fit_their_schema((ty, value) in any_type().prop_flat_map(|ty| (Just(ty.clone()), value_of(&ty)))) {
        let text = serde_json::to_string(&Json(&ty, &value)).unwrap();
        let mut arguments = json!({ "it": serde_json::from_str::<Value>(&text).unwrap() });
        let function = Function { tool: "f".into(), interface: None, name: "f".into(), params: vec![("it".into(), ty)], result: None, returns_streams: false };
        prop_assert!(jsonschema::is_valid(&function.input_schema(), &arguments), "{text}");
        let decoded = function.decode(&mut arguments, &Limits::default(), &mut |_| true).unwrap().remove(0);
        prop_assert_eq!(Val::from(decoded), value);
    }

    #[test]
    fn json_survives_cbor(value in any_json()) {
        let json = cbor::to_json(&cbor::from_json(&value, &Value::Null)).unwrap();
        prop_assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), value);
    }

    #[test]
    fn the_id_is_found_however_a_message_is_cut(before in any_json(), after in any_json(), id in "[a-z\"\\\\]*", piece in 1..40usize) {
        let message = json!({ "params": before, "id": id, "more": after }).to_string();
        let mut scanner = IdScanner::default();
        message.as_bytes().chunks(piece).for_each(|piece| scanner.feed(piece));
        prop_assert_eq!(scanner.id().map(|id| id.json().to_owned()), Some(json!(id).to_string()));
    }

    #[test]
    fn a_written_result_reads_back_the_same(text in r#"([a é]{0,70}["\\\x00-\x1f\x7f]?){0,20}"#, more in any_json()) {
        let value = json!({ "texts": [text], "more": more });
        let message = jsonrpc::success(&jsonrpc::Id::parse("1").unwrap(), 0, |out| out.value(&value));
        prop_assert_eq!(&serde_json::from_slice::<Value>(&message).unwrap()["result"], &value);
    }

    #[test]
    fn what_a_fast_check_vouches_for_fits_the_schema(schema in any_schema(), values in vec(small_json(), 20)) {
        let (check, validator) = (FastCheck::of(&schema), jsonschema::validator_for(&schema).unwrap());
        for value in values {
            prop_assert!(!check.vouches_for(&value.to_string()) || validator.is_valid(&value), "{value}");
        }
    }

    #[test]
    fn a_repeated_key_is_found_wherever_it_stands(value in any_json(), key in r#"[\\"{:é]*"#, is_pretty: bool) {
        let text = |second: &str| {
            let whole = json!([value, { "first": value, "inner": { "first": 1 }, second: 2 }]);
            let text = if is_pretty { format!("{whole:#}") } else { whole.to_string() };
            text.replace(r#""first""#, &json!(key).to_string()).replace(r#""again""#, &json!(key).to_string())
        };
        let (once, twice) = (text("other"), text("again"));
        prop_assert_eq!(toolcell_core::json::repeated_key(&once), None);
        prop_assert_eq!(toolcell_core::json::repeated_key(&twice), Some(key.as_str().into()));
        prop_assert!(!FastCheck::of(&json!(true)).vouches_for(&twice));
    }

    #[test]
    fn the_escaped_length_of_a_text_is_that_of_its_json(text in r#"([a é]{0,70}["\\\x00-\x1f\x7f]?){0,20}"#) {
        let message = |text: &str| jsonrpc::success(&jsonrpc::Id::parse("1").unwrap(), 0, |out| out.string(text));
        prop_assert_eq!(toolcell_core::json::escaped_length(&text), message(&text).len() - message("").len());
    }

    #[test]
    fn an_abridged_text_is_as_valid_and_splits_the_same(content in long_content()) {
        let text = format!(r#"{{"a":"{content}","b":["\""]}}"#);
        let short = toolcell_core::json::abridged(&text);
        let [whole, cut] = [&text, &*short].map(|json| serde_json::from_str::<Value>(json).ok());
        prop_assert_eq!(whole.as_ref().map(|it| &it["b"]), cut.as_ref().map(|it| &it["b"]));
        if let Some(cut) = cut {
            prop_assert!(short.len() == text.len() || cut["a"].as_str().unwrap().len() > toolcell_core::json::ABRIDGED);
            prop_assert!(short.len() < 40_000 || content.contains(r"\ud83d"));
            prop_assert_eq!(toolcell_core::json::members(&text).nth(1), Some(("b".into(), r#"["\""]"#)));
        }
    }

    #[test]
    fn an_object_splits_into_the_members_that_a_parser_finds(value in any_json(), is_pretty: bool) {
        let text = if is_pretty { format!("{value:#}") } else { value.to_string() };
        let members = toolcell_core::json::members(&text).map(|(key, value)| (key.into(), serde_json::from_str(value).unwrap()));
        prop_assert_eq!(members.collect::<serde_json::Map<_, _>>(), value.as_object().cloned().unwrap_or_default());
    }

    #[test]
    fn lines_do_not_depend_on_how_input_is_cut(input in "[ab \r\n]{0,80}", piece in 1..20usize) {
        let (mut lines, mut found) = (Lines::new(Size(80)), Vec::new());
        for mut piece in input.as_bytes().chunks(piece) {
            found.extend(std::iter::from_fn(|| lines.next(&mut piece)).map(Result::ok));
        }
        found.extend(lines.end().map(Result::ok));
        let expected = input.split('\n').filter(|line| !line.trim().is_empty()).map(|line| Some(line.into()));
        prop_assert_eq!(found, expected.collect::<Vec<Option<Vec<u8>>>>());
    }

    #[test]
    fn a_wildcard_covers_subdomains_alone(host in "([ab]{1,2}\\.){0,3}(test|atest)", port in 442..444u16) {
        let grant: Origin = "https://*.b.test".parse().unwrap();
        let asked = Origin::of(&format!("https://{host}:{port}/").parse().unwrap()).unwrap();
        prop_assert_eq!(grant.covers(&asked), host.ends_with(".b.test") && port == 443);
    }

    #[test]
    fn sizes_and_times_read_back_as_they_are_shown(number in 1..1u32 << 20, shift in 0..3u32) {
        let size = Size((number as usize) << (10 * shift));
        prop_assert_eq!(size.to_string().parse::<Size>().ok(), Some(size));
        let time = Time(std::time::Duration::from_millis(u64::from(number) * 10u64.pow(shift)));
        prop_assert_eq!(time.to_string().parse::<Time>().ok(), Some(time));
    }
}

#[test]
fn deep_cbor_that_has_no_form_in_json_is_refused() {
    // These are an early end, text that is no UTF-8, and a list as a key.
    for innermost in [&[][..], &[0x61, 0xff], &[0xa1, 0x80, 0x01]] {
        assert_eq!(cbor::to_json(&[&[0x81; 100], innermost].concat()), None);
    }
    assert_eq!(cbor::to_json(&[0x81; 100_000]), None);
    assert_eq!(cbor::to_json(&[0xa2, 0x01, 0x40, 0xf5, 0xf6]).unwrap(), r#"{"1":{"$bytes":""},"true":null}"#);
}
