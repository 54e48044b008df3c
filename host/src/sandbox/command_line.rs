//! How a WASI command is started.

use super::Mount;

/// A guest that has one prints its result, and not only something to log.
pub struct CommandLine {
    pub args: Vec<String>,
    pub stdin: Vec<u8>,
    pub mounts: Vec<Mount>,
}
