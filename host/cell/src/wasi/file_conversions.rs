//! What `wasi:filesystem` has alike at 0.2 and 0.3. Their generated types have the same names, and nothing else in common.

/// Defines the conversions for the version whose types are in scope. `$error` is its error or trap.
macro_rules! shared_conversions {
    ($error:ident) => {
        /// Gives an error number for the guest, or a trap.
        pub(in crate::wasi) fn guest_error(error: toolcell_core::services::files::FileError) -> $error {
            use toolcell_core::services::files::FileError;
            $error::from(match error {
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
                FileError::Ambiguous(why) => return $error::trap($crate::sandbox::AmbiguousName(why)),
                FileError::Fault(fault) => return $error::trap(fault),
            })
        }

        pub(super) fn open_how(
            follow: PathFlags,
            open: OpenFlags,
            flags: DescriptorFlags,
        ) -> $crate::sandbox::FileResult<toolcell_core::services::files::OpenHow> {
            let synchronous = DescriptorFlags::FILE_INTEGRITY_SYNC
                | DescriptorFlags::DATA_INTEGRITY_SYNC
                | DescriptorFlags::REQUESTED_WRITE_SYNC;
            if flags.intersects(synchronous) {
                return Err(toolcell_core::services::files::FileError::Unsupported);
            }
            Ok(toolcell_core::services::files::OpenHow {
                read: flags.contains(DescriptorFlags::READ) || !flags.contains(DescriptorFlags::WRITE),
                write: flags.contains(DescriptorFlags::WRITE),
                create: open.contains(OpenFlags::CREATE),
                exclusive: open.contains(OpenFlags::EXCLUSIVE),
                truncate: open.contains(OpenFlags::TRUNCATE),
                only_folder: open.contains(OpenFlags::DIRECTORY),
                follow: follow.contains(PathFlags::SYMLINK_FOLLOW),
                mode: None,
            })
        }

        pub(super) fn descriptor_flags(descriptor: &$crate::sandbox::Descriptor) -> DescriptorFlags {
            match descriptor.file().map(|file| file.how) {
                Err(_) => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
                Ok(how) if !how.changes_file() => DescriptorFlags::READ,
                Ok(how) if !how.read => DescriptorFlags::WRITE,
                Ok(_) => DescriptorFlags::READ | DescriptorFlags::WRITE,
            }
        }

        pub(super) fn metadata_hash(status: Status) -> MetadataHashValue {
            MetadataHashValue { lower: status.identity, upper: !status.identity }
        }
    };
}

pub(super) use shared_conversions;
