//! What can be wrong with a request's credentials.

pub(super) enum AuthError {
    Absent,
    Malformed,
    Invalid(Reason),
    LacksScope(Reason),
    /// The issuer's keys cannot be fetched, so the token may be good.
    Unchecked,
}

pub(super) struct Reason {
    /// The client is told this, in a quoted part of a header.
    pub(super) public: &'static str,
    /// The operator alone is told this. It names claims and settings, and never holds the token.
    pub(super) detail: String,
}

impl AuthError {
    pub(super) fn invalid(public: &'static str, detail: impl Into<String>) -> Self {
        Self::Invalid(Reason { public, detail: detail.into() })
    }
}
