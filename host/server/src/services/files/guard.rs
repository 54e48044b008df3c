//! Which entries inside a granted folder are hidden, read-only or fixed in place.
//!
//! An entry that exists is known by what it is, so no other spelling, short name or hard link gets past. One that does
//! not exist yet is known by its name, folded as the most lenient file system would fold it.

use super::metadata::Identity;
use super::scratch_folder::is_scratch_folder;
use super::well_known::{
    CONFIG_FOLDERS, HIDDEN_IN_CONFIG, HIDDEN_IN_HOME, HIDDEN_NAMES, RUNS_CODE_IN_HOME, RUNS_CODE_NAMES,
};
use crate::config::{Folder, PrivatePaths, Traced};
use ahash::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use unicode_normalization::UnicodeNormalization;

/// Each case forbids all that the ones before it do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Restriction {
    #[default]
    None,
    /// It cannot be moved, removed or replaced, because something that is guarded lies behind it.
    Fixed,
    /// It is one of the files by which a folder runs code outside the cell, or is inside one.
    ReadOnly,
    Hidden,
}

/// The guarded paths of one call, as they are when it first uses a grant.
pub(super) struct Guard {
    paths: Vec<(PathBuf, Restriction)>,
    hidden: HashSet<Identity>,
    tool_folders: HashSet<Identity>,
}

/// One guarded path, from the root of a grant.
pub(super) struct Rule {
    steps: Vec<RuleStep>,
    restriction: Restriction,
}

struct RuleStep {
    name: PathBuf,
    folded: String,
    identity: Option<Identity>,
}

/// How far a walk has come inside a grant.
#[derive(Clone, Default)]
pub(super) struct Standing {
    pub(super) restriction: Restriction,
    /// The places of the rules whose paths go on from here.
    rules_ahead: Vec<usize>,
}

/// An entry that a walk is about to step on.
pub(super) struct Candidate<'a> {
    pub(super) folder: &'a File,
    pub(super) folder_identity: Option<Identity>,
    pub(super) name: &'a str,
    /// It has none if it does not exist.
    pub(super) identity: Option<Identity>,
    /// How many folders lie between the root of the grant and it.
    pub(super) depth: usize,
}

impl Guard {
    pub(super) fn new(private: &PrivatePaths, grants: &[Folder]) -> Self {
        let mut guard = Self { paths: Vec::new(), hidden: HashSet::default(), tool_folders: HashSet::default() };
        let hidden_by_grants = grants.iter().flat_map(|grant| grant.hide.iter().map(|path| grant.host.join(path)));
        for path in private.hidden.iter().cloned().chain(hidden_by_grants).chain(credential_stores()) {
            guard.add(&path, Restriction::Hidden);
        }
        for tools in &private.tools {
            guard.add(tools, Restriction::Hidden);
            guard.tool_folders.extend(Identity::at(&Traced::of(tools).real));
            let components = links_in(tools).filter(|link| is_component(&fold(&link.to_string_lossy())));
            components.for_each(|link| guard.add(&link, Restriction::Hidden));
        }
        // A guest that could put something else at a granted path would redirect that grant.
        private.granted.iter().for_each(|path| guard.add(path, Restriction::Fixed));
        read_only_paths(grants).iter().for_each(|path| guard.add(path, Restriction::ReadOnly));
        guard
    }

    fn add(&mut self, path: &Path, restriction: Restriction) {
        let Traced { real, links } = Traced::of(path);
        if restriction == Restriction::Hidden {
            self.hidden.extend(Identity::at(&real));
        }
        self.paths.extend(links.into_iter().map(|link| (link, Restriction::Fixed)));
        self.paths.push((real, restriction));
    }

    /// The rules inside the folder whose real path is `root`, and the standing at that root.
    pub(super) fn rules_below(&self, root: &Path) -> (Vec<Rule>, Standing) {
        let rule = |(path, restriction): &(PathBuf, Restriction)| {
            let mut so_far = root.to_owned();
            let step = |name: &std::ffi::OsStr| {
                so_far.push(name);
                RuleStep { name: name.into(), folded: fold(&name.to_string_lossy()), identity: Identity::at(&so_far) }
            };
            let steps: Vec<_> = path.strip_prefix(root).ok()?.iter().map(step).collect();
            (!steps.is_empty()).then_some(Rule { steps, restriction: *restriction })
        };
        let rules: Vec<_> = self.paths.iter().filter_map(rule).collect();
        let standing = Standing { restriction: Restriction::None, rules_ahead: (0..rules.len()).collect() };
        (rules, standing)
    }

    /// The standing at `entry`, which is in a folder with the standing `outer`.
    pub(super) fn step(&self, rules: &[Rule], outer: &Standing, entry: &Candidate) -> Standing {
        let folded = fold(entry.name);
        let inherited = Some(outer.restriction).filter(|it| *it > Restriction::Fixed).unwrap_or_default();
        let mut standing =
            Standing { restriction: inherited.max(self.by_itself(entry, &folded)), ..Standing::default() };
        for (place, rule) in outer.rules_ahead.iter().map(|place| (*place, &rules[*place])) {
            if rule.steps[entry.depth].is(entry, &folded) {
                let goes_on = entry.depth + 1 < rule.steps.len();
                standing.rules_ahead.extend(goes_on.then_some(place));
                standing.restriction =
                    standing.restriction.max(if goes_on { Restriction::Fixed } else { rule.restriction });
            }
        }
        standing
    }

    /// What holds for an entry wherever it is.
    fn by_itself(&self, entry: &Candidate, folded: &str) -> Restriction {
        // NTFS gives a long name a second one, such as `GIT~1`.
        let is_numbered = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        let is_short_name_of = |name: &&str| Identity::in_folder(entry.folder, name.as_ref()) == entry.identity;
        let may_be_short =
            entry.identity.is_some() && folded.len() <= 12 && folded.split('~').nth(1).is_some_and(is_numbered);
        let is_among = |names: &[&str]| names.contains(&folded) || (may_be_short && names.iter().any(is_short_name_of));
        // A short name keeps three letters of the extension, and two at least of the start.
        let ends_in =
            |extension: &str| folded.ends_with(extension) || (may_be_short && folded.ends_with(&extension[..4]));
        let is_scratch =
            is_scratch_folder(folded) || (may_be_short && folded.starts_with("to") && folded.find('~') == Some(6));
        let is_tool = ends_in(".wasm") && entry.folder_identity.is_some_and(|it| self.tool_folders.contains(&it));
        let is_known = entry.identity.is_some_and(|identity| self.hidden.contains(&identity));
        if is_known || is_tool || is_scratch || is_among(HIDDEN_NAMES) {
            Restriction::Hidden
        } else if is_among(RUNS_CODE_NAMES) || ends_in(".code-workspace") {
            Restriction::ReadOnly
        } else {
            Restriction::None
        }
    }
}

impl RuleStep {
    fn is(&self, entry: &Candidate, folded: &str) -> bool {
        // Where case matters, `Tools` and `tools` can both exist and be different things.
        let is_same_file =
            || entry.identity.is_none() || Identity::in_folder(entry.folder, &self.name) == entry.identity;
        self.name == Path::new(entry.name)
            || (self.identity.is_some() && self.identity == entry.identity)
            || (self.folded == folded && is_same_file())
    }
}

/// Whether a link with this name in its target could lead to something guarded, from any place in the grant.
pub(super) fn is_guarded_name(rules: &[Rule], name: &str) -> bool {
    let folded = fold(name);
    let ends_in_it = |rule: &Rule| rule.steps.last().is_some_and(|step| step.folded == folded);
    rules.iter().any(|rule| rule.restriction > Restriction::Fixed && ends_in_it(rule))
        || [HIDDEN_NAMES, RUNS_CODE_NAMES].iter().any(|names| names.contains(&&*folded))
        || is_scratch_folder(&folded)
}

/// Whether a grant that names this real path would open what a grant of a folder above it keeps closed.
pub fn is_guarded_path(path: &Path, write: bool) -> bool {
    let has_name_among = |names: &[&str]| path.iter().any(|name| names.contains(&&*fold(&name.to_string_lossy())));
    let in_home =
        std::env::home_dir().into_iter().flat_map(|home| RUNS_CODE_IN_HOME.iter().map(move |it| home.join(it)));
    let mut guarded = credential_stores().into_iter().chain(in_home.filter(|_| write));
    let runs_code = has_name_among(RUNS_CODE_NAMES) || path.extension().is_some_and(|it| it == "code-workspace");
    has_name_among(HIDDEN_NAMES) || (write && runs_code) || guarded.any(|it| path.starts_with(Traced::of(&it).real))
}

fn is_component(folded_name: &str) -> bool {
    folded_name.ends_with(".wasm")
}

/// Takes out every difference that some file system ignores: case, the Unicode form, the invisible characters of HFS+,
/// and the dots and spaces that Windows drops from the end.
fn fold(name: &str) -> String {
    let name = name.trim_end_matches(['.', ' ']);
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let is_ignored = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let visible = name.nfkd().filter(|c| !is_ignored(c));
    visible.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfkd().collect()
}

fn credential_stores() -> Vec<PathBuf> {
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let mut configs: Vec<_> = CONFIG_FOLDERS.iter().map(|folder| home.join(folder)).collect();
    configs.extend(std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| !configs.contains(folder)));
    // The first is there to be made. Those of other systems matter only where they exist.
    let configs = configs.iter().enumerate().filter(|(place, folder)| *place == 0 || folder.exists());
    let in_configs = configs.flat_map(|(_, folder)| HIDDEN_IN_CONFIG.iter().map(|store| folder.join(store)));
    let linked = HIDDEN_NAMES.iter().map(|store| home.join(store)).filter(|store| store.is_symlink());
    HIDDEN_IN_HOME.iter().map(|store| home.join(store)).chain(in_configs).chain(linked).collect()
}

/// The read-only paths that are not known by their names alone.
fn read_only_paths(grants: &[Folder]) -> Vec<PathBuf> {
    let (writable, readable): (Vec<_>, Vec<_>) = grants.iter().partition(|grant| grant.write);
    let home = std::env::home_dir().filter(|_| !writable.is_empty());
    let in_home = home.iter().flat_map(|home| RUNS_CODE_IN_HOME.iter().map(|path| home.join(path)));
    // Start-up files and hooks are often links into a folder of scripts, where they have other names.
    let linked = writable.iter().map(|grant| &grant.host).chain(&home).flat_map(|folder| {
        let hooks = folder.join(".git/hooks");
        let named = RUNS_CODE_NAMES.iter().map(|name| folder.join(name));
        links_in(&hooks).chain(named).chain([hooks]).filter(|path| path.is_symlink())
    });
    // The table finds a read grant inside a write grant by its spelling, of which a file system may know many.
    let is_inside = |inner: &Folder, outer: &Folder| {
        Path::new(&inner.guest).strip_prefix(&outer.guest).is_ok_and(|rest| outer.host.join(rest) == inner.host)
    };
    let nested = readable.iter().filter(|inner| writable.iter().any(|outer| is_inside(inner, outer)));
    in_home.chain(linked).chain(nested.map(|grant| grant.host.clone())).collect()
}

fn links_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|link| link.path())
}
