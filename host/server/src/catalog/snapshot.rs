//! Everything on offer at one moment. No component can stand in for another, in any order of loading.

use super::claims::{Claims, is_named_for_scheme};
use super::search::SearchIndex;
use super::{Component, Item};
use crate::apps;
use indexmap::IndexMap;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::OnceCell;
use toolcell_cell::Kind;
use toolcell_cell::kinds::command::GENERIC_TOOL;
use toolcell_core::{ComponentName, List, text};

#[derive(Default)]
pub(crate) struct Snapshot {
    pub components: Vec<Arc<Component>>,
    lists: [IndexMap<String, Item>; 4],
    /// Every claim to a URI or a template, the contested ones too.
    claims: Claims,
    /// The prefixes of the components that are loading and have no version to serve yet.
    /// It is `None` until the files have been looked at.
    loading: Option<Vec<String>>,
    /// Whether every file that was there at the start has loaded or failed.
    pub settled: bool,
    /// The operator's words for the model.
    pub instructions: Option<String>,
    /// What is not served, and why.
    pub problems: Vec<String>,
    pub(super) set_aside: Vec<SetAside>,
    /// The pages that tools name, and that no list has.
    unlisted_pages: HashMap<String, Item>,
    /// Whether any component has a page of MCP Apps.
    pub has_pages: bool,
    pub has_servers: bool,
    /// Whether any component has an instance for each caller, whose calls must reach it in order.
    pub keeps_instances: bool,
    /// Those of all files, whether they have loaded or not.
    prefixes: Vec<(ComponentName, String)>,
    search: OnceCell<SearchIndex>,
}

/// A component whose file is there, and that is not served.
#[derive(Clone)]
pub(super) struct SetAside {
    pub name: ComponentName,
    pub prefix: String,
    /// A caller reads this, so the path of the file is not in it.
    pub why: String,
}

impl Snapshot {
    /// `prefixes` has every file's, whether it has loaded or not.
    pub(super) fn new(
        components: Vec<Arc<Component>>,
        prefixes: &[(&ComponentName, &str)],
        loading: Vec<String>,
    ) -> Self {
        let all = |list| {
            components.iter().flat_map(move |component| {
                let item = move |index| Item { component: component.clone(), list, index };
                (0..component.len(list)).map(move |index| (component.key(list, index), item(index)))
            })
        };
        let claims = Claims::new(all(List::Resources), all(List::Templates).map(|(_, item)| item).collect());
        let unlisted_pages = unlisted_pages(&components, prefixes, &claims);
        let mut problems = Vec::new();
        let lists = List::ALL.map(|list| {
            let mut by_key = IndexMap::<String, Vec<Item>>::new();
            for (key, item) in all(list) {
                // A client would hand the tool's result to that page, which has its own component's grants.
                let page_at = |uri: &str| claims.resolve(uri).map(|(page, _)| page).or(unlisted_pages.get(uri));
                let is_foreign = |uri: &str| page_at(uri).is_some_and(|page| page.owner() != item.owner());
                if list == List::Tools && apps::pages_of(item.entry()).any(is_foreign) {
                    problems.push(format!("`{}` is not served: it names another component's page", text::name(&key)));
                    continue;
                }
                by_key.entry(key).or_default().push(item);
            }
            let served = by_key.into_iter().filter_map(|(key, contenders)| {
                let mut winner = None;
                for item in &contenders {
                    match rival(&key, item, &contenders, prefixes, &claims) {
                        Some(rival) => problems.push(describe_loss(&key, item, rival)),
                        None => winner = winner.or_else(|| Some(item.clone())),
                    }
                }
                Some((key, winner?))
            });
            served.collect()
        });
        Self {
            has_pages: components.iter().any(|component| component.has_pages),
            keeps_instances: components.iter().any(|it| it.kind == Kind::Server || it.keep().is_some()),
            has_servers: components.iter().any(|component| component.kind == Kind::Server),
            prefixes: prefixes.iter().map(|(name, prefix)| ((*name).clone(), (*prefix).to_owned())).collect(),
            unlisted_pages,
            set_aside: Vec::new(),
            components,
            lists,
            claims,
            loading: Some(loading),
            settled: false,
            problems,
            instructions: None,
            search: OnceCell::new(),
        }
    }

    /// The same moment, with other forms of its components.
    pub(super) fn with_components(&self, components: Vec<Arc<Component>>) -> Self {
        let prefixes: Vec<_> = self.prefixes.iter().map(|(name, prefix)| (name, prefix.as_str())).collect();
        Self {
            settled: self.settled,
            instructions: self.instructions.clone(),
            set_aside: self.set_aside.clone(),
            ..Self::new(components, &prefixes, self.loading.clone().unwrap_or_default())
        }
    }

    /// By listed name, URI or template, in a stable order.
    pub(crate) fn list(&self, list: List) -> &IndexMap<String, Item> {
        &self.lists[list as usize]
    }

    /// The index of the tools is made at the first search, away from the threads that answer requests.
    pub(crate) async fn search_index(self: &Arc<Self>) -> &SearchIndex {
        let this = self.clone();
        let make = async || {
            let made = tokio::task::spawn_blocking(move || SearchIndex::new(this.list(List::Tools))).await;
            made.unwrap_or_else(|error| std::panic::resume_unwind(Box::new(error)))
        };
        self.search.get_or_init(make).await
    }

    /// The resource at `uri` with its template's variables, if it belongs to a component.
    pub(crate) fn resource(&self, uri: &str) -> Option<(&Item, Vec<(String, String)>)> {
        self.claims.resolve(uri).or_else(|| Some((self.unlisted_pages.get(uri)?, Vec::new())))
    }

    /// Says why nothing has this listed name, if that is for a component that is set aside and that `may_use` covers.
    pub(crate) fn why_set_aside(&self, name: &str, may_use: impl Fn(&ComponentName, &str) -> bool) -> Option<String> {
        let may_have_it = |it: &&SetAside| it.prefix.is_empty() || falls_under(name, &it.prefix);
        let SetAside { name: owner, prefix, why } =
            self.set_aside.iter().filter(may_have_it).max_by_key(|it| it.prefix.len())?;
        let own_name =
            name.strip_prefix(&format!("{prefix}_")).unwrap_or(if name == prefix { GENERIC_TOOL } else { name });
        let (name, why) = (text::name(name), text::line(why, 1000));
        may_use(owner, own_name).then(|| format!("`{name}` cannot be used now, as `{owner}` is not served: {why}"))
    }

    /// Whether another component has a claim to `uri` that `owner` does not beat.
    pub(crate) fn is_claimed_against(&self, uri: &str, owner: &ComponentName) -> bool {
        self.claims.rival(uri, owner).is_some() || self.unlisted_pages.get(uri).is_some_and(|it| it.owner() != owner)
    }

    pub(crate) fn is_loading(&self) -> bool {
        self.loading.as_ref().is_none_or(|prefixes| !prefixes.is_empty())
    }

    /// Whether a component that is loading could list `name`.
    pub(super) fn may_bring(&self, name: &str) -> bool {
        self.loading
            .as_ref()
            .is_none_or(|prefixes| prefixes.iter().any(|prefix| prefix.is_empty() || falls_under(name, prefix)))
    }
}

/// Naming a page contests nobody's claim to it. So it counts only where no other component has a claim, or a title.
fn unlisted_pages(
    components: &[Arc<Component>],
    prefixes: &[(&ComponentName, &str)],
    claims: &Claims,
) -> HashMap<String, Item> {
    let mut by_uri = HashMap::<String, Vec<Item>>::new();
    for component in components {
        for index in component.unlisted_pages() {
            let page = Item { component: component.clone(), list: List::Resources, index };
            by_uri.entry(component.key(List::Resources, index)).or_default().push(page);
        }
    }
    let decide = |(uri, mut pages): (String, Vec<Item>)| {
        if let Some((titled, _)) = prefixes.iter().find(|(name, _)| is_named_for_scheme(name, &uri)) {
            pages.retain(|page| page.owner() == *titled);
        }
        let page = pages.pop().filter(|page| pages.is_empty() && claims.rival(&uri, page.owner()).is_none())?;
        Some((uri, page))
    };
    by_uri.into_iter().filter_map(decide).collect()
}

/// The component for whose sake `item` is not listed. `contenders` are all the items with the same key.
fn rival<'a>(
    key: &str,
    item: &Item,
    contenders: &'a [Item],
    prefixes: &[(&'a ComponentName, &str)],
    claims: &'a Claims,
) -> Option<&'a ComponentName> {
    let owner = item.owner();
    let prefix = &item.component.prefix;
    let mut others = contenders.iter().filter(|other| other.owner() != owner);
    match item.list {
        List::Resources => claims.rival(key, owner),
        List::Templates => others.next().map(Item::owner).filter(|_| !is_named_for_scheme(owner, key)),
        // A bare name under another's prefix belongs to that other. Equal claims both lose.
        List::Tools | List::Prompts => {
            let covers = |(name, theirs): &&(&ComponentName, &str)| {
                prefix.is_empty() && *name != owner && !theirs.is_empty() && falls_under(key, theirs)
            };
            let by_prefix = prefixes.iter().find(covers).map(|(name, _)| *name);
            by_prefix.or_else(|| others.find(|other| other.component.prefix == *prefix).map(Item::owner))
        }
    }
}

fn describe_loss(key: &str, item: &Item, rival: &ComponentName) -> String {
    let is_named = matches!(item.list, List::Tools | List::Prompts);
    let remedy = if is_named { "change a `prefix`" } else { "remove one of the two" };
    format!("`{}` of `{}` is not served, as `{rival}` claims it too; {remedy}", text::name(key), item.owner())
}

fn falls_under(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}
