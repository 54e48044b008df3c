//! A hook for the program's allocator, which can give memory back once a thread has run out of work.

use std::sync::OnceLock;

static HOOK: OnceLock<fn()> = OnceLock::new();

/// Has toolcell's threads call `hook` before they sleep. It holds for the whole process, and only the first one counts.
pub fn set_idle_hook(hook: fn()) {
    HOOK.get_or_init(|| hook);
}

pub fn run_idle_hook() {
    if let Some(hook) = HOOK.get() {
        hook();
    }
}
