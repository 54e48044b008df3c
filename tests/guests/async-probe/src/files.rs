use crate::Result;
use futures_util::join;
use serde_json::json;
use wasip3::filesystem::preopens::get_directories;
use wasip3::filesystem::types::{Descriptor, DescriptorFlags, NewTimestamp, OpenFlags, PathFlags};

const FOLLOW: PathFlags = PathFlags::SYMLINK_FOLLOW;

fn first_folder() -> Descriptor {
    get_directories().remove(0).0
}

/// Takes the folder with the longest name that the path begins with, as a C library does.
fn locate(path: &str) -> (Descriptor, &str) {
    let inside = |(folder, name): (Descriptor, String)| {
        Some((folder, path.strip_prefix(name.trim_end_matches('/'))?.strip_prefix('/')?))
    };
    get_directories().into_iter().filter_map(inside).min_by_key(|(_, rest)| rest.len()).unwrap()
}

async fn open(path: &str, how: OpenFlags, flags: DescriptorFlags) -> Result<Descriptor> {
    let (folder, rest) = locate(path);
    Ok(folder.open_at(FOLLOW, rest.into(), how, flags).await?)
}

async fn open_to_read(path: &str) -> Result<Descriptor> {
    open(path, OpenFlags::empty(), DescriptorFlags::READ).await
}

/// With no `offset` it appends.
async fn write(file: &Descriptor, offset: Option<u64>, bytes: Vec<u8>) -> Result<()> {
    let (mut writer, reader) = wasip3::wit_stream::new();
    let ended = match offset {
        Some(offset) => file.write_via_stream(reader, offset),
        None => file.append_via_stream(reader),
    };
    Ok(join!(ended.into_future(), async move { writer.write_all(bytes).await }).0?)
}

pub(crate) async fn read(path: &str) -> Result {
    let (bytes, ended) = open_to_read(path).await?.read_via_stream(0);
    let bytes = bytes.collect().await;
    ended.await?;
    Ok(String::from_utf8(bytes)?.into())
}

pub(crate) async fn change(how: &str, path: &str, to: &str) -> Result {
    match how {
        "symlink" => first_folder().symlink_at(to.into(), path.into()).await?,
        "touch" => first_folder().set_times_at(FOLLOW, path.into(), NewTimestamp::Now, NewTimestamp::Now).await?,
        "write" => {
            let file = open(path, OpenFlags::CREATE | OpenFlags::TRUNCATE, DescriptorFlags::WRITE).await?;
            write(&file, Some(0), to.into()).await?
        }
        "truncate" => open(path, OpenFlags::empty(), DescriptorFlags::WRITE).await?.set_size(0).await?,
        _ => match (how, locate(path)) {
            ("remove", (folder, path)) => folder.unlink_file_at(path.into()).await?,
            ("mkdir", (folder, path)) => folder.create_directory_at(path.into()).await?,
            ("rename", (folder, path)) => folder.rename_at(path.into(), &locate(to).0, locate(to).1.into()).await?,
            (_, (folder, path)) => {
                folder.link_at(PathFlags::empty(), path.into(), &locate(to).0, locate(to).1.into()).await?
            }
        },
    }
    Ok("ok".into())
}

pub(crate) async fn grow(how: &str, bytes: u64) -> Result {
    let create = async |name: &str| {
        first_folder()
            .open_at(FOLLOW, name.into(), OpenFlags::CREATE, DescriptorFlags::READ | DescriptorFlags::WRITE)
            .await
    };
    let file = create("grown").await?;
    match how {
        "write" | "zeroes" => write(&file, Some(0), vec![0; bytes as usize]).await?,
        "append" => write(&file, None, vec![1; bytes as usize]).await?,
        "seek" | "write-at" => write(&file, Some(bytes - 1), vec![1]).await?,
        "set-size" => file.set_size(bytes).await?,
        // These bytes go from one of the host's streams to another, and never pass through the guest.
        _ => {
            let source = create("source").await?;
            source.set_size(1024).await?;
            for _ in 0..bytes / 1024 {
                file.append_via_stream(source.read_via_stream(0).0).await?;
            }
        }
    }
    Ok("ok".into())
}

pub(crate) async fn shuffle(paths: [&str; 2]) -> Result {
    toolcell_sdk::call::progress(0.0, None, None);
    loop {
        for path in paths {
            change("rename", path, "/out/contested").await?;
            change("rename", "/out/contested", path).await?;
        }
    }
}

pub(crate) async fn try_to_open(path: &str, times: u64) -> Result {
    let mut opened = 0;
    for _ in 0..times {
        opened += u32::from(open_to_read(path).await.is_ok());
    }
    Ok(json!({ "result": opened }))
}

pub(crate) async fn create_many(folder: &str, folders: bool) -> Result {
    for number in 0..u32::MAX {
        change(if folders { "mkdir" } else { "write" }, &format!("{folder}/{number}"), "").await?;
    }
    Ok("ok".into())
}

pub(crate) async fn open_many(path: &str, count: u64) -> Result {
    for _ in 0..count {
        std::mem::forget(open_to_read(path).await?);
    }
    Ok("ok".into())
}

pub(crate) async fn list_many() -> Result {
    let folder = first_folder();
    loop {
        let mut entries = folder.read_directory().0;
        entries.next().await;
        std::mem::forget(entries);
    }
}
