//! Landlock: which files a process may open.

use landlock::{ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, PathBeneath, PathFd};
use landlock::{Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope};

/// The first version is enough, since seccomp forbids the calls that later ones govern.
const NEEDED: ABI = ABI::V1;
/// This version adds walls around sockets and signals, which stand behind those of seccomp where the kernel has them.
const WANTED: ABI = ABI::V6;

pub(super) fn lacking() -> Option<&'static str> {
    let probe =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(NEEDED));
    let why = "this kernel has no Landlock; it needs Linux 5.13 with `landlock` among its security modules";
    probe.and_then(Ruleset::create).is_err().then_some(why)
}

/// Leaves one file that can be read, if it is there, and nothing else.
pub(super) fn restrict(readable: &str) -> Result<(), RulesetError> {
    // Landlock does not govern a file that is only in memory, and refuses a rule for one.
    let is_in_memory = std::fs::read_link(readable).is_ok_and(|path| path.to_string_lossy().starts_with("/memfd:"));
    let readable = PathFd::new(readable)
        .into_iter()
        .filter(|_| !is_in_memory)
        .map(|file| PathBeneath::new(file, AccessFs::ReadFile));
    let ruleset = Ruleset::default().handle_access(AccessFs::from_all(WANTED))?;
    let ruleset = ruleset.handle_access(AccessNet::from_all(WANTED))?.scope(Scope::from_all(WANTED))?;
    // This sets `no_new_privs` too.
    ruleset.create()?.add_rules(readable.map(Ok::<_, RulesetError>))?.restrict_self()?;
    Ok(())
}
