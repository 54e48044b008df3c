//! Which component a resource's URI belongs to.
//!
//! A URI that several components claim, exactly or by a template, belongs to the one whose name is its scheme. If
//! there is no such component it belongs to none, so that no order of loading lets one stand in for another.

use super::Item;
use super::template::{Template, spelled_out};
use ahash::HashMap;
use aho_corasick::{AhoCorasick, AhoCorasickKind};
use indexmap::IndexMap;
use toolcell_core::{ComponentName, List};

/// Clients give these schemes a meaning of their own, so a file's name is no title to them.
const STANDARD_SCHEMES: [&str; 32] = [
    "ui",
    "file",
    "http",
    "https",
    "ws",
    "wss",
    "ftp",
    "ftps",
    "sftp",
    "ssh",
    "git",
    "data",
    "blob",
    "about",
    "urn",
    "tag",
    "mailto",
    "tel",
    "sms",
    "geo",
    "did",
    "doi",
    "dns",
    "ldap",
    "ldaps",
    "nfs",
    "smb",
    "s3",
    "gs",
    "jdbc",
    "javascript",
    "mcp",
];
/// The length of the pieces of text by which templates are looked up.
const PIECE: usize = 16;

#[derive(Default)]
pub(super) struct Claims {
    exact: HashMap<String, Vec<Item>>,
    templates: Vec<Item>,
    /// Finds in a URI the rarest piece of each template's fixed text, so that few templates need to be tried.
    pieces: Option<AhoCorasick>,
    /// For each of those pieces, the places of its templates.
    by_piece: Vec<Vec<usize>>,
}

impl Claims {
    pub(super) fn new(resources: impl Iterator<Item = (String, Item)>, templates: Vec<Item>) -> Self {
        let mut exact = HashMap::<_, Vec<_>>::default();
        for (uri, item) in resources {
            exact.entry(spelled_out(&uri).into_owned()).or_default().push(item);
        }
        let mut uses = HashMap::<&[u8], usize>::default();
        for piece in templates.iter().flat_map(pieces_of) {
            *uses.entry(piece).or_default() += 1;
        }
        let mut by_piece = IndexMap::<&[u8], Vec<usize>>::new();
        for (place, item) in templates.iter().enumerate() {
            // A template with no fixed text gets the empty piece, which every URI has.
            let rarest = pieces_of(item).min_by_key(|piece| uses[piece]).unwrap_or_default();
            by_piece.entry(rarest).or_default().push(place);
        }
        let pieces = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(by_piece.keys());
        let pieces = pieces.expect("a catalogue has far fewer pieces than an automaton has room for");
        Self { exact, pieces: Some(pieces), by_piece: by_piece.into_values().collect(), templates }
    }

    /// The resource or template that serves `uri`, with the template's variables.
    pub(super) fn resolve(&self, uri: &str) -> Option<(&Item, Vec<(String, String)>)> {
        let claim = self.candidates(uri).filter(|item| claims(item, uri));
        let first_of_each = claim.fold(Vec::<&Item>::new(), |mut found, item| {
            if found.iter().all(|other| other.owner() != item.owner()) {
                found.push(item);
            }
            found
        });
        let item = match first_of_each[..] {
            [only] => only,
            _ => first_of_each.into_iter().find(|item| is_named_for_scheme(item.owner(), uri))?,
        };
        Some((item, if item.list == List::Templates { template_of(item).bind(uri)? } else { Vec::new() }))
    }

    /// A component whose claim keeps `uri` from `owner`.
    pub(super) fn rival(&self, uri: &str, owner: &ComponentName) -> Option<&ComponentName> {
        let mut others = self.candidates(uri).filter(|item| item.owner() != owner && claims(item, uri));
        let rival = others.next()?.owner();
        let wins_tie = is_named_for_scheme(owner, uri) && self.resolve(uri).is_some_and(|(it, _)| it.owner() == owner);
        (!wins_tie).then_some(rival)
    }

    /// Exact claims come first, and then templates in the order of their lists.
    fn candidates(&self, uri: &str) -> impl Iterator<Item = &Item> + use<'_> {
        let uri = &*spelled_out(uri);
        let mut found = vec![false; self.by_piece.len()];
        let matches = self.pieces.iter().flat_map(|pieces| pieces.find_overlapping_iter(uri));
        let pieces = matches.map(|it| it.pattern().as_usize()).filter(|it| !std::mem::replace(&mut found[*it], true));
        let mut places: Vec<_> = pieces.flat_map(|piece| &self.by_piece[piece]).collect();
        places.sort();
        let templates = places.into_iter().map(|place| &self.templates[*place]);
        self.exact.get(uri).into_iter().flatten().chain(templates)
    }
}

/// `uri` may be a template too.
pub(super) fn is_named_for_scheme(component: &ComponentName, uri: &str) -> bool {
    let name = component.as_str();
    let is_its_page =
        uri.strip_prefix("ui://").and_then(|rest| rest.split_once('/')).is_some_and(|(host, _)| host == name);
    let is_its_scheme = uri.split_once(':').is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case(name));
    is_its_page || (is_its_scheme && name != "ui" && !STANDARD_SCHEMES.contains(&name))
}

fn claims(candidate: &Item, uri: &str) -> bool {
    candidate.list != List::Templates || template_of(candidate).matches(uri)
}

fn template_of(item: &Item) -> &Template {
    &item.component.templates[item.index].1
}

fn pieces_of(item: &Item) -> impl Iterator<Item = &[u8]> {
    template_of(item).literals.iter().flat_map(|literal| literal.as_bytes().chunks(PIECE))
}
