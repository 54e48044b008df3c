//! A build, as the operator's settings and the lock file offer it.

use super::Build;
use super::template::Template;
use crate::apps;
use crate::config::Settings;
use crate::schema::Tool;
use crate::services::about_folders;
use std::sync::Arc;
use toolcell_cell::Kind;
use toolcell_cell::kinds::command;
use toolcell_core::{About, ComponentName, Entry, List, Listing, Policy, drop_default_dialect, text, text_of};

pub(crate) struct Component {
    pub policy: Arc<Policy>,
    pub settings: Arc<Settings>,
    pub build: Arc<Build>,
    /// Empty for bare names.
    pub prefix: String,
    pub tools: Vec<Tool>,
    pub about: About,
    prompts: Vec<Entry>,
    /// Those past `listed_resources` are the pages that its tools name and its own list lacks.
    resources: Vec<Entry>,
    listed_resources: usize,
    pub has_pages: bool,
    pub(super) templates: Vec<(Entry, Template)>,
    /// What is left out or has no effect, and why.
    pub notes: Vec<String>,
}

pub(super) fn prefix_of<'a>(name: &'a ComponentName, settings: &'a Settings) -> &'a str {
    settings.prefix.as_deref().unwrap_or(name.as_str())
}

impl Component {
    /// `listing` is the build's own, or the one that the lock file pins.
    pub(crate) fn new(policy: Arc<Policy>, settings: Arc<Settings>, build: Arc<Build>, listing: Listing) -> Self {
        let Listing { mut tools, mut prompts, mut resources, mut templates, about } = listing;
        let mut notes = build.description.notes.clone();
        if build.description.kind == Kind::Command {
            tools = command::tools(&settings.cell.command, settings.description.as_deref(), &about_folders(&settings));
        } else if settings.description.is_some() {
            notes.push("`description` is for WASI commands, and this is none; remove it".into());
        }
        if build.description.kind != Kind::Command && !settings.cell.command.is_default() {
            notes.push(
                "`workdir`, `success` and `commands` are for WASI commands, and this is none; remove them".into(),
            );
        }
        notes.extend(unknown_names("tools", &settings.tools, &tools));
        notes.extend(unknown_names("prompts", &settings.prompts, &prompts));
        tools.retain(|tool| is_wanted(&settings.tools, tool));
        prompts.retain(|prompt| is_wanted(&settings.prompts, prompt));
        if settings.keep.is_some() && !build.description.kind.can_be_kept() {
            notes.push("`keep` is not for WASI commands and HTTP handlers, which end with each call; remove it".into());
        }
        let mut denials = Vec::new();
        for entry in resources.iter_mut().chain(&mut templates).chain(&mut tools) {
            apps::prepare_entry(entry, &policy.name, &settings, &mut denials);
        }
        notes.extend(denials.iter().map(|denial| denial.explain(&policy.name)));
        let mut unlisted_pages = apps::unlisted_pages(&tools, &resources);
        notes.extend(unknown_names(
            "resources",
            &settings.resources,
            resources.iter().chain(&templates).chain(&unlisted_pages),
        ));
        for entries in [&mut resources, &mut templates, &mut unlisted_pages] {
            entries.retain(|entry| is_wanted(&settings.resources, entry));
        }
        let has_pages = tools.iter().any(|tool| apps::pages_of(tool).next().is_some());
        let listed_resources = resources.len();
        resources.append(&mut unlisted_pages);
        let parse = |entry: Entry| match Template::parse(text_of(&entry, "uriTemplate")) {
            Ok(template) => Some((entry, template)),
            Err(why) => {
                notes.push(format!("`{}` is left out: {why}", text::name(text_of(&entry, "name"))));
                None
            }
        };
        let templates: Vec<_> = templates.into_iter().filter_map(parse).collect();
        tools.iter_mut().for_each(drop_default_dialect);
        let tools = tools.into_iter().filter_map(Tool::new).collect();
        Self {
            prefix: prefix_of(&policy.name, &settings).to_owned(),
            settings,
            policy,
            build,
            tools,
            about,
            prompts,
            resources,
            listed_resources,
            has_pages,
            templates,
            notes,
        }
    }

    /// How long an instance is kept for its caller.
    pub(crate) fn keep(&self) -> Option<std::time::Duration> {
        self.settings.keep.filter(|_| self.build.description.kind.can_be_kept()).map(|time| time.0)
    }

    pub(crate) fn len(&self, list: List) -> usize {
        match list {
            List::Tools => self.tools.len(),
            List::Prompts => self.prompts.len(),
            List::Resources => self.listed_resources,
            List::Templates => self.templates.len(),
        }
    }

    /// Their places among the resources.
    pub(super) fn unlisted_pages(&self) -> std::ops::Range<usize> {
        self.listed_resources..self.resources.len()
    }

    pub(crate) fn entry(&self, list: List, index: usize) -> &Entry {
        match list {
            List::Tools => &self.tools[index].entry,
            List::Prompts => &self.prompts[index],
            List::Resources => &self.resources[index],
            List::Templates => &self.templates[index].0,
        }
    }

    /// What a client asks for the entry by: its listed name, URI or template.
    pub(crate) fn key(&self, list: List, index: usize) -> String {
        let text = |key| text_of(self.entry(list, index), key);
        let is_generic_command =
            self.build.description.kind == Kind::Command && self.policy.settings.command.tools.is_empty();
        match (list, self.prefix.as_str(), is_generic_command) {
            (List::Resources, ..) => text("uri").into(),
            (List::Templates, ..) => text("uriTemplate").into(),
            (_, "", true) => self.policy.name.to_string(),
            (_, prefix, true) => prefix.into(),
            (_, "", _) => text("name").into(),
            (_, prefix, _) => format!("{prefix}_{}", text("name")),
        }
    }
}

/// What the operator may call an entry in `tools`, `prompts` or `resources`.
fn names_of(entry: &Entry) -> impl Iterator<Item = &str> {
    ["name", "uri", "uriTemplate"].into_iter().filter_map(|key| entry.get(key)?.as_str())
}

fn is_wanted(wanted: &Option<Vec<String>>, entry: &Entry) -> bool {
    wanted.as_ref().is_none_or(|wanted| names_of(entry).any(|name| wanted.iter().any(|it| it == name)))
}

/// A note for each name in the setting `key` that no entry has.
fn unknown_names<'a>(
    key: &str,
    wanted: &Option<Vec<String>>,
    entries: impl IntoIterator<Item = &'a Entry>,
) -> Vec<String> {
    let Some(wanted) = wanted else { return Vec::new() };
    let names: Vec<_> = entries.into_iter().flat_map(names_of).collect();
    let note = |missing: &String| {
        let hint =
            text::nearest(missing, names.iter().copied()).map(|name| format!("; did you mean `{}`?", text::name(name)));
        format!("`{key}` names `{missing}`, which it does not have{}", hint.unwrap_or_default())
    };
    wanted.iter().filter(|wanted| !names.contains(&wanted.as_str())).map(note).collect()
}
