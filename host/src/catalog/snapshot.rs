//! Everything on offer at one moment. No component can stand in for another, in any order of loading.

use super::{Component, List};
use crate::config::ComponentName;
use crate::guest::{Entry, text_of};
use crate::text;
use indexmap::IndexMap;
use std::collections::HashSet;
use std::sync::Arc;

/// An entry of a list. It keeps its version of the component alive, so a call ends on the one it began with.
#[derive(Clone)]
pub struct Item {
    pub component: Arc<Component>,
    pub list: List,
    pub index: usize,
}

impl Item {
    pub fn entry(&self) -> &Entry {
        self.component.entry(self.list, self.index)
    }

    /// Its author's name for it.
    pub fn name(&self) -> &str {
        match self.list {
            List::Tools => self.component.tools[self.index].name(),
            _ => text_of(self.entry(), "name"),
        }
    }

    pub fn owner(&self) -> &ComponentName {
        &self.component.policy.name
    }
}

#[derive(Default)]
pub struct Snapshot {
    pub components: Vec<Arc<Component>>,
    lists: [IndexMap<String, Item>; 4],
    /// Every claim to a URI or a template, the contested ones too.
    claims: Vec<(String, Item)>,
    /// The prefixes of the components that are loading and have no version to serve yet.
    /// `None` until the files have been looked at.
    loading: Option<Vec<String>>,
    /// Whether every file that was there at the start has loaded or failed.
    pub settled: bool,
    /// What is not served, and why.
    pub problems: Vec<String>,
}

impl Snapshot {
    /// `prefixes` has every file's, whether it has loaded or not.
    pub(super) fn new(
        components: Vec<Arc<Component>>,
        prefixes: &[(&ComponentName, &str)],
        loading: Vec<String>,
    ) -> Self {
        let mut snapshot = Self { loading: Some(loading), ..Self::default() };
        let all = |list| {
            components.iter().flat_map(move |component| {
                (0..component.len(list))
                    .map(move |index| (component.key(list, index), Item { component: component.clone(), list, index }))
            })
        };
        snapshot.claims = all(List::Resources).chain(all(List::Templates)).collect();
        for list in List::ALL {
            let (mut items, mut refused) = (IndexMap::<String, Item>::new(), HashSet::new());
            for (key, item) in all(list) {
                let twin = items.get(&key).map(Item::owner).filter(|owner| *owner != item.owner());
                let rival = twin.or_else(|| match list {
                    List::Tools | List::Prompts if item.component.prefix.is_empty() => {
                        let mut others =
                            prefixes.iter().filter(|(name, prefix)| *name != item.owner() && !prefix.is_empty());
                        others.find(|(_, prefix)| falls_under(&key, prefix)).map(|(name, _)| *name)
                    }
                    List::Resources => {
                        snapshot.claimants(&key).map(|(other, _)| other.owner()).find(|owner| *owner != item.owner())
                    }
                    _ => None,
                });
                if let Some(rival) = rival {
                    let (shown, owner) = (text::name(&key), item.owner());
                    let is_named = matches!(list, List::Tools | List::Prompts);
                    let remedy = if is_named { "change a `prefix`" } else { "remove one of the two" };
                    let problem = format!("`{shown}` of `{owner}` is not served, as `{rival}` claims it too; {remedy}");
                    // A name under another's prefix belongs to that other. Equal claims both lose.
                    let is_tie =
                        !is_named || items.get(&key).is_some_and(|twin| twin.component.prefix == item.component.prefix);
                    if is_tie {
                        refused.insert(key);
                    }
                    snapshot.problems.push(problem);
                } else {
                    items.entry(key).or_insert(item);
                }
            }
            items.retain(|key, _| !refused.contains(key));
            snapshot.lists[list as usize] = items;
        }
        Self { components, ..snapshot }
    }

    /// By listed name, URI or template, in a stable order.
    pub fn list(&self, list: List) -> &IndexMap<String, Item> {
        &self.lists[list as usize]
    }

    /// The resource at `uri` with its template's variables, if exactly one component claims it.
    pub fn resource(&self, uri: &str) -> Option<(&Item, Vec<(String, String)>)> {
        let mut claimants = self.claimants(uri);
        let first = claimants.next()?;
        claimants.all(|(other, _)| other.owner() == first.0.owner()).then_some(first)
    }

    /// Exact claims come before templates.
    pub fn claimants(&self, uri: &str) -> impl Iterator<Item = (&Item, Vec<(String, String)>)> {
        self.claims.iter().filter_map(move |(key, item)| match item.list {
            List::Templates => Some((item, item.component.templates[item.index].1.bind(uri)?)),
            _ => (key == uri).then(|| (item, Vec::new())),
        })
    }

    pub fn is_loading(&self) -> bool {
        self.loading.as_ref().is_none_or(|prefixes| !prefixes.is_empty())
    }

    /// Whether a component that is loading could list `name`.
    pub(super) fn may_bring(&self, name: &str) -> bool {
        self.loading
            .as_ref()
            .is_none_or(|prefixes| prefixes.iter().any(|prefix| prefix.is_empty() || falls_under(name, prefix)))
    }
}

fn falls_under(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}
