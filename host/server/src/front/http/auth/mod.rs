//! Who is calling: named tokens, and access tokens of an OAuth issuer.

mod authenticator;
mod claims;
mod credential;
mod error;
mod keys;
mod oauth;
mod rules;

pub(super) use authenticator::Authenticator;
pub(super) use credential::Credential;
pub(super) use oauth::METADATA_PATH;
