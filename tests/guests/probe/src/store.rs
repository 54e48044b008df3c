use toolcell_sdk::kv::Bucket;
use toolcell_sdk::{Result, tool};

fn bucket() -> Result<Bucket> {
    Bucket::open("probe")
}

#[tool]
pub(crate) fn get(key: &str) -> Result<String> {
    Ok(String::from_utf8(bucket()?.get(key)?.ok_or("absent")?)?)
}

/// With `count`, sets as many keys that start with `key`.
#[tool]
pub(crate) fn set(key: &str, value: &str, count: Option<u32>) -> Result<()> {
    let bucket = bucket()?;
    match count {
        Some(count) => (0..count).try_for_each(|number| bucket.set(&format!("{key}{number:05}"), value)),
        None => bucket.set(key, value),
    }
}

#[tool]
pub(crate) fn delete(key: &str) -> Result<()> {
    bucket()?.delete(key)
}

#[tool]
pub(crate) fn keys() -> Result<Vec<String>> {
    bucket()?.keys()
}

#[tool]
pub(crate) fn increment(key: &str) -> Result<u64> {
    bucket()?.increment(key, 1)
}
