//! seccomp: the system calls that a confined process may make. Any other fails as if the kernel lacked it.
//!
//! So there is no way to make a socket or a process, to signal, trace or read another process, to change any file, or
//! to hold memory that is not in the process's own figures.

use crate::child::role::Role;
use anyhow::Result;
use libc::*;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule, TargetArch,
};
use std::collections::BTreeMap;

/// This is `_IOWR('f', 16, struct pm_scan_arg)`, with which Wasmtime finds the pages that a call has written.
const PAGEMAP_SCAN: u64 = 0xc060_6610;

const MEMORY: &[c_long] = &[SYS_brk, SYS_munmap, SYS_mprotect, SYS_mremap, SYS_madvise, SYS_membarrier];
#[rustfmt::skip]
const THREADS: &[c_long] = &[
    SYS_futex, SYS_set_robust_list, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity, SYS_getpriority, SYS_getcpu,
    SYS_getpid, SYS_gettid, SYS_exit, SYS_exit_group, SYS_sigaltstack, SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_restart_syscall,
];
#[rustfmt::skip]
const WAITING: &[c_long] = &[
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_nanosleep, SYS_clock_nanosleep, SYS_getrandom,
    SYS_epoll_ctl, SYS_epoll_pwait, SYS_ppoll,
];
/// These work on what is open already, which is the socket to the server.
const STREAMS: &[c_long] = &[
    SYS_read,
    SYS_readv,
    SYS_pread64,
    SYS_write,
    SYS_writev,
    SYS_recvfrom,
    SYS_sendto,
    SYS_lseek,
    SYS_close,
    SYS_fstat,
];
#[cfg(target_arch = "x86_64")]
const OF_THIS_ARCHITECTURE: &[c_long] = &[SYS_epoll_wait, SYS_poll];
#[cfg(not(target_arch = "x86_64"))]
const OF_THIS_ARCHITECTURE: &[c_long] = &[];
/// A worker maps its code with the first three, and then forbids all four with the last.
const WHILE_LOADING: &[c_long] = &[SYS_openat, SYS_statx, SYS_newfstatat, SYS_seccomp];

pub(super) fn lacking() -> Option<&'static str> {
    if TargetArch::try_from(std::env::consts::ARCH).is_err() {
        return Some("there is no list of system calls for this processor");
    }
    let action = SECCOMP_RET_ERRNO;
    #[expect(unsafe_code, reason = "seccompiler has no way to ask without installing a filter")]
    // SAFETY: the kernel only reads `action`.
    let result = unsafe { syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &raw const action) };
    (result != 0).then_some("this kernel has no seccomp filters")
}

pub(super) fn restrict(role: Role) -> Result<()> {
    let for_role = if role == Role::Worker { WHILE_LOADING } else { &[] };
    let lists = [MEMORY, THREADS, WAITING, STREAMS, OF_THIS_ARCHITECTURE, for_role];
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> =
        lists.concat().into_iter().map(|call| (call, Vec::new())).collect();
    let mut allow = |call: c_long, argument: u8, test: SeccompCmpOp, values: &[u64]| -> Result<()> {
        for value in values {
            let condition = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test.clone(), *value)?;
            rules.entry(call).or_default().push(SeccompRule::new(vec![condition])?);
        }
        Ok(())
    };
    // A shared mapping could keep pages that count against no process.
    allow(SYS_mmap, 3, MaskedEq(MAP_SHARED as u64), &[0])?;
    // `clone3` hides its flags from a filter. Without it the C library uses this call.
    allow(SYS_clone, 0, MaskedEq(CLONE_THREAD as u64), &[CLONE_THREAD as u64])?;
    allow(SYS_tgkill, 0, Eq, &[std::process::id().into()])?;
    allow(SYS_sched_setattr, 0, Eq, &[0])?;
    // Another option would undo the signal at the parent's death.
    allow(SYS_prctl, 0, Eq, &[PR_SET_NAME as u64, PR_SET_NO_NEW_PRIVS as u64])?;
    if role == Role::Checker {
        // It runs no guest, and sets its own limit on memory anew for each value.
        allow(SYS_prlimit64, 0, Eq, &[0])?;
    }
    // Other commands of these two have the kernel signal any process.
    allow(SYS_fcntl, 1, Eq, &[F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC].map(|command| command as u64))?;
    allow(SYS_ioctl, 1, Eq, &[PAGEMAP_SCAN])?;

    apply(rules, SeccompAction::Errno(ENOSYS as u32), SeccompAction::Allow)
}

pub(super) fn forbid_paths() -> Result<()> {
    let rules = WHILE_LOADING.iter().map(|call| (*call, Vec::new())).collect();
    apply(rules, SeccompAction::Allow, SeccompAction::Errno(ENOSYS as u32))
}

fn apply(rules: BTreeMap<i64, Vec<SeccompRule>>, otherwise: SeccompAction, on_match: SeccompAction) -> Result<()> {
    let filter = SeccompFilter::new(rules, otherwise, on_match, TargetArch::try_from(std::env::consts::ARCH)?)?;
    Ok(seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)?)
}
