//! The modes of files, which wasm-rquickjs would only pretend to set. `patches.ts` has it call these functions.

use bindings::toolcell::posix::files::{self, Outcome};
use std::fs::{self, File};
use std::io::{self, ErrorKind};

mod bindings {
    wit_bindgen::generate!({
        path: "posix.wit",
        inline: "package toolcell:node; world runtime { import toolcell:posix/files@1.0.0; }",
        generate_all,
    });
}

pub(crate) use files::{identity, links, mode as of_last_status};

/// Changes the file whose status was read last.
pub(crate) fn set(mode: u32) -> io::Result<()> {
    match files::set_mode(mode & 0o7777) {
        Outcome::Done => Ok(()),
        Outcome::NotPermitted => Err(ErrorKind::PermissionDenied.into()),
        Outcome::NotFound => Err(ErrorKind::NotFound.into()),
        _ => Err(io::Error::other("the mode cannot be changed")),
    }
}

pub(crate) fn creating_with<T>(mode: u32, create: impl FnOnce() -> T) -> T {
    files::set_creation_modes(mode, mode);
    let created = create();
    files::set_creation_modes(0o666, 0o777);
    created
}

/// The copy of a private file is private too, from its first byte on.
pub(crate) fn copy(from: &str, to: &str) -> io::Result<()> {
    let mut source = File::open(from)?;
    if source.metadata()?.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    let mode = of_last_status();
    if fs::canonicalize(to).is_ok_and(|to| fs::canonicalize(from).is_ok_and(|from| from == to)) {
        return Ok(());
    }
    let mut copy = creating_with(mode, || File::create(to))?;
    copy.metadata().and_then(|_| set(mode))?;
    io::copy(&mut source, &mut copy).map(drop)
}
