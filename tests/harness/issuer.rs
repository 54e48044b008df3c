//! An OAuth issuer with real keys.

use super::upstream::{Upstream, ok};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::sync::Arc;

pub(crate) const RESOURCE: &str = "https://tools.example/mcp";

pub(crate) struct Key {
    id: String,
    pair: EcdsaKeyPair,
}

impl Key {
    pub(crate) fn new(id: &str) -> Self {
        Self { id: id.into(), pair: EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap() }
    }

    pub(crate) fn sign(&self, claims: &Value) -> String {
        let mut header = Header::new(Algorithm::ES256);
        header.kid = Some(self.id.clone());
        jsonwebtoken::encode(&header, claims, &EncodingKey::from_ec_der(self.pair.to_pkcs8v1().unwrap().as_ref()))
            .unwrap()
    }
}

pub(crate) struct Issuer {
    pub(crate) server: Upstream,
    published: Arc<Mutex<Vec<Value>>>,
}

impl Issuer {
    pub(crate) async fn start(key: &Key) -> Self {
        let published = Arc::<Mutex<Vec<Value>>>::default();
        let keys = published.clone();
        let server = Upstream::start(move |request| {
            let origin = format!("http://{}", request.headers()["host"].to_str().unwrap());
            let document = match request.uri().path() {
                "/keys" => json!({ "keys": *keys.lock() }),
                _ => json!({ "issuer": origin, "jwks_uri": format!("{origin}/keys") }),
            };
            let mut response = ok(document.to_string());
            response.headers_mut().insert("cache-control", "public, max-age=3".parse().unwrap());
            response
        });
        let issuer = Self { server: server.await, published };
        issuer.rotate_to(key);
        issuer
    }

    pub(crate) fn rotate_to(&self, key: &Key) {
        let (x, y) = key.pair.public_key().as_ref()[1..].split_at(32);
        let [x, y] = [x, y].map(|half| BASE64_URL_SAFE_NO_PAD.encode(half));
        *self.published.lock() = vec![json!({ "kty": "EC", "crv": "P-256", "kid": key.id, "x": x, "y": y })];
    }

    /// The claims of a good token, with `changes`.
    pub(crate) fn claims(&self, changes: Value) -> Value {
        let expiry = jsonwebtoken::get_current_timestamp() + 3600;
        let mut claims =
            json!({ "iss": self.server.origin, "aud": RESOURCE, "sub": "one", "exp": expiry, "scope": "mcp" });
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }
}
