//! A granted folder.

use super::file::Source;
use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FolderEntry {
    /// The folder on the host.
    host: PathBuf,
    /// The absolute path at which the guest sees it.
    guest: String,
    /// Whether the guest may change it.
    #[serde(default)]
    write: bool,
}

#[derive(Clone, Debug)]
pub struct Folder {
    /// Canonical.
    pub host: PathBuf,
    /// Opened once, so that nothing put at its path later can redirect the grant.
    pub handle: std::sync::Arc<std::fs::File>,
    pub guest: String,
    pub write: bool,
    pub(super) place: String,
}

/// Two grants differ if another folder has been put at the path in between.
impl PartialEq for Folder {
    fn eq(&self, other: &Self) -> bool {
        let identity = |folder: &Self| folder.handle.try_clone().and_then(same_file::Handle::from_file).ok();
        (&self.host, &self.guest, self.write) == (&other.host, &other.guest, other.write)
            && identity(self).is_some_and(|this| Some(this) == identity(other))
    }
}

impl FolderEntry {
    pub(super) fn resolve(&self, source: &Source, place: String) -> Result<Folder> {
        let path = source.resolve(&self.host);
        let missing = || format!("cannot open the folder {}; create it, or correct `host`", path.display());
        let host = path.canonicalize().with_context(missing)?;
        ensure!(host.is_dir(), "{} is not a folder; grant the folder that holds it", path.display());
        ensure!(self.guest.starts_with('/'), "`guest` must be an absolute path, like \"/data\"");
        let guest = format!("/{}", self.guest.trim_matches('/'));
        Ok(Folder { handle: open_folder(&host).with_context(missing)?.into(), host, guest, write: self.write, place })
    }
}

pub fn open_folder(path: &std::path::Path) -> std::io::Result<std::fs::File> {
    let mut options = std::fs::File::options();
    // FILE_FLAG_BACKUP_SEMANTICS, without which Windows opens no folder.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::custom_flags(&mut options, 0x0200_0000);
    options.read(true).open(path)
}

impl Folder {
    /// The folder that a guest with these grants sees at `path`.
    pub(super) fn find(grants: &[Self], path: &str) -> Result<Self> {
        ensure!(path.starts_with('/'), "it must be an absolute path in the guest, like \"/data\"");
        let guest = format!("/{}", path.trim_matches('/'));
        let inside = |grant: &Self| std::path::Path::new(&guest).strip_prefix(&grant.guest).ok();
        let grants = grants.iter().filter_map(|grant| Some((grant, inside(grant)?)));
        let (grant, rest) = (grants.max_by_key(|(grant, _)| grant.guest.len()))
            .with_context(|| format!("{guest} is in no granted folder; add one to this component's `fs`"))?;
        let host = grant.host.join(rest);
        let handle = cap_primitives::fs::open_dir(&grant.handle, &std::path::Path::new(".").join(rest))
            .with_context(|| format!("cannot open the folder {} inside its grant; create it", host.display()))?;
        Ok(Self { host, handle: handle.into(), guest: guest.clone(), ..grant.clone() })
    }
}
