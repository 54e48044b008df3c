//! The errors and flags that programs expect of `wasi:filesystem`, since Wasmtime gives them.
//!
//! It runs with one folder, which has the files `a` and `b`.

use wasip3::clocks::system_clock::Instant;
use wasip3::filesystem::types::{
    Advice, Descriptor, DescriptorFlags as Flags, ErrorCode, NewTimestamp, OpenFlags, PathFlags,
};

const PLAIN: PathFlags = PathFlags::empty();
const FOLLOW: PathFlags = PathFlags::SYMLINK_FOLLOW;

#[derive(Default)]
struct Mismatches(String);

impl Mismatches {
    /// `expected` has the names of the outcomes that are right.
    fn check<T>(&mut self, what: &str, outcome: Result<T, ErrorCode>, expected: &str) {
        let found = outcome.map_or_else(|code| format!("{code:?}").replace("ErrorCode::", ""), |_| "Ok".into());
        self.equal(what, expected.split(' ').find(|it| *it == found).unwrap_or(expected), &found);
    }

    fn equal<T: std::fmt::Debug + PartialEq>(&mut self, what: &str, expected: T, found: T) {
        if expected != found {
            self.0 += &format!("{what}: {found:?}, and not {expected:?}\n");
        }
    }
}

async fn open(folder: &Descriptor, path: &str, how: OpenFlags, flags: Flags) -> Result<Descriptor, ErrorCode> {
    folder.open_at(PLAIN, path.into(), how, flags).await
}

async fn read(file: &Descriptor, offset: u64) -> Result<Vec<u8>, ErrorCode> {
    let (bytes, ended) = file.read_via_stream(offset);
    let bytes = bytes.collect().await;
    ended.await.map(|()| bytes)
}

/// Gives a line for each outcome that is not the expected one, and then `checked`.
pub(crate) async fn mismatches() -> String {
    let (mut folders, mut found) = (wasip3::filesystem::preopens::get_directories(), Mismatches::default());
    found.equal("folders", 1, folders.len());
    let root = folders.remove(0).0;
    flags(&root, &mut found).await;
    contents(&root, &mut found).await;
    single_paths(&root, &mut found).await;
    pairs_of_paths(&root, &mut found).await;
    found.0 + "checked"
}

async fn flags(root: &Descriptor, found: &mut Mismatches) {
    let (none, both, new) = (Flags::empty(), Flags::READ | Flags::WRITE, OpenFlags::CREATE | OpenFlags::EXCLUSIVE);
    found.equal("the root's flags", Flags::READ | Flags::MUTATE_DIRECTORY, root.get_flags().await.unwrap());
    for (path, how, asked, expected) in [
        (".", OpenFlags::empty(), none, Flags::READ),
        ("a", OpenFlags::empty(), none, Flags::READ),
        ("a", OpenFlags::EXCLUSIVE, none, Flags::READ),
        ("a", OpenFlags::empty(), Flags::WRITE, Flags::WRITE),
        ("new1", new, none, both),
        ("new2", new, Flags::READ, both),
        ("new3", new, Flags::WRITE, Flags::WRITE),
    ] {
        found.equal(path, expected, open(root, path, how, asked).await.unwrap().get_flags().await.unwrap());
    }
    found.check("advice on a folder", root.advise(0, 0, Advice::Normal).await, "BadDescriptor");
    let again = open(root, ".", OpenFlags::empty(), none).await.unwrap();
    found.equal("the root, opened again", true, root.is_same_object(&again).await);
    root.create_directory_at("inner/".into()).await.unwrap();
    let inner = open(root, "inner", OpenFlags::DIRECTORY, Flags::MUTATE_DIRECTORY).await.unwrap();
    found.check("a folder in a folder", inner.create_directory_at("x".into()).await, "Ok");
    found.check("out of a folder", open(&inner, "../a", OpenFlags::empty(), none).await, "NotPermitted");
    let names = inner.read_directory().0.collect().await.into_iter().map(|entry| entry.name);
    found.equal("a listing", vec!["x".to_owned()], names.collect());
}

async fn contents(root: &Descriptor, found: &mut Mismatches) {
    let reading = open(root, "a", OpenFlags::empty(), Flags::READ).await.unwrap();
    let writing = open(root, "a", OpenFlags::TRUNCATE, Flags::READ | Flags::WRITE).await.unwrap();
    for (offset, text) in [(Some(0), "abcd"), (Some(1), "X"), (None, "e")] {
        let (mut writer, bytes) = wasip3::wit_stream::new();
        let ended = match offset {
            Some(offset) => writing.write_via_stream(bytes, offset),
            None => writing.append_via_stream(bytes),
        };
        found.equal("bytes left over", 0, writer.write_all(text.into()).await.len());
        drop(writer);
        found.check("a write", ended.await, "Ok");
    }
    found.equal("the content", b"Xcde".to_vec(), read(&reading, 1).await.unwrap());
    found.equal("past the end", Vec::new(), read(&reading, 17).await.unwrap());
    found.check("the last offset", read(&reading, u64::MAX).await, "Invalid");
    for length in [0, 1] {
        let (mut bytes, ended) = reading.read_via_stream(0);
        found.equal("a short read", length, bytes.read(Vec::with_capacity(length)).await.1.len());
        drop(bytes);
        found.check("a stream that is dropped", ended.await, "Ok");
    }
    found.check("a size without writing", reading.set_size(9).await, "Invalid BadDescriptor Access");
    found.check("the greatest size", writing.set_size(u64::MAX).await, "Invalid FileTooLarge");
    found.check("a path in a file", reading.stat_at(PLAIN, ".".into()).await, "NotDirectory");
    let at = |seconds| NewTimestamp::Timestamp(Instant { seconds, nanoseconds: 0 });
    root.set_times_at(PLAIN, "a".into(), at(42), at(69)).await.unwrap();
    let status = reading.stat().await.unwrap();
    let times = [status.data_access_timestamp, status.data_modification_timestamp].map(|time| time.unwrap().seconds);
    found.equal("the times", [42, 69], times);
}

async fn single_paths(root: &Descriptor, found: &mut Mismatches) {
    let ways_out = ["..", "/", "../x", "/etc/passwd", "inner/../../x", "up/x"];
    let outside = ways_out.map(|path| (path, "NotPermitted")).into_iter().chain([("", "NoEntry")]);
    for (path, expected) in outside {
        found.check(&format!("open {path}"), open(root, path, OpenFlags::empty(), Flags::READ).await, expected);
        found.check(&format!("stat {path}"), root.stat_at(FOLLOW, path.into()).await, expected);
        found.check(&format!("mkdir {path}"), root.create_directory_at(path.into()).await, expected);
        found.check(&format!("rmdir {path}"), root.remove_directory_at(path.into()).await, expected);
        found.check(&format!("unlink {path}"), root.unlink_file_at(path.into()).await, expected);
        let touched = root.set_times_at(FOLLOW, path.into(), NewTimestamp::Now, NewTimestamp::Now).await;
        found.check(&format!("touch {path}"), touched, expected);
    }
    found.check("stat up", root.stat_at(FOLLOW, "up".into()).await, "NotPermitted");
    found.check("open up", open(root, "up", OpenFlags::empty(), Flags::READ).await, "Loop");
    found.check("stat missing", root.stat_at(PLAIN, "missing".into()).await, "NoEntry");
    for path in [".", "a"] {
        found.check(&format!("mkdir {path}"), root.create_directory_at(path.into()).await, "Exist");
        found.check(&format!("readlink {path}"), root.readlink_at(path.into()).await, "Invalid");
    }
    for (path, expected) in
        [(".", "Invalid"), ("a", "NotDirectory"), ("missing", "NoEntry"), ("up/", "NotPermitted NotDirectory")]
    {
        found.check(&format!("rmdir {path}"), root.remove_directory_at(path.into()).await, expected);
    }
    for (path, expected) in [(".", "IsDirectory NotPermitted"), ("missing", "NoEntry")] {
        found.check(&format!("unlink {path}"), root.unlink_file_at(path.into()).await, expected);
    }
}

async fn pairs_of_paths(root: &Descriptor, found: &mut Mismatches) {
    for (from, to, expected) in [
        (".", "x", "NotPermitted"),
        ("inner", "x", "NotPermitted"),
        ("a", "", "NoEntry"),
        ("a", "a", "Exist"),
        ("up/x", "a", "NotPermitted"),
        ("a", "up/x", "NotPermitted"),
        ("a", "inner/linked", "Ok"),
    ] {
        found.check(&format!("link {from} {to}"), root.link_at(PLAIN, from.into(), root, to.into()).await, expected);
    }
    found.check("symlink", root.symlink_at("a".into(), "c".into()).await, "Ok");
    for (from, to, expected) in [
        ("a", "a", "Ok"),
        ("missing", "missing", "NoEntry"),
        (".", "x", "Busy Invalid"),
        ("a", "up/x", "NotPermitted"),
        ("b", "c", "Ok"),
        ("c", "inner/b", "Ok"),
    ] {
        found.check(&format!("rename {from} {to}"), root.rename_at(from.into(), root, to.into()).await, expected);
    }
}
