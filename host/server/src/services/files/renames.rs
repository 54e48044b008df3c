//! Renames and links. A link cannot lead a guest out of its grants, but it would lead any program that reads the folder
//! later. So no guest may make one that leads out, or move one to where it does.

use super::guard::is_guarded_name;
use super::metadata::{FileResult, file_error};
use super::node::Node;
use super::operations::{Intent, Operation, shown};
use super::walk::stays_inside;
use cap_primitives::fs;
use parking_lot::Mutex;
use std::fs::File;
use std::path::{Path, PathBuf};
use toolcell_core::Remedy;
use toolcell_core::services::files::{FileError, FileKind};

/// A folder that moves up is searched for links. One with more entries than this is not moved.
const MAX_SEARCHED: usize = 200_000;

/// One call must not swap an entry that another has just checked and is about to move.
static MOVING: Mutex<()> = Mutex::new(());

impl Operation<'_> {
    pub(super) fn rename(&mut self, from: &str, to: &str) -> FileResult {
        let _alone = MOVING.lock();
        let source = self.find_to_displace(from, FileError::Busy)?;
        let kind = source.kind().ok_or(FileError::NotFound)?;
        self.refuse_if_packed(&source)?;
        let target = self.make_room_for(self.find_to_displace(to, FileError::Busy)?)?;
        if kind != FileKind::Folder && (source.must_be_folder || target.must_be_folder) {
            return Err(FileError::NotFolder);
        }
        self.check_move(&source, &target)?;
        let ((old_folder, old_name), (new_folder, new_name)) = (source.on_host()?, target.on_host()?);
        #[cfg(unix)]
        carry_mode_over(&source, &target)?;
        fs::rename(old_folder, old_name, new_folder, new_name).map_err(file_error)
    }

    /// The source must be writable, since the new name would let the guest write to it.
    pub(super) fn hard_link(&mut self, from: &str, to: &str) -> FileResult {
        let _alone = MOVING.lock();
        let source = self.find(from, false, Intent::Displace)?;
        if source.kind().ok_or(FileError::NotFound)? == FileKind::Folder {
            return Err(FileError::NotPermitted);
        }
        let target = self.new_entry(to)?;
        self.check_move(&source, &target)?;
        // The file could then grow under its other name.
        if self.is_in_home(&source) != self.is_in_home(&target) {
            return Err(FileError::CrossDevice);
        }
        self.call.quota.count_created()?;
        let ((old_folder, old_name), (new_folder, new_name)) = (source.on_host()?, target.on_host()?);
        fs::hard_link(old_folder, old_name, new_folder, new_name).map_err(file_error)
    }

    pub(super) fn symbolic_link(&mut self, target: &str, path: &str) -> FileResult {
        let _alone = MOVING.lock();
        let link = self.new_entry(path)?;
        let rules = link.row.map(|row| self.call.table.mount(row)).transpose()?.flatten().map(|mount| &mount.rules);
        let is_guarded = |name| rules.is_some_and(|rules| is_guarded_name(rules, name));
        if !stays_inside(target.as_ref(), 0) || target.split('/').any(is_guarded) || self.leads_out(&link, target) {
            let why = "its target must be a relative path with no `..`, to nothing that is hidden or read-only";
            return self.refuse(format!("creating the symbolic link `{}`", shown(path)), Remedy::never(why));
        }
        self.call.quota.count_created()?;
        #[cfg(unix)]
        return link
            .on_host()
            .and_then(|(folder, name)| fs::symlink_contents(target, folder, name).map_err(file_error));
        #[cfg(not(unix))]
        Err(FileError::Unsupported)
    }

    /// Whether `target` would pass through a link that is there already, to what is hidden or outside.
    fn leads_out(&self, link: &Node, target: &str) -> bool {
        use super::walk::Obstacle::{Hidden, LinkLeadsOut};
        let path = format!("/{}/{target}", link.path[..link.path.len() - 1].join("/"));
        matches!(self.walk().to(&path, true), Err(Hidden | LinkLeadsOut))
    }

    fn new_entry(&mut self, path: &str) -> FileResult<Node> {
        let node = self.find(path, false, Intent::Displace)?;
        match node.kind() {
            Some(kind) if node.must_be_folder && kind != FileKind::Folder => Err(FileError::NotFolder),
            Some(_) => Err(FileError::Exists),
            None if node.must_be_folder => Err(FileError::NotFound),
            None => self.make_room_for(node),
        }
    }

    fn check_move(&self, source: &Node, target: &Node) -> FileResult {
        let grant_of = |node: &Node| node.row.filter(|row| self.call.table.rows[*row].grant().is_some());
        let kind = source.kind().ok_or(FileError::NotFound)?;
        // What came into a home in this way would not have been counted against its limit.
        if self.is_in_home(target) && !self.is_in_home(source) {
            return Err(FileError::CrossDevice);
        }
        // A folder could take a `.git` out of a grant or bring one in. Programs know this error, and copy.
        if grant_of(source) != grant_of(target) && kind != FileKind::File {
            return Err(FileError::CrossDevice);
        }
        let (folder, name) = source.on_host()?;
        let is_safe = match kind {
            FileKind::Link => {
                stays_inside(&fs::read_link_contents(folder, name).map_err(file_error)?, target.depth - 1)
            }
            FileKind::Folder if grant_of(target).is_some() && target.depth < source.depth => {
                links_stay_inside(folder, name, target.depth).map_err(file_error)?
            }
            _ => true,
        };
        if is_safe {
            return Ok(());
        }
        let request = format!("moving `{}` to `{}`", shown(&source.guest_path()), shown(&target.guest_path()));
        self.refuse(request, Remedy::never("a symbolic link could then lead out of the grant"))
    }
}

/// Whether no link in the folder `name` would lead out, were that folder `new_depth` below the root of its grant.
fn links_stay_inside(parent: &File, name: &Path, new_depth: usize) -> std::io::Result<bool> {
    let (mut folders, mut seen) = (vec![(PathBuf::from(name), 0)], 0);
    while let Some((folder, below)) = folders.pop() {
        for entry in fs::read_dir(parent, &folder)? {
            let entry = entry?;
            let (kind, path) = (entry.file_type()?, folder.join(entry.file_name()));
            seen += 1;
            let target = kind.is_symlink().then(|| fs::read_link_contents(parent, &path)).transpose()?;
            let begins_to_lead_out =
                |target: PathBuf| target.is_relative() && !stays_inside(&target, new_depth + below);
            if seen > MAX_SEARCHED || target.is_some_and(begins_to_lead_out) {
                return Ok(false);
            }
            folders.extend(kind.is_dir().then_some((path, below + 1)));
        }
    }
    Ok(true)
}

/// Programs save a file by writing a new one and renaming it over the old. Natively they set its mode first, which WASI
/// gives them no way to do. So a file that has the mode of any new file takes that of the one it replaces.
#[cfg(unix)]
fn carry_mode_over(source: &Node, target: &Node) -> FileResult {
    use cap_primitives::fs::{MetadataExt, Permissions, PermissionsExt};
    let mode_of =
        |node: &Node| node.metadata.as_ref().filter(|it| it.is_file()).map(|it| (it.mode() & 0o777, it.nlink()));
    match mode_of(source).zip(mode_of(target)) {
        // With a second name, the file that would change is one that stays where it is.
        Some(((new, 1), (old, _))) if new != old && new == *NEW_FILE_MODE => {
            let (folder, name) = source.on_host()?;
            fs::set_permissions(folder, name, Permissions::from_mode(old)).map_err(file_error)
        }
        _ => Ok(()),
    }
}

/// No portable call reads the umask without changing it, so this makes a file and looks.
#[cfg(unix)]
static NEW_FILE_MODE: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| {
    use std::os::unix::fs::PermissionsExt;
    let probe = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile();
    probe.and_then(|file| file.as_file().metadata()).map_or(0o644, |metadata| metadata.permissions().mode() & 0o777)
});
