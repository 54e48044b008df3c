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

pub struct Component {
    pub policy: Arc<Policy>,
    pub settings: Arc<Settings>,
    pub build: Arc<Build>,
    /// Empty for bare names.
    pub prefix: String,
    pub tools: Vec<Tool>,
    pub about: About,
    prompts: Vec<Entry>,
    resources: Vec<Entry>,
    pub(super) templates: Vec<(Entry, Template)>,
    /// What is left out or has no effect, and why.
    pub notes: Vec<String>,
}

pub(super) fn prefix_of<'a>(name: &'a ComponentName, settings: &'a Settings) -> &'a str {
    settings.prefix.as_deref().unwrap_or(name.as_str())
}

impl Component {
    /// `listing` is the build's own, or the one that the lock file pins.
    pub fn new(policy: Arc<Policy>, settings: Arc<Settings>, build: Arc<Build>, listing: Listing) -> Self {
        let Listing { mut tools, prompts, mut resources, mut templates, about } = listing;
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
        if let Some(wanted) = &settings.tools {
            let names = || tools.iter().map(|tool| text_of(tool, "name"));
            for missing in wanted.iter().filter(|wanted| names().all(|name| name != *wanted)) {
                let hint =
                    text::nearest(missing, names()).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
                notes.push(format!("`tools` names `{missing}`, which it does not have{hint}"));
            }
            tools.retain(|tool| wanted.iter().any(|name| name == text_of(tool, "name")));
        }
        if settings.keep.is_some() && !build.description.kind.can_be_kept() {
            notes.push("`keep` is not for WASI commands and HTTP handlers, which end with each call; remove it".into());
        }
        let mut denials = Vec::new();
        for entry in resources.iter_mut().chain(&mut templates).chain(&mut tools) {
            apps::prepare_entry(entry, &policy.name, &settings, &mut denials);
        }
        notes.extend(denials.iter().map(|denial| denial.explain(&policy.name)));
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
            templates,
            notes,
        }
    }

    /// How long an instance is kept for its caller.
    pub fn keep(&self) -> Option<std::time::Duration> {
        self.settings.keep.filter(|_| self.build.description.kind.can_be_kept()).map(|time| time.0)
    }

    pub fn len(&self, list: List) -> usize {
        match list {
            List::Tools => self.tools.len(),
            List::Prompts => self.prompts.len(),
            List::Resources => self.resources.len(),
            List::Templates => self.templates.len(),
        }
    }

    pub fn entry(&self, list: List, index: usize) -> &Entry {
        match list {
            List::Tools => &self.tools[index].entry,
            List::Prompts => &self.prompts[index],
            List::Resources => &self.resources[index],
            List::Templates => &self.templates[index].0,
        }
    }

    /// What a client asks for the entry by: its listed name, URI or template.
    pub fn key(&self, list: List, index: usize) -> String {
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
