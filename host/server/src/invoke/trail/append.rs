//! Appends whole lines to a file that other processes append to as well.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

/// A new file is private to its user.
pub(super) fn open_file(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.append(true).create(true).open(path)?;
    // A process that was killed may have left half a line, and the next record must not be glued to that.
    let last_byte = || {
        let (mut reader, mut byte) = (File::open(path)?, [0]);
        reader.seek(SeekFrom::End(-1))?;
        reader.read_exact(&mut byte).map(|()| byte[0])
    };
    if file.metadata()?.is_file() && last_byte().is_ok_and(|byte| byte != b'\n') {
        file.write_all(b"\n")?;
    }
    Ok(file)
}

/// A line is one write, so that the lines of several processes do not mix. The part of one that does not fit, on a
/// full disk, is taken back.
pub(super) fn append_whole(file: &mut File, line: &[u8]) -> std::io::Result<()> {
    let written = file.write(line)?;
    file.write_all(&line[written..]).inspect_err(|_| {
        if let (Ok(end), Ok(metadata)) = (file.stream_position(), file.metadata())
            && end == metadata.len()
        {
            let _ = file.set_len(end.saturating_sub(written as u64));
        }
    })
}
