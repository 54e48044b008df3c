//! Whatever JSON decodes as a WIT type encodes to JSON that decodes to the same value.

#![no_main]

use serde_json::{Value, json};
use toolcell_cell::kinds::plain::{Function, Integer, Json, Type};
use toolcell_core::Limits;
use wasmtime::component::Val;

static LIMITS: std::sync::LazyLock<Limits> = std::sync::LazyLock::new(Limits::default);

fn build(recipe: &mut std::slice::Iter<u8>) -> Type {
    use Integer::*;
    let choice = usize::from(recipe.next().copied().unwrap_or(0) % 22);
    let mut inner = || build(recipe);
    match choice {
        0..8 => Type::Integer([U8, U16, U32, U64, S8, S16, S32, S64][choice]),
        8..14 => [Type::Bool, Type::F32, Type::F64, Type::Char, Type::String, Type::Bytes][choice - 8].clone(),
        14 => Type::Enum(vec!["a".into(), "b".into()]),
        15 => Type::Flags(vec!["a".into(), "b".into()]),
        16 => Type::List(inner().into()),
        17 => Type::Option(inner().into()),
        18 => Type::Tuple(vec![inner(), inner()]),
        19 => Type::Record(vec![("a".into(), inner()), ("b".into(), inner())]),
        20 => Type::Variant(vec![("a".into(), None), ("b".into(), Some(inner()))]),
        _ => Type::Result(Some(inner().into()), None),
    }
}

fn decode(ty: &Type, value: Value) -> Result<Val, String> {
    let params = vec![("it".into(), ty.clone())];
    let function =
        Function { tool: "f".into(), interface: None, name: "f".into(), params, result: None, returns_streams: false };
    Ok(function.decode(&mut json!({ "it": value }), &LIMITS, &mut |_| true)?.remove(0).into())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((recipe, text)) = data.split_at_checked(6) else { return };
    let (ty, Ok(json)) = (build(&mut recipe.iter()), serde_json::from_slice(text)) else { return };
    let Ok(value) = decode(&ty, json) else { return };
    let encoded = serde_json::to_string(&Json(&ty, &value)).unwrap();
    assert_eq!(decode(&ty, serde_json::from_str(&encoded).unwrap()), Ok(value));
});
