//! Where a path of the host's leads, and by which links.

use std::path::{Component, Path, PathBuf};

/// Linux follows as many.
const MAX_LINKS: usize = 40;

pub(crate) struct Traced {
    /// It has no link in it. Its end need not exist.
    pub(crate) real: PathBuf,
    /// The real path of each link on the way. Whoever can replace one of them decides where the path leads.
    pub(crate) links: Vec<PathBuf>,
}

impl Traced {
    pub(crate) fn of(path: &Path) -> Self {
        let mut traced = Self { real: PathBuf::new(), links: Vec::new() };
        traced.follow(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        // On macOS and Windows one folder has many spellings, and two paths must come to the same one.
        if !cfg!(target_os = "linux") {
            for path in traced.links.iter_mut().chain([&mut traced.real]) {
                *path = respelt(path);
            }
        }
        traced
    }

    fn follow(&mut self, path: &Path) {
        for step in path.components() {
            match step {
                Component::CurDir => {}
                Component::ParentDir => drop(self.real.pop()),
                Component::Prefix(_) | Component::RootDir => self.real.push(step),
                Component::Normal(name) => {
                    self.real.push(name);
                    if let Some(target) = self.real.read_link().ok().filter(|_| self.links.len() < MAX_LINKS) {
                        self.links.push(self.real.clone());
                        self.real.pop();
                        self.follow(&target);
                    }
                }
            }
        }
    }
}

/// The system's own spelling of the part that exists and is no link.
fn respelt(path: &Path) -> PathBuf {
    let from = |start: &Path| {
        let mut real = start.canonicalize().ok()?;
        real.extend(path.strip_prefix(start).ok()?);
        Some(real)
    };
    path.ancestors().filter(|start| !start.is_symlink()).find_map(from).unwrap_or_else(|| path.to_owned())
}
