//! Who is calling: named tokens, and access tokens of an OAuth issuer.

mod authenticator;
mod error;
mod keys;
mod oauth;

pub(super) use authenticator::Authenticator;
pub(super) use oauth::METADATA_PATH;
