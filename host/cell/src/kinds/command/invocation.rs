//! One run of a command, whichever tool asked for it.

use super::scratch_path::ScratchPath;
use std::collections::HashSet;
use toolcell_core::{Limits, text};

#[derive(Default)]
pub(super) struct Invocation {
    /// The program's name is not among them.
    pub(super) args: Vec<String>,
    pub(super) stdin: Vec<u8>,
    pub(super) files: Vec<(ScratchPath, Vec<u8>)>,
    pub(super) collect: Vec<ScratchPath>,
}

impl Invocation {
    /// Refuses what would reach the program as something else than was sent.
    pub(super) fn check(&self, limits: &Limits) -> Result<(), String> {
        if self.args.iter().any(|argument| argument.contains('\0')) {
            return Err("a command-line argument cannot hold the character U+0000".into());
        }
        if self.files.len().max(self.collect.len()) > limits.max_files.0 {
            return Err(format!("there are more files than {}, the limit that `max-files` sets", limits.max_files));
        }
        let paths = || self.files.iter().map(|(path, _)| path);
        let mut taken: HashSet<_> = paths().flat_map(ScratchPath::parents).collect();
        match paths().find(|path| !taken.insert(path.as_str())) {
            Some(path) => Err(format!("`{}` names two files, or a file and a folder", text::name(path.as_str()))),
            None => Ok(()),
        }
    }
}
