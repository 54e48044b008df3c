//! seccomp: the system calls that a confined process may make. Any other fails as if the kernel lacked it.
//!
//! So there is no way to make a socket, a process or a link, to signal, trace or read another process, to change a
//! file's mode or owner, or to hold memory that is not in the process's own figures.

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
/// Landlock decides which paths these reach.
#[rustfmt::skip]
const FILES: &[c_long] = &[
    SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_pwritev2,
    SYS_recvfrom, SYS_sendto, SYS_lseek, SYS_close, SYS_openat, SYS_openat2, SYS_fstat, SYS_newfstatat, SYS_statx,
    SYS_getdents64, SYS_readlinkat, SYS_mkdirat, SYS_unlinkat, SYS_renameat2, SYS_ftruncate, SYS_fsync, SYS_fdatasync,
];
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OF_THIS_ARCHITECTURE: &[c_long] = &[
    SYS_open, SYS_stat, SYS_lstat, SYS_readlink, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_renameat,
    SYS_fadvise64, SYS_epoll_wait, SYS_poll,
];
/// These are `renameat` and `fadvise64`, which the libc crate does not name on every target.
#[cfg(not(target_arch = "x86_64"))]
const OF_THIS_ARCHITECTURE: &[c_long] = &[38, 223];
/// Landlock has no say over times and locks, so only a process that has a folder to write in gets these.
const FOR_WRITERS: &[c_long] = &[SYS_utimensat, SYS_flock];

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

pub(super) fn restrict(is_writer: bool) -> Result<()> {
    let lists = [MEMORY, THREADS, WAITING, FILES, OF_THIS_ARCHITECTURE, if is_writer { FOR_WRITERS } else { &[] }];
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
    allow(SYS_prctl, 0, Eq, &[PR_SET_NAME as u64])?;
    // Other commands of these two have the kernel signal any process.
    allow(SYS_fcntl, 1, Eq, &[F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC].map(|command| command as u64))?;
    allow(SYS_ioctl, 1, Eq, &[PAGEMAP_SCAN])?;

    let architecture = TargetArch::try_from(std::env::consts::ARCH)?;
    let filter = SeccompFilter::new(rules, SeccompAction::Errno(ENOSYS as u32), SeccompAction::Allow, architecture)?;
    Ok(seccompiler::apply_filter_all_threads(&BpfProgram::try_from(filter)?)?)
}
