//! Between the server's types for files and those of WASI 0.2.

use crate::sandbox::AmbiguousName;
use std::time::Duration;
use toolcell_core::services::files::{FileError, FileKind, NewTime, Status};
use wasmtime_wasi::p2::FsError;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Datetime, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp,
};

/// Gives an error number for the guest, or a trap.
pub(in crate::wasi) fn guest_error(error: FileError) -> FsError {
    FsError::from(match error {
        FileError::Access => ErrorCode::Access,
        FileError::BadDescriptor => ErrorCode::BadDescriptor,
        FileError::Busy => ErrorCode::Busy,
        FileError::CrossDevice => ErrorCode::CrossDevice,
        FileError::Exists => ErrorCode::Exist,
        FileError::FileTooLarge => ErrorCode::FileTooLarge,
        FileError::Invalid => ErrorCode::Invalid,
        FileError::Io => ErrorCode::Io,
        FileError::IsFolder => ErrorCode::IsDirectory,
        FileError::Loop => ErrorCode::Loop,
        FileError::NameTooLong => ErrorCode::NameTooLong,
        FileError::NoSpace => ErrorCode::InsufficientSpace,
        FileError::NotEmpty => ErrorCode::NotEmpty,
        FileError::NotFolder => ErrorCode::NotDirectory,
        FileError::NotFound => ErrorCode::NoEntry,
        FileError::NotPermitted => ErrorCode::NotPermitted,
        FileError::ReadOnly => ErrorCode::ReadOnly,
        FileError::TooManyLinks => ErrorCode::TooManyLinks,
        FileError::Unsupported => ErrorCode::Unsupported,
        FileError::Ambiguous(why) => return FsError::trap(AmbiguousName(why)),
        FileError::Fault(fault) => return FsError::trap(fault),
    })
}

pub(super) fn descriptor_type(kind: FileKind) -> DescriptorType {
    match kind {
        FileKind::File => DescriptorType::RegularFile,
        FileKind::Folder => DescriptorType::Directory,
        FileKind::Link => DescriptorType::SymbolicLink,
        FileKind::Special => DescriptorType::Unknown,
    }
}

pub(super) fn descriptor_stat(status: Status) -> DescriptorStat {
    let datetime = |time: Duration| Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() };
    DescriptorStat {
        type_: descriptor_type(status.kind),
        link_count: status.links,
        size: status.size,
        data_access_timestamp: status.accessed.map(datetime),
        data_modification_timestamp: status.modified.map(datetime),
        status_change_timestamp: status.changed.map(datetime),
    }
}

pub(super) fn metadata_hash(status: Status) -> MetadataHashValue {
    MetadataHashValue { lower: status.identity, upper: !status.identity }
}

pub(super) fn new_time(time: NewTimestamp) -> NewTime {
    match time {
        NewTimestamp::NoChange => NewTime::Unchanged,
        NewTimestamp::Now => NewTime::Now,
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            NewTime::SinceEpoch(Duration::from_secs(seconds).saturating_add(Duration::from_nanos(nanoseconds.into())))
        }
    }
}
