//! Lets a test make the host's own code panic. Release builds have none of this.

/// Panics if `TOOLCELL_FAILPOINT` names this place.
pub(crate) fn reach(place: &str) {
    if cfg!(debug_assertions) {
        assert!(std::env::var("TOOLCELL_FAILPOINT").as_deref() != Ok(place), "failpoint {place}");
    }
}
