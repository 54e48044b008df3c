//! Between the server's types for files and those of WASI 0.3.

use crate::sandbox::FileResult;
use crate::wasi::file_conversions::shared_conversions;
use std::time::Duration;
use toolcell_core::services::files::{FileError, FileKind, NewTime, Status};
use wasmtime_wasi::p3::bindings::clocks::system_clock::Instant;
use wasmtime_wasi::p3::bindings::filesystem::types::{
    DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p3::filesystem::FilesystemError;

shared_conversions!(FilesystemError);

pub(super) fn descriptor_type(kind: FileKind) -> DescriptorType {
    match kind {
        FileKind::File => DescriptorType::RegularFile,
        FileKind::Folder => DescriptorType::Directory,
        FileKind::Link => DescriptorType::SymbolicLink,
        FileKind::Special => DescriptorType::Other(None),
    }
}

pub(super) fn descriptor_stat(status: Status) -> DescriptorStat {
    let instant =
        |time: Duration| Some(Instant { seconds: time.as_secs().try_into().ok()?, nanoseconds: time.subsec_nanos() });
    DescriptorStat {
        type_: descriptor_type(status.kind),
        link_count: status.links,
        size: status.size,
        data_access_timestamp: status.accessed.and_then(instant),
        data_modification_timestamp: status.modified.and_then(instant),
        status_change_timestamp: status.changed.and_then(instant),
    }
}

/// The server sets no time before 1970.
pub(super) fn new_time(time: NewTimestamp) -> FileResult<NewTime> {
    Ok(match time {
        NewTimestamp::NoChange => NewTime::Unchanged,
        NewTimestamp::Now => NewTime::Now,
        NewTimestamp::Timestamp(Instant { seconds, nanoseconds }) => {
            let seconds = Duration::from_secs(seconds.try_into().map_err(|_| FileError::Invalid)?);
            NewTime::SinceEpoch(seconds + Duration::from_nanos(nanoseconds.into()))
        }
    })
}
