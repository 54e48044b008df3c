//! What can be wrong with a request's credentials.

pub(super) enum AuthError {
    Absent,
    Malformed,
    Invalid(&'static str),
    LacksScope,
    /// The issuer's keys cannot be fetched, so the token may be good.
    Unchecked,
}
