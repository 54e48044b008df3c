//! A component for another host: it imports that host's drafts, and one interface that toolcell lacks.

#![expect(unsafe_code, reason = "the generated exports")]

wit_bindgen::generate!({ world: "test:foreign/foreign", generate_all });

use wasi::keyvalue::atomics::{self, Cas, CasError};
use wasi::keyvalue::{batch, store};

struct Foreign;

fn why(error: impl std::fmt::Debug) -> String {
    format!("{error:?}")
}

fn bucket() -> Result<store::Bucket, String> {
    store::open("probe").map_err(why)
}

fn text(value: Option<Vec<u8>>) -> Option<String> {
    value.map(|bytes| String::from_utf8(bytes).unwrap())
}

impl Guest for Foreign {
    fn log(message: String) {
        wasi::logging::logging::log(wasi::logging::logging::Level::Warn, "first", &message);
        wasi::logging0_1_0_draft::logging::log(wasi::logging0_1_0_draft::logging::Level::Trace, "", &message);
    }

    fn draw() {
        acme::gpu::canvas::Surface::new().save(&bucket().unwrap());
    }

    fn set_many(keys: Vec<String>, value: String) -> Result<(), String> {
        let entries: Vec<_> = keys.into_iter().map(|key| (key, value.clone().into_bytes())).collect();
        batch::set_many(&bucket()?, &entries).map_err(why)
    }

    fn get_many(keys: Vec<String>) -> Result<Vec<Option<String>>, String> {
        Ok(batch::get_many(&bucket()?, &keys).map_err(why)?.into_iter().map(|(_, value)| text(value)).collect())
    }

    fn delete_many(keys: Vec<String>) -> Result<(), String> {
        batch::delete_many(&bucket()?, &keys).map_err(why)
    }

    fn count_keys() -> Result<u32, String> {
        let (mut count, mut cursor) = (0, None::<String>);
        loop {
            let page = bucket()?.list_keys(cursor.as_deref()).map_err(why)?;
            count += page.keys.len() as u32;
            cursor = page.cursor;
            if cursor.is_none() {
                return Ok(count);
            }
        }
    }

    fn add(key: String, delta: i64) -> Result<i64, String> {
        atomics::increment(&bucket()?, &key, delta).map_err(why)
    }

    fn swap(key: String, intruder: String, value: String) -> Result<Vec<Option<String>>, String> {
        let (mut swap, mut seen) = (Cas::new(&bucket()?, &key).map_err(why)?, Vec::new());
        bucket()?.set(&key, intruder.as_bytes()).map_err(why)?;
        loop {
            seen.push(text(swap.current().map_err(why)?));
            match atomics::swap(swap, value.as_bytes()) {
                Ok(()) => return Ok(seen),
                Err(CasError::CasFailed(again)) => swap = again,
                Err(error) => return Err(why(error)),
            }
        }
    }
}

export!(Foreign);
