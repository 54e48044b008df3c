//! What a child gives up beside files and system calls.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

/// A child opens nothing for a guest, so this is for its runtimes and for the images of its memories.
const DESCRIPTORS: u64 = 512;

pub(super) fn drop_all() -> std::io::Result<()> {
    let none = [Resource::Core, Resource::Memlock, Resource::Nice, Resource::Rtprio].map(|resource| (resource, 0));
    for (resource, wanted) in none.into_iter().chain([(Resource::Nofile, DESCRIPTORS)]) {
        let limit = Some(wanted.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    // A child of root could otherwise pass those limits.
    let none = CapabilitySet::empty();
    Ok(set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?)
}
