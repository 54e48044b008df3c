//! Signs what a client carries from one round to the next.

use aws_lc_rs::hmac;
use std::sync::OnceLock;
use toolcell_core::{Secret, random_hex};

pub(super) struct StateSigner {
    /// Without one, the key is random and lasts as long as the process.
    secret: Option<Secret>,
    key: OnceLock<hmac::Key>,
}

impl StateSigner {
    pub(super) fn new(secret: Option<Secret>) -> Self {
        Self { secret, key: OnceLock::new() }
    }

    pub(super) fn sign(&self, text: &str) -> impl AsRef<[u8]> + use<> {
        hmac::sign(self.key(), text.as_bytes())
    }

    pub(super) fn verify(&self, text: &str, tag: &[u8]) -> bool {
        hmac::verify(self.key(), text.as_bytes(), tag).is_ok()
    }

    fn key(&self) -> &hmac::Key {
        self.key.get_or_init(|| {
            let secret = self.secret.as_ref().map_or_else(random_hex::<32>, |secret| secret.expose().to_owned());
            hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
        })
    }
}
