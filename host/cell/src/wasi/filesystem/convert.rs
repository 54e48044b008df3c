//! Between the server's types for files and those of WASI 0.2.

use crate::wasi::file_conversions::shared_conversions;
use std::time::Duration;
use toolcell_core::services::files::{FileKind, NewTime, Status};
use wasmtime_wasi::p2::FsError;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Datetime, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp, OpenFlags,
    PathFlags,
};

shared_conversions!(FsError);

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

pub(super) fn new_time(time: NewTimestamp) -> NewTime {
    match time {
        NewTimestamp::NoChange => NewTime::Unchanged,
        NewTimestamp::Now => NewTime::Now,
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            NewTime::SinceEpoch(Duration::from_secs(seconds).saturating_add(Duration::from_nanos(nanoseconds.into())))
        }
    }
}
