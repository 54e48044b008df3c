//! What the operating system says of this process and its machine.

use std::sync::LazyLock;

/// The answer is kept, since a confined process can no longer read its control group's quota.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// A figure of `/proc/self/status`, such as `VmRSS`, in bytes. Only Linux has that file.
pub fn memory_status(field: &str) -> Option<usize> {
    Some(status_figure(&std::fs::read_to_string("/proc/self/status").ok()?, field)? * 1024)
}

/// The number after `field` in the text of a process's `status` file.
pub fn status_figure(status: &str, field: &str) -> Option<usize> {
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    value.split_whitespace().next()?.parse().ok()
}

/// The bytes that a process holds for itself, by its `status` file. One whose first thread has ended shows none,
/// whatever the others hold.
pub fn private_memory(status: &str) -> Option<usize> {
    let resident: Option<usize> =
        ["RssAnon", "RssShmem", "VmPTE"].map(|field| status_figure(status, field)).into_iter().sum();
    Some((resident? + status_figure(status, "VmSwap").unwrap_or(0)) * 1024)
}

/// The limit that `ulimit -v` sets, in bytes.
pub fn address_space_limit() -> Option<usize> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::As).current?.try_into().ok();
    #[cfg(not(unix))]
    None
}
