//! What the operating system says of this process and its machine.

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A figure of `/proc/self/status`, such as `VmRSS`, in bytes. Only Linux has that file.
pub fn memory_status(field: &str) -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    let kib: usize = value.split_whitespace().next()?.parse().ok()?;
    Some(kib * 1024)
}

/// The limit that `ulimit -v` sets, in bytes.
pub fn address_space_limit() -> Option<usize> {
    #[cfg(unix)]
    return rustix::process::getrlimit(rustix::process::Resource::As).current?.try_into().ok();
    #[cfg(not(unix))]
    None
}
