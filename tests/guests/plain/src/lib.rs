//! A component that knows nothing of toolcell, with every type of WIT.

#![expect(unsafe_code, reason = "the generated exports")]

wit_bindgen::generate!({ world: "test:plain/plain", generate_all });

use exports::test::plain::{images, values};

struct Plain;

impl Guest for Plain {
    fn setting(key: String) -> (Option<String>, Option<String>) {
        (wasi::config0_2_0_draft::store::get(&key).unwrap(), wasi::config0_2_0_rc_1::store::get(&key).unwrap())
    }
}

impl values::Guest for Plain {
    fn mirror(value: values::Everything) -> values::Everything {
        value
    }

    fn divide(a: i64, b: i64) -> Result<i64, String> {
        a.checked_div(b).ok_or("cannot divide by zero".into())
    }

    fn nothing() {}

    fn name() -> String {
        "values".into()
    }
}

impl images::Guest for Plain {
    type Canvas = Self;

    fn invert(mut image: Vec<u8>) -> Result<Vec<u8>, String> {
        image.iter_mut().for_each(|byte| *byte = !*byte);
        Ok(image)
    }

    fn total(images: Vec<Vec<u8>>) -> u64 {
        images.iter().map(|image| image.len() as u64).sum()
    }

    fn name() -> String {
        "images".into()
    }
}

impl images::GuestCanvas for Plain {
    fn new() -> Self {
        Self
    }
}

export!(Plain);
