//! A build, as the operator's settings and the lock file offer it.

use super::Build;
use super::template::Template;
use crate::apps;
use crate::config::{Settings, ToolPattern};
use crate::schema::Tool;
use crate::services::{FileSetup, FileTurns, Home, InstanceFiles, about_folders};
use std::sync::Arc;
use std::time::Duration;
use toolcell_cell::Kind;
use toolcell_cell::kinds::command;
use toolcell_core::{
    About, ComponentName, Entry, HOME_FOLDER, List, Listing, OWN_FOLDER, Policy, Totals, text, text_of,
};

/// The hosts of ACT and hyper-mcp have one instance of each file for good, and many files keep their state in it.
const PLUGIN_KEPT: Duration = Duration::from_secs(24 * 3600);

pub(crate) struct Component {
    pub policy: Arc<Policy>,
    pub settings: Arc<Settings>,
    pub build: Arc<Build>,
    /// The build's kind, unless the config says otherwise.
    pub kind: Kind,
    /// All forms of one version share this, whatever their lists. A new file or new settings make a new one.
    pub version: Arc<()>,
    /// All forms of one version share this too.
    file_turns: FileTurns,
    /// Whether its lists are the lock file's, which no instance can change.
    pub is_pinned: bool,
    /// What a server lists for a caller whose instance has changed nothing.
    pub(super) common_listing: Arc<Listing>,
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
    /// Without a `pinned` listing it has the build's own. That of a server is empty, until [`Self::listed`] adds one.
    pub(crate) fn new(
        totals: &Totals,
        name: ComponentName,
        settings: Arc<Settings>,
        build: Arc<Build>,
        pinned: Option<Listing>,
    ) -> Self {
        let is_server = build.kind_with(settings.kind) == Kind::Server;
        // An author runs a tool from its project's folder. What it writes there goes into its home all the same.
        let start = if build.description.listing.about.keep.is_some() { OWN_FOLDER } else { HOME_FOLDER };
        let policy =
            totals.policy(name, if is_server { settings.cell.for_server(start) } else { settings.cell.clone() });
        let is_pinned = pinned.is_some();
        let listing = pinned.unwrap_or_else(|| build.description_with(settings.kind).listing);
        let is_empty = is_pinned && listing == Listing::default();
        let mut component = Self { is_pinned, ..Self::offering(policy, settings, build, listing) };
        component.notes.extend(
            is_empty.then(|| "the lock file pins no tool of it; give it its settings, and run `toolcell lock`".into()),
        );
        component
    }

    pub(super) fn listed(&self, listing: Listing, notes: Vec<String>) -> Self {
        let mut listed = Self { common_listing: Arc::new(listing.clone()), ..self.relisted(listing) };
        listed.notes.extend(notes);
        listed
    }

    /// The same version with the lists of one instance.
    pub(super) fn relisted(&self, listing: Listing) -> Self {
        let relisted = Self::offering(self.policy.clone(), self.settings.clone(), self.build.clone(), listing);
        let (version, file_turns) = (self.version.clone(), self.file_turns.clone());
        Self { version, file_turns, common_listing: self.common_listing.clone(), ..relisted }
    }

    fn offering(policy: Arc<Policy>, settings: Arc<Settings>, build: Arc<Build>, listing: Listing) -> Self {
        let kind = build.kind_with(settings.kind);
        let Listing { mut tools, mut prompts, mut resources, mut templates, about } = listing;
        let mut notes = build.description.notes.clone();
        notes.extend(settings_without_effect(kind, &settings));
        if kind == Kind::Command {
            tools = command::tools(&settings.cell.command, settings.description.as_deref(), &about_folders(&settings));
        }
        notes.extend(unknown_names("tools", &settings.tools, &tools));
        notes.extend(unknown_names("prompts", &settings.prompts, &prompts));
        tools.retain(|tool| is_wanted(&settings.tools, tool));
        prompts.retain(|prompt| is_wanted(&settings.prompts, prompt));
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
        let tools = tools.into_iter().filter_map(Tool::new).collect();
        let mut component = Self {
            prefix: prefix_of(&policy.name, &settings).to_owned(),
            settings,
            policy,
            build,
            kind,
            version: Arc::default(),
            file_turns: FileTurns::default(),
            is_pinned: false,
            common_listing: Arc::default(),
            tools,
            about,
            prompts,
            resources,
            listed_resources,
            has_pages,
            templates,
            notes,
        };
        component.notes.extend(component.idle_patterns());
        component
    }

    /// An operator may have either of a tool's names in mind, and `confirm` must not miss it for that.
    pub(super) fn has_tool_matching(&self, index: usize, pattern: &ToolPattern) -> bool {
        pattern.matches(self.tools[index].name()) || pattern.matches(&self.key(List::Tools, index))
    }

    /// A note for each pattern that has no effect, as it may be misspelt.
    fn idle_patterns(&self) -> Vec<String> {
        let confirm = self.settings.confirm.iter().map(|pattern| ("confirm", pattern));
        let patterns = confirm.chain(self.settings.tasks.keys().map(|pattern| ("tasks", pattern)));
        let idle = patterns.filter(|(_, it)| !(0..self.tools.len()).any(|index| self.has_tool_matching(index, it)));
        idle.map(|(key, pattern)| format!("`{key}` has `{}`, which matches none of its tools", pattern.0)).collect()
    }

    /// How long an instance that takes one call at a time is kept for its caller.
    pub(crate) fn keep(&self) -> Option<Duration> {
        let is_plugin = matches!(self.kind, Kind::Act | Kind::Extism);
        let by_default = (is_plugin && !self.settings.is_never_kept).then_some(PLUGIN_KEPT);
        let time = self.settings.keep.map(|time| time.0).or(by_default);
        time.filter(|_| self.kind.can_be_kept() && self.kind != Kind::Server)
    }

    /// What a file of the SDK for Python or TypeScript declares. It is absent for any other file.
    pub(crate) fn holds_state(&self) -> Option<bool> {
        self.build.description.listing.about.keep.filter(|_| self.kind == Kind::Server)
    }

    /// Such a file runs as a server does, and is served as a guest of the contract is.
    pub(crate) fn is_of_sdk(&self) -> bool {
        self.holds_state().is_some()
    }

    pub(crate) fn is_foreign_server(&self) -> bool {
        self.kind == Kind::Server && !self.is_of_sdk()
    }

    /// Whether each caller has one instance, which serves all its calls at once. The operator has the last word.
    pub(crate) fn is_kept_as_server(&self) -> bool {
        let is_wanted = self.settings.keep.is_some() || self.holds_state() != Some(false);
        self.kind == Kind::Server && is_wanted && !self.settings.is_never_kept
    }

    pub(crate) fn file_setup(&self, kept: Option<Arc<InstanceFiles>>, home: Option<Home>) -> FileSetup {
        let turns = self.file_turns.of_instance(&self.settings, home.as_ref().filter(|_| self.is_of_sdk()));
        FileSetup { kept, is_command: self.kind == Kind::Command, own_files: self.build.own_files.clone(), home, turns }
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
        let is_generic_command = self.kind == Kind::Command && self.policy.settings.command.tools.is_empty();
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

fn settings_without_effect(kind: Kind, settings: &Settings) -> impl Iterator<Item = String> {
    let (command, is_command) = (&settings.cell.command, kind == Kind::Command);
    let is_for_command = command.success.is_some() || !command.tools.is_empty();
    let notes = [
        (
            settings.description.is_some() && !is_command,
            "`description` is for WASI commands, and this is none; remove it",
        ),
        (
            !command.is_default() && !kind.is_program(),
            "`workdir`, `success` and `commands` are for WASI commands, and this is none; remove them",
        ),
        (
            is_for_command && kind == Kind::Server,
            "`success` and `commands` are not for servers; remove them, or set `kind`",
        ),
        (
            settings.keep.is_some() && !kind.can_be_kept(),
            "`keep` is not for WASI commands and HTTP handlers, which end with each call; remove it",
        ),
        (
            settings.kind.is_some() && !kind.is_program(),
            "`kind` is for WASI commands and servers on stdio, and this is neither; remove it",
        ),
        (
            !settings.cell.args.is_empty() && kind != Kind::Server,
            "`args` is for servers on stdio, and this is none; remove it, or set `kind = \"server\"`",
        ),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into())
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
