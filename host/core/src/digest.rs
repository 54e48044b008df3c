//! SHA-256, as it names components and cache entries.

use aws_lc_rs::digest::{Context, SHA256};
use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::io::{self, Read};

/// Written as `sha256:` and 64 hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

const PREFIX: &str = "sha256:";

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(PREFIX.to_owned() + &HEXLOWER.encode(aws_lc_rs::digest::digest(&SHA256, bytes).as_ref()))
    }

    pub fn read(mut reader: impl Read) -> io::Result<Self> {
        let (mut context, mut buffer) = (Context::new(&SHA256), [0; 32 * 1024]);
        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(Self(PREFIX.to_owned() + &HEXLOWER.encode(context.finish().as_ref()))),
                count => context.update(&buffer[..count]),
            }
        }
    }

    pub fn hex(&self) -> &str {
        &self.0[PREFIX.len()..]
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = text.strip_prefix(PREFIX).unwrap_or(&text);
        if digits.len() != 64 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err("a digest is `sha256:` and 64 hexadecimal digits".into());
        }
        Ok(Self(PREFIX.to_owned() + &digits.to_ascii_lowercase()))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
