//! Follows a path through a guest's tree, one name at a time. The system is never left to follow a link or a `..`.

use super::guard::{Candidate, Restriction};
use super::home::{FOR_HOME, FOR_OWN_FILES};
use super::metadata::{FileResult, Identity, file_error};
use super::node::Node;
use super::scratch_folder::ScratchFolder;
use super::table::{Backing, PathTable, TMP};
use crate::own_files::is_sealed;
use cap_primitives::fs::{self, FollowSymlinks, Metadata};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use toolcell_core::SCRATCH_ASIDE;
use toolcell_core::services::files::{FileError, FileKind, MAX_PATH};

/// Linux follows as many.
const MAX_LINKS: usize = 40;
/// Each `..` starts the walk anew, so this bounds the work on one path.
const MAX_STEPS: usize = 8192;

pub(super) struct Walk<'a> {
    pub(super) table: &'a PathTable,
    /// The instance's private folder, once something has been written there.
    pub(super) scratch: Option<&'a ScratchFolder>,
    /// The folder with a server's data.
    pub(super) home: Option<&'a Arc<File>>,
}

/// Why a path leads nowhere.
pub(super) enum Obstacle {
    Error(FileError),
    Hidden,
    /// A folder on the way is missing, at a place where a grant could have been.
    Ungranted,
    LinkLeadsOut,
}

impl From<FileError> for Obstacle {
    fn from(error: FileError) -> Self {
        Self::Error(error)
    }
}

impl Walk<'_> {
    /// Only the last name may be missing. `follow` says whether a link there is followed.
    pub(super) fn to(&self, path: &str, follow: bool) -> Result<Node, Obstacle> {
        if path.len() > MAX_PATH {
            return Err(FileError::NameTooLong.into());
        }
        let mut ahead: Vec<String> = path.rsplit('/').filter(|name| !name.is_empty()).map(String::from).collect();
        if self.is_relative(path) {
            ahead.extend(self.table.start.iter().rev().cloned());
        }
        let mut node = self.along(ahead, follow)?;
        node.must_be_folder = path.ends_with('/');
        Ok(node)
    }

    /// A C library sends `/tmp/a` and `tmp/a` alike as `./tmp/a`. The working folder wins if it has such an entry.
    fn is_relative(&self, path: &str) -> bool {
        let Some(first) = path.strip_prefix("./").and_then(|rest| rest.split('/').next()) else {
            return !path.starts_with('/');
        };
        let start = &self.table.start;
        let is_in_start = || {
            let names = start.iter().cloned().chain([first.to_owned()]).rev().collect();
            self.along(names, false).is_ok_and(|node| node.kind().is_some())
        };
        start.is_empty()
            || self.table.rows.iter().all(|row| row.path.first().is_none_or(|it| it != first))
            || is_in_start()
    }

    /// `ahead` has the next name last.
    fn along(&self, mut ahead: Vec<String>, follow: bool) -> Result<Node, Obstacle> {
        let (mut node, mut links, mut by_links) = (self.root()?, 0, Restriction::None);
        for _ in 0..MAX_STEPS {
            let Some(name) = ahead.pop() else {
                node.standing.restriction = node.standing.restriction.max(by_links);
                return Ok(node);
            };
            let folder = node.open_folder()?;
            let restart_at = match name.as_str() {
                "." => continue,
                ".." => node.path[..node.path.len().saturating_sub(1)].to_vec(),
                _ => {
                    let could_be_granted = self.could_be_granted(&node);
                    let path = std::mem::take(&mut node.path);
                    let next = self.step(&node, path, folder.as_ref(), name)?;
                    match next.kind() {
                        _ if next.restriction() == Restriction::Hidden => return Err(Obstacle::Hidden),
                        None if !ahead.is_empty() && could_be_granted => return Err(Obstacle::Ungranted),
                        Some(FileKind::Link) if follow || !ahead.is_empty() => {
                            links += 1;
                            if links > MAX_LINKS {
                                return Err(FileError::Loop.into());
                            }
                            // What a hook or a setting links to runs just as the file itself would.
                            if next.restriction() == Restriction::ReadOnly {
                                by_links = Restriction::ReadOnly;
                            }
                            self.destination_of(&next)?
                        }
                        _ => {
                            node = next;
                            continue;
                        }
                    }
                }
            };
            ahead.extend(restart_at.into_iter().rev());
            node = self.root()?;
        }
        Err(FileError::NameTooLong.into())
    }

    fn could_be_granted(&self, folder: &Node) -> bool {
        folder.is_in_table
            && folder.guest_path() != SCRATCH_ASIDE
            && folder.row.is_none_or(|row| matches!(self.table.rows[row].backing, Backing::Tmp | Backing::Scratch))
    }

    fn root(&self) -> FileResult<Node> {
        self.table.row_at(&[]).map_or(Ok(Node { is_in_table: true, ..Node::default() }), |row| self.root_of(row))
    }

    fn root_of(&self, row: usize) -> FileResult<Node> {
        let path = self.table.rows[row].path.clone();
        let node = Node { path, row: Some(row), is_in_table: true, ..Node::default() };
        let (entry, standing) = match (self.table.mount(row)?, self.private_folder(row)) {
            (Some(mount), _) => (mount.entry.clone(), mount.standing.clone()),
            (None, Some((folder, name))) => ((folder.clone(), name.into()), Default::default()),
            (None, None) => return Ok(node),
        };
        let metadata = look_up(&entry.0, &entry.1)?.filter(|metadata| !metadata.is_symlink());
        if metadata.is_none() && self.table.rows[row].grant().is_some() {
            return Err(FileError::NotFound);
        }
        Ok(Node { metadata, entry: Some(entry), standing, ..node })
    }

    /// The open folder and the name in it that stand behind a row which is no grant, once there are such.
    pub(super) fn private_folder(&self, row: usize) -> Option<(&Arc<File>, &'static str)> {
        match self.table.rows[row].backing {
            Backing::Grant(_) => None,
            Backing::Scratch => Some((&self.scratch?.handle, ".")),
            Backing::Tmp => Some((&self.scratch?.handle, TMP)),
            Backing::Home => Some((self.home?, FOR_HOME)),
            Backing::Own => Some((self.home?, FOR_OWN_FILES)),
        }
    }

    /// The node for `name` inside `outer`, which is open as `folder` if it exists on the host.
    ///
    /// `path` is that of `outer`. A walk hands its own on, since a copy at each step would take quadratic time.
    pub(super) fn step(
        &self,
        outer: &Node,
        mut path: Vec<String>,
        folder: Option<&Arc<File>>,
        name: String,
    ) -> FileResult<Node> {
        // On Windows these would name a drive, a stream of another file, or a further folder.
        if name.contains('\0') || (cfg!(windows) && name.contains([':', '\\'])) {
            return Err(FileError::Invalid);
        }
        let metadata = folder.map(|folder| look_up(folder, name.as_ref())).transpose()?.flatten();
        let mount = outer.row.map(|row| self.table.mount(row)).transpose()?.flatten();
        path.push(name.clone());
        if let Some(row) = self.table.row_at(&path) {
            // A folder that is granted at `/` may have a `tmp` of its own, and that one holds the user's files.
            let gives_way =
                matches!(self.table.rows[row].backing, Backing::Tmp) && mount.is_some() && metadata.is_some();
            if !gives_way {
                return self.root_of(row);
            }
        }
        let is_in_table = self.table.ways_from(&path).next().is_some();
        let mut node = Node { path, row: outer.row, depth: outer.depth + 1, is_in_table, ..Node::default() };
        if outer.row.is_some_and(|row| matches!(self.table.rows[row].backing, Backing::Own)) {
            let inside = &node.path[node.path.len() - node.depth..];
            node.packed = self.table.own_files.as_ref().and_then(|files| files.find(inside));
            if is_sealed(inside, node.packed) || self.home.is_none() {
                node.standing.restriction = Restriction::ReadOnly;
                return Ok(node);
            }
        }
        if let Some((mount, folder)) = mount.zip(folder) {
            let candidate = Candidate {
                folder,
                folder_identity: outer.metadata.as_ref().map(Identity::of),
                name: &name,
                identity: metadata.as_ref().map(Identity::of),
                depth: outer.depth,
            };
            node.standing = self.table.guard().step(&mount.rules, &outer.standing, &candidate);
        }
        // The way to a grant is open even where it passes through a file, a link or a hidden folder.
        let is_in_the_way =
            node.restriction() == Restriction::Hidden || metadata.as_ref().is_some_and(|it| !it.is_dir());
        if is_in_table && is_in_the_way {
            return Ok(Node { standing: Default::default(), ..node });
        }
        Ok(Node { entry: folder.map(|folder| (folder.clone(), name.into())), metadata, ..node })
    }

    /// The names that lead from the guest's root to the target of a link.
    fn destination_of(&self, link: &Node) -> Result<Vec<String>, Obstacle> {
        let (folder, name) = link.on_host()?;
        let target = fs::read_link_contents(folder, name).map_err(file_error)?;
        let parent = &link.path[..link.path.len() - 1];
        if stays_inside(&target, link.depth - 1) {
            let names = target.iter().map(|name| name.to_str().map(String::from).ok_or(FileError::Invalid));
            return Ok(parent.iter().cloned().map(Ok).chain(names).collect::<FileResult<_>>()?);
        }
        // It leaves its grant or starts at the host's root, and may yet end inside a grant.
        let mount = link.row.map(|row| self.table.mount(row)).transpose()?.flatten().ok_or(Obstacle::LinkLeadsOut)?;
        let mut on_host = mount.real_path.join(PathBuf::from_iter(&parent[parent.len() + 1 - link.depth..]));
        on_host.push(target);
        self.table.guest_path_of(&crate::config::Traced::of(&on_host).real).ok_or(Obstacle::LinkLeadsOut)
    }
}

/// Whether a link to `target` is sure to stay inside its row, from a folder that is `depth` below the root of that.
///
/// A `..` after another name is not trusted, since that name can be a link too.
pub(super) fn stays_inside(target: &Path, depth: usize) -> bool {
    let climbs = target.components().take_while(|step| matches!(step, Component::ParentDir | Component::CurDir));
    let mut rest = target.components().skip(climbs.clone().count());
    climbs.filter(|step| *step == Component::ParentDir).count() <= depth
        && rest.all(|step| matches!(step, Component::Normal(_)))
}

fn look_up(folder: &File, name: &Path) -> FileResult<Option<Metadata>> {
    match fs::stat(folder, name, FollowSymlinks::No) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some).map_err(file_error),
    }
}
