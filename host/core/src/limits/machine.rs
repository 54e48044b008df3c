//! Defaults that depend on the machine.

use super::{Count, Size};
use crate::system;
use std::path::{Path, PathBuf};

/// Half of the smallest of the machine's memory and the limits of our control groups and of our address space.
pub(super) fn memory_for_guests() -> Size {
    const WHERE_UNKNOWN: Size = Size::mib(4096);
    let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
    let machine = read("/proc/meminfo".as_ref()).split_whitespace().nth(1).and_then(|kib| kib.parse::<usize>().ok());
    let files = memory_limit_files(&read("/proc/self/cgroup".as_ref()), "/sys/fs/cgroup");
    let limits = files.iter().filter_map(|file| read(file).trim().parse::<usize>().ok());
    // A memory that grows may have to move, and then needs its address space twice.
    let address_space = system::address_space_limit().map(|bytes| bytes / 2);
    limits
        .chain(machine.map(|kib| kib * 1024))
        .chain(address_space)
        .min()
        .map_or(WHERE_UNKNOWN, |bytes| Size::mib((bytes >> 21).max(1)))
}

/// Where the limits of our control group and of those above it are, in either version of the interface.
///
/// A container has its own group mounted as the root, so there a group is found under the end of its path.
fn memory_limit_files(groups: &str, mounts: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for (controllers, own) in groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':')) {
        let (mount, name) = match controllers {
            "" => (String::new(), "memory.max"),
            _ if controllers.split(',').any(|it| it == "memory") => {
                (format!("/{controllers}"), "memory.limit_in_bytes")
            }
            _ => continue,
        };
        let root = PathBuf::from(format!("{mounts}{mount}"));
        let steps: Vec<_> = own.split('/').filter(|step| !step.is_empty()).collect();
        let mut candidates = (0..steps.len()).map(|start| root.join(steps[start..].join("/")));
        let folder = candidates.find(|folder| folder.is_dir()).unwrap_or_else(|| root.clone());
        files.extend(folder.ancestors().take_while(|it| it.starts_with(&root)).map(|it| it.join(name)));
    }
    files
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limits_of_a_nested_group_are_found_in_both_versions_and_in_a_container() {
        let mounts = tempfile::tempdir().unwrap();
        for folder in ["memory/slice/unit", "pods/one"] {
            std::fs::create_dir_all(mounts.path().join(folder)).unwrap();
        }
        let found = |groups| -> Vec<String> {
            let files = memory_limit_files(groups, mounts.path().to_str().unwrap());
            files.iter().map(|file| file.strip_prefix(mounts.path()).unwrap().display().to_string()).collect()
        };
        let version_1 = ["memory/slice/unit", "memory/slice", "memory"].map(|it| format!("{it}/memory.limit_in_bytes"));
        assert_eq!(found("5:cpu,cpuacct:/other\n4:memory:/slice/unit"), version_1);
        assert_eq!(found("4:memory:/docker/1f2e/slice/unit"), version_1);
        assert_eq!(found("4:memory:/docker/1f2e"), version_1[2..]);
        assert_eq!(found("0::/pods/one"), ["pods/one/memory.max", "pods/memory.max", "memory.max"]);
    }
}
