//! Ranks tools for a query, by BM25 over their names, descriptions and the names of their parameters.

use super::Item;
use bm25::{Embedder, EmbedderBuilder, Scorer};
use heck::ToSnakeCase;
use indexmap::IndexMap;
use serde_json::Value;
use toolcell_core::text_of;

/// A name says more of what a tool does than any other of its words.
const NAME_WEIGHT: usize = 3;
/// Only this much of a text is read, so that a long one cannot make the index large or a search slow.
const MAX_TEXT: usize = 1000;

/// Tools are named with a few verbs, and tasks are put in many. Each of the others in a query also stands for the first.
const VERBS: [&[&str]; 6] = [
    &["create", "add", "make", "new"],
    &["get", "download", "fetch", "read", "retrieve"],
    &["list", "show", "enumerate"],
    &["put", "upload", "write", "store", "save"],
    &["update", "change", "edit", "modify"],
    &["delete", "remove", "erase"],
];

pub(crate) struct SearchIndex {
    embedder: Embedder,
    /// Each tool is known by its place in the list.
    scorer: Scorer<usize>,
}

impl SearchIndex {
    pub(super) fn new(tools: &IndexMap<String, Item>) -> Self {
        let documents: Vec<_> = tools.iter().map(|(name, item)| document(name, item)).collect();
        let texts: Vec<_> = documents.iter().map(String::as_str).collect();
        let embedder = EmbedderBuilder::with_fit_to_corpus(bm25::Language::English, &texts).build();
        let mut scorer = Scorer::new();
        for (place, text) in texts.iter().enumerate() {
            scorer.upsert(&place, embedder.embed(text));
        }
        Self { embedder, scorer }
    }

    /// The places in the list of the tools that have any word of `query`, the best first.
    pub(crate) fn rank(&self, query: &str) -> impl Iterator<Item = usize> {
        let mut query = words(query).to_lowercase();
        for verbs in VERBS {
            if query.split(' ').any(|word| verbs[1..].contains(&word)) {
                query.extend([verbs[0], " "]);
            }
        }
        let mut matches = self.scorer.matches(&self.embedder.embed(&query));
        // The library leaves ties in the order of a hash table, and every replica should give the same answer.
        matches.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
        matches.into_iter().map(|found| found.id)
    }
}

fn document(name: &str, item: &Item) -> String {
    let entry = item.entry();
    let properties = entry.get("inputSchema").and_then(|schema| schema.get("properties")).and_then(Value::as_object);
    let parameters: Vec<_> = properties.into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    let others = [text_of(entry, "title"), text_of(entry, "description"), &parameters.join(" ")];
    [name; NAME_WEIGHT].into_iter().chain(others).map(words).collect::<Vec<_>>().join(" ")
}

/// Splits identifiers such as `getUserID` and `dry_run` into words. A word such as `GitHub` is kept whole as well.
fn words(text: &str) -> String {
    let mut words = String::new();
    for word in text[..text.floor_char_boundary(MAX_TEXT)].split(|c: char| !c.is_alphanumeric()) {
        let parts = word.to_snake_case();
        if parts.contains('_') {
            words.extend([&parts.replace('_', " "), " "]);
        }
        words.extend([word, " "]);
    }
    words
}
