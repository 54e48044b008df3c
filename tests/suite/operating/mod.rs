//! The config, the cache, the lock file and the machine.

mod cache;
mod config;
mod embedding;
mod loading;
mod machine;
mod pinning;
mod redis_faults;
mod released;
mod set_aside;
