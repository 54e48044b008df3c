//! Tells the kernel which threads do long work.

/// Lets the threads that answer requests interrupt this thread, and those that it starts.
///
/// `nice` would do that too, but it also gives up this thread's share of the processor to every other program on the
/// machine. The batch policy keeps the share and only never interrupts another thread. Since Linux 6.12 a thread that
/// wakes also goes ahead of one that asked for a longer time slice. A failure costs nothing but latency under load.
pub fn mark_as_long_running() {
    #[cfg(target_os = "linux")]
    {
        const SLICE: std::time::Duration = std::time::Duration::from_millis(4);
        let attributes = libc::sched_attr {
            size: size_of::<libc::sched_attr>() as u32,
            sched_policy: libc::SCHED_BATCH as u32,
            sched_flags: 0,
            sched_nice: rustix::process::getpriority_process(None).unwrap_or(0),
            sched_priority: 0,
            sched_runtime: SLICE.as_nanos() as u64,
            sched_deadline: 0,
            sched_period: 0,
        };
        #[expect(unsafe_code, reason = "neither the C library nor rustix wraps this system call")]
        // SAFETY: the kernel only reads `attributes`, whose first field gives its size.
        unsafe {
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0)
        };
    }
}
