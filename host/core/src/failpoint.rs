//! Lets a test make the host's own code panic or misbehave. Release builds have none of this.

const VARIABLE: &str = "TOOLCELL_FAILPOINT";

pub fn named() -> Option<String> {
    cfg!(debug_assertions).then(|| std::env::var(VARIABLE).ok()).flatten()
}

/// Panics if `TOOLCELL_FAILPOINT` names this place.
pub fn reach(place: &str) {
    assert!(named().as_deref() != Some(place), "failpoint {place}");
}
