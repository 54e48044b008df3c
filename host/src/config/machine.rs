//! Defaults that depend on the machine.

use super::{Count, Size};
use crate::runtime::system;
use etcetera::BaseStrategy;
use std::path::PathBuf;

/// The compile cache: under `XDG_CACHE_HOME`, or else where the platform keeps caches.
pub fn cache_dir() -> Option<PathBuf> {
    let native = || etcetera::base_strategy::choose_native_strategy().ok().map(|base| base.cache_dir());
    Some(absolute_variable("XDG_CACHE_HOME").or_else(native)?.join("toolcell"))
}

pub(super) fn default_store() -> Option<PathBuf> {
    let native = || etcetera::base_strategy::choose_native_strategy().ok().map(|base| base.data_dir());
    Some(absolute_variable("XDG_DATA_HOME").or_else(native)?.join("toolcell").join("keyvalue.sqlite"))
}

fn absolute_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// Half of the smallest of the machine's memory and the limits of our control groups and of our address space.
pub(super) fn memory_for_guests() -> Size {
    const WHERE_UNKNOWN: Size = Size::mib(4096);
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let machine = read("/proc/meminfo").split_whitespace().nth(1).and_then(|kib| kib.parse::<usize>().ok());
    let groups = read("/proc/self/cgroup");
    let own = groups.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or("/");
    let version_2 =
        std::path::Path::new(own).ancestors().map(|group| format!("/sys/fs/cgroup{}/memory.max", group.display()));
    let files = version_2.chain(["/sys/fs/cgroup/memory/memory.limit_in_bytes".to_owned()]);
    let limits = files.filter_map(|file| read(&file).trim().parse::<usize>().ok());
    // A memory that grows may have to move, and then needs its address space twice.
    let address_space = system::address_space_limit().map(|bytes| bytes / 2);
    limits
        .chain(machine.map(|kib| kib * 1024))
        .chain(address_space)
        .min()
        .map_or(WHERE_UNKNOWN, |bytes| Size::mib((bytes >> 21).max(1)))
}

/// Half of the descriptors that the process may have.
pub(super) fn descriptors_for_guests() -> Count {
    const MOST: u64 = 32 * 1024;
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let limit: Option<u64> = None;
    Count(limit.map_or(MOST, |limit| (limit / 2).clamp(1, MOST)) as usize)
}
