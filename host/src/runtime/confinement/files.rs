//! Landlock: which files a process may open.

use super::Reachable;
use anyhow::{Result, ensure};
use landlock::{ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, PathBeneath};
use landlock::{Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope};

/// Before this version a file that may be read can also be truncated.
const NEEDED: ABI = ABI::V3;
/// This version adds walls around sockets and signals, which stand behind those of seccomp where the kernel has them.
const WANTED: ABI = ABI::V6;

pub(super) fn lacking() -> Option<&'static str> {
    let probe =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(NEEDED));
    let why = "this kernel has no Landlock of version 3; it needs Linux 6.2 with `landlock` among its security modules";
    probe.and_then(Ruleset::create).is_err().then_some(why)
}

pub(super) fn restrict(reachable: &Reachable) -> Result<(), RulesetError> {
    let read = AccessFs::ReadFile | AccessFs::ReadDir;
    let write = AccessFs::from_all(NEEDED) & !(AccessFs::Execute | AccessFs::MakeChar | AccessFs::MakeBlock);
    let readable = reachable.readable.iter().map(|file| PathBeneath::new(file, read));
    let writable = reachable.writable.iter().map(|folder| PathBeneath::new(folder, write));
    let ruleset = Ruleset::default().handle_access(AccessFs::from_all(WANTED))?;
    let ruleset = ruleset.handle_access(AccessNet::from_all(WANTED))?.scope(Scope::from_all(WANTED))?;
    // This sets `no_new_privs` too.
    ruleset.create()?.add_rules(readable.chain(writable).map(Ok::<_, RulesetError>))?.restrict_self()?;
    Ok(())
}

pub(super) fn close_inherited() -> Result<()> {
    #[expect(unsafe_code, reason = "neither the standard library nor rustix wraps this system call")]
    // SAFETY: nothing in this process owns a descriptor above 2 yet.
    let result = unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
    // A kernel too old for this call has no Landlock either, and then no worker is started.
    ensure!(result == 0 || lacking().is_some(), "close_range: {}", std::io::Error::last_os_error());
    Ok(())
}
