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

    pub fn read(reader: impl Read) -> io::Result<Self> {
        let mut digester = Digester::default();
        io::copy(&mut io::BufReader::with_capacity(32 * 1024, reader), &mut digester)?;
        Ok(digester.digest())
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

/// Hashes what is written to it.
pub struct Digester(Context);

impl Digester {
    /// The digest of all that has been written so far.
    pub fn digest(&self) -> Digest {
        Digest(PREFIX.to_owned() + &HEXLOWER.encode(self.0.clone().finish().as_ref()))
    }
}

impl Default for Digester {
    fn default() -> Self {
        Self(Context::new(&SHA256))
    }
}

impl io::Write for Digester {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
