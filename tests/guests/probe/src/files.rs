use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use toolcell_sdk::{Result, tool};
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, NewTimestamp, OpenFlags, PathFlags};

fn first_folder() -> Descriptor {
    wasip2::filesystem::preopens::get_directories().remove(0).0
}

#[tool]
pub(crate) fn read(path: &str) -> io::Result<String> {
    fs::read_to_string(path)
}

/// `symlink` and `touch` take paths inside the first folder.
#[tool]
pub(crate) fn change(how: &str, path: &str, to: Option<String>) -> Result<()> {
    let to = to.unwrap_or_default();
    match how {
        "write" => fs::write(path, to)?,
        "truncate" => File::options().write(true).open(path)?.set_len(0)?,
        "remove" => fs::remove_file(path)?,
        "mkdir" => fs::create_dir(path)?,
        "rename" => fs::rename(path, to)?,
        "link" => fs::hard_link(path, to)?,
        "symlink" => first_folder().symlink_at(&to, path)?,
        "touch" => {
            first_folder().set_times_at(PathFlags::SYMLINK_FOLLOW, path, NewTimestamp::Now, NewTimestamp::Now)?
        }
        _ => panic!("no such change"),
    }
    Ok(())
}

/// Makes the file `grown` in the first folder `bytes` long, in one of the ways there are.
#[tool]
pub(crate) fn grow(how: &str, bytes: u64) -> Result<()> {
    let (folder, path) = wasip2::filesystem::preopens::get_directories().remove(0);
    let raw = folder.open_at(PathFlags::empty(), "grown", OpenFlags::CREATE, DescriptorFlags::WRITE)?;
    let mut file = File::options().write(true).append(how == "append").open(format!("{path}/grown"))?;
    match how {
        "write" | "append" => file.write_all(&vec![1; bytes as usize])?,
        "seek" => file.seek(SeekFrom::Start(bytes - 1)).and_then(|_| file.write_all(&[1]))?,
        "set-size" => raw.set_size(bytes)?,
        "write-at" => drop(raw.write(&[1], bytes - 1)?),
        "zeroes" => {
            let stream = raw.write_via_stream(0)?;
            (0..bytes / 1024).try_for_each(|_| stream.blocking_write_zeroes_and_flush(1024))?;
        }
        "splice" => {
            let source = File::create(format!("{path}/source"))?;
            source.set_len(1024)?;
            let source = folder.open_at(PathFlags::empty(), "source", OpenFlags::empty(), DescriptorFlags::READ)?;
            let stream = raw.write_via_stream(0)?;
            for _ in 0..bytes / 1024 {
                stream.blocking_splice(&source.read_via_stream(0)?, 1024)?;
            }
        }
        _ => panic!("no such way"),
    }
    Ok(())
}

/// Moves each of two entries of `/out` to `/out/contested` and back, without end.
#[tool]
pub(crate) fn shuffle(first: &str, second: &str) -> io::Result<()> {
    toolcell_sdk::call::progress(0.0, None, None);
    loop {
        for path in [first, second] {
            fs::rename(path, "/out/contested")?;
            fs::rename("/out/contested", path)?;
        }
    }
}

/// Says how many of the tries succeeded.
#[tool]
pub(crate) fn try_to_open(path: &str, times: usize) -> usize {
    (0..times).filter(|_| File::open(path).is_ok()).count()
}

#[tool]
pub(crate) fn create_many(folder: &str, folders: bool) -> io::Result<()> {
    let mut paths = (0..u32::MAX).map(|number| format!("{folder}/{number}"));
    paths.try_for_each(|path| if folders { fs::create_dir(path) } else { fs::write(path, "") })
}

#[tool]
pub(crate) fn open_many(path: &str, count: Option<u32>) -> io::Result<()> {
    (0..count.unwrap_or(u32::MAX)).try_for_each(|_| File::open(path).map(std::mem::forget))
}

#[tool]
pub(crate) fn list_many() -> Result<()> {
    let folder = first_folder();
    loop {
        std::mem::forget(folder.read_directory()?);
    }
}
