//! `[components.NAME]`: how one component is offered, and what it is granted.

use super::command::{self, CommandEntry};
use super::file::{At, Either, Source};
use super::flaw::Absences;
use super::folder::{self, FolderEntry};
use super::isolation::with_isolation_resolved;
use super::secret::read_secret;
use super::tool_pattern::Confirm;
use super::variable::{self, Variable};
use super::{Folder, HttpGrant, Key, SecretHeader, TaskMode, ToolPattern};
use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use toolcell_cell::Kind;
use toolcell_core::{
    Allow, CellSettings, CommandSettings, Count, Isolation, LimitSettings, Limits, Origin, Secret, Size, Time,
};

const DEFAULT_QUOTA: Size = Size::mib(16);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Component")]
pub(super) struct Section {
    /// What goes before the names of its tools and prompts; "" for the bare names.
    prefix: Option<At<String>>,
    /// Offer only these tools, by their author's names.
    tools: Option<Vec<String>>,
    /// Offer only these prompts, by their author's names.
    prompts: Option<Vec<String>>,
    /// Offer only these resources and templates, by their names or URIs.
    resources: Option<Vec<String>>,
    /// Tools that run only after the user has approved the call, such as ["delete_*"]; true for all.
    confirm: Option<Confirm>,
    /// When the calls of some tools become tasks, such as { render = "at-once" }.
    tasks: BTreeMap<ToolPattern, TaskMode>,
    /// Whether a WASI command is an MCP server on stdio, in place of what toolcell finds: "server" or "command".
    kind: Option<ProgramKind>,
    /// The arguments of a server. `${NAME}` stands for a variable of the host's.
    args: Vec<At<String>>,
    /// What a WASI command does, for the model to read.
    description: Option<String>,
    /// Where a WASI command's or a server's relative paths start: a granted folder as the guest sees it, or one inside.
    workdir: Option<At<String>>,
    /// The exit statuses of a WASI command that are no error (default [0]).
    success: Option<At<Vec<i32>>>,
    /// Typed tools that run a WASI command, in place of the one with `args` and `stdin`.
    commands: BTreeMap<String, At<CommandEntry>>,
    /// Environment variables, which `wasi:config` shows too.
    env: BTreeMap<String, At<Variable>>,
    /// Folders.
    fs: Vec<At<FolderEntry>>,
    /// Origins that it may send HTTP requests to.
    http: Vec<Either<Origin, HttpGrant>>,
    /// Headers that the host adds to its requests.
    secrets: Vec<At<SecretEntry>>,
    /// Data that outlives a call.
    keyvalue: Option<Either<bool, KeyValueGrant>>,
    /// Whether it may ask the user to fill in a form (default true).
    elicitation: Option<bool>,
    /// Whether it may use the client's model.
    sampling: bool,
    /// Whether it may see the client's roots.
    roots: bool,
    /// Origins that it may send the user to.
    open_urls: Vec<Origin>,
    /// Tools that it may call, as "component/tool" or "component/*".
    calls: Vec<Allow>,
    /// What its pages may ask the user's device for.
    page_permissions: Vec<PagePermission>,
    /// Keep one instance for each caller, until it has been idle this long. With false, each call gets a fresh one.
    keep: Option<At<Keep>>,
    /// Whether it runs in a confined process of its own: "auto", "process" or "shared".
    isolation: Option<Isolation>,
    /// Calls of this component that run at once.
    max_calls: Option<Count>,
    timeout: Option<Time>,
    memory: Option<Size>,
    max_output: Option<Size>,
    max_write: Option<Size>,
    max_files: Option<Count>,
    max_home: Option<Size>,
    max_handles: Option<Count>,
    max_requests: Option<Count>,
    max_transfer: Option<Size>,
    max_rounds: Option<Count>,
    max_nested_calls: Option<Count>,
    input_timeout: Option<Time>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ProgramKind {
    Server,
    Command,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a time such as \"10m\", or false")]
#[schemars(inline)]
enum Keep {
    AtAll(bool),
    For(#[schemars(with = "Time")] String),
}

impl Keep {
    fn time(&self) -> Result<Option<Time>> {
        match self {
            Self::For(time) => time.parse().map(Some).map_err(anyhow::Error::msg),
            Self::AtAll(false) => Ok(None),
            Self::AtAll(true) => bail!("say how long an idle instance is kept, such as \"10m\""),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct SecretEntry {
    /// The one origin that gets the header.
    origin: Origin,
    header: String,
    /// Text before the value, such as "Bearer ".
    #[serde(default)]
    prefix: String,
    from_env: Option<String>,
    from_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KeyValueGrant {
    /// Whether all callers see the same data.
    pub shared: bool,
    /// How much it may store, for each caller unless shared (default 16MiB).
    pub quota: Size,
}

impl Default for KeyValueGrant {
    fn default() -> Self {
        Self { shared: false, quota: DEFAULT_QUOTA }
    }
}

/// What a guest may ask of the client.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QuestionGrants {
    pub forms: bool,
    pub sampling: bool,
    pub roots: bool,
    pub urls: Vec<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PagePermission {
    Camera,
    Microphone,
    Geolocation,
    Clipboard,
}

impl PagePermission {
    /// Its name in MCP Apps.
    pub fn key(self) -> &'static str {
        match self {
            Self::Camera => "camera",
            Self::Microphone => "microphone",
            Self::Geolocation => "geolocation",
            Self::Clipboard => "clipboardWrite",
        }
    }
}

/// Everything that the operator decided about one component. The default grants nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// The part that its cells are told.
    pub cell: CellSettings,
    pub prefix: Option<String>,
    pub tools: Option<Vec<String>>,
    pub prompts: Option<Vec<String>>,
    pub resources: Option<Vec<String>>,
    pub confirm: Vec<ToolPattern>,
    pub tasks: BTreeMap<ToolPattern, TaskMode>,
    pub description: Option<String>,
    pub folders: Vec<Folder>,
    pub http: Vec<HttpGrant>,
    pub secrets: Vec<SecretHeader>,
    /// The values that stand-ins among the cell's variables are swapped for.
    pub keys: Vec<Key>,
    pub keyvalue: Option<KeyValueGrant>,
    pub questions: QuestionGrants,
    pub calls: Vec<Allow>,
    pub page_permissions: Vec<PagePermission>,
    pub keep: Option<Time>,
    /// Whether even a server gets a fresh instance for each call.
    pub is_never_kept: bool,
    /// What a file that is started as a program is taken for, if the operator says.
    pub kind: Option<Kind>,
    /// Why the component is not served, if its section names something that is not there.
    pub set_aside: Option<String>,
    /// The folders that it waits for then.
    pub(super) missing_folders: Vec<PathBuf>,
    /// The variables whose values are in its `args`, as grants in words.
    pub(super) variables_in_args: Vec<String>,
    /// What its section grants, in words, where the grants themselves have not been looked up.
    pub(super) unresolved_grants: Vec<String>,
}

impl Section {
    pub(super) fn resolve(&self, limits: &Limits, source: &Source) -> Result<Settings> {
        let http: Vec<_> = (self.http.iter().cloned())
            .map(|grant| match grant {
                Either::Short(origin) => HttpGrant { origin, private: false },
                Either::Table(grant) => grant,
            })
            .collect();
        let (mut env, mut folders, mut secrets) = (BTreeMap::new(), Vec::new(), Vec::new());
        let (mut keys, mut absences) = (Vec::new(), Absences::default());
        for entry in &self.fs {
            folders.extend(absences.note(source.within(entry, |folder| folder.resolve(source)))?);
        }
        let mut workdir = None;
        if let Some(path) = self.workdir.as_ref().filter(|_| absences.0.is_empty()) {
            workdir = absences.note(source.within(path, |path| folder::workdir(path, &folders)))?;
        }
        for (name, value) in &self.env {
            if let Some((value, key)) = absences.note(source.within(value, |it| it.resolve(name, &http, source)))? {
                env.insert(name.clone(), value);
                keys.extend(key);
            }
        }
        for entry in &self.secrets {
            secrets.extend(absences.note(source.within(entry, |secret| secret.resolve(&http, source)))?);
        }
        let mut args = Vec::new();
        for argument in &self.args {
            args.extend(absences.note(source.within(argument, |text| folder::expand_variables(text)))?);
        }
        let keep = self.keep.as_ref().map(|keep| source.within(keep, Keep::time)).transpose()?;
        let success = |statuses| source.within(statuses, |statuses: &Vec<_>| command::success(statuses));
        let typed = |(name, entry): (&String, _)| {
            Ok((name.clone(), source.within(entry, |entry: &CommandEntry| entry.resolve(name))?))
        };
        let keyvalue = self.keyvalue.clone().and_then(|grant| match grant {
            Either::Short(granted) => granted.then(KeyValueGrant::default),
            Either::Table(grant) => Some(grant),
        });
        let settings = Settings {
            cell: CellSettings {
                limits: self.limits_within(limits),
                env,
                args,
                folders: folders.iter().filter_map(Folder::preopen).collect(),
                has_store: keyvalue.is_some(),
                command: CommandSettings {
                    workdir,
                    success: self.success.as_ref().map(success).transpose()?,
                    tools: self.commands.iter().map(typed).collect::<Result<_>>()?,
                },
            },
            prefix: self.prefix.as_ref().map(|prefix| source.within(prefix, |text| check_prefix(text))).transpose()?,
            tools: self.tools.clone(),
            prompts: self.prompts.clone(),
            resources: self.resources.clone(),
            confirm: self.confirm.as_ref().map(Confirm::patterns).unwrap_or_default(),
            tasks: self.tasks.clone(),
            description: self.description.clone(),
            folders,
            secrets,
            keys,
            http,
            keyvalue,
            calls: self.calls.clone(),
            page_permissions: self.page_permissions.clone(),
            keep: keep.flatten(),
            is_never_kept: keep == Some(None),
            kind: self.kind(),
            variables_in_args: self.variables_in_args().collect(),
            questions: QuestionGrants {
                forms: self.elicitation.unwrap_or(true),
                sampling: self.sampling,
                roots: self.roots,
                urls: self.open_urls.clone(),
            },
            ..Settings::default()
        };
        let Some(first) = absences.0.first() else { return Ok(settings) };
        Ok(Settings {
            set_aside: Some(first.message.clone()),
            missing_folders: absences.0.iter().filter_map(|flaw| flaw.absent.as_ref()?.folder.clone()).collect(),
            prefix: settings.prefix,
            // A grant of a private path is a mistake that must show now too.
            folders: settings.folders,
            ..self.without_grants(limits)
        })
    }

    fn variables_in_args(&self) -> impl Iterator<Item = String> {
        let references = self.args.iter().flat_map(|argument| argument.get().split("${").skip(1));
        references.filter_map(|rest| Some(format!("env {} in its arguments", rest.split_once('}')?.0)))
    }

    fn kind(&self) -> Option<Kind> {
        self.kind.map(|kind| if let ProgramKind::Server = kind { Kind::Server } else { Kind::Command })
    }

    pub(super) fn has_no_commands(&self) -> bool {
        self.commands.is_empty()
    }

    pub(super) fn without_grants(&self, limits: &Limits) -> Settings {
        let origin = |grant: &Either<Origin, HttpGrant>| match grant {
            Either::Short(origin) | Either::Table(HttpGrant { origin, .. }) => format!("http {origin}"),
        };
        let secret = |entry: &At<SecretEntry>| format!("secret {} for {}", entry.get().header, entry.get().origin);
        let has_store = !matches!(self.keyvalue, None | Some(Either::Short(false)));
        let flags = [(has_store, "keyvalue"), (self.sampling, "sampling"), (self.roots, "roots")];
        let unresolved_grants = (self.fs.iter().map(|folder| folder.get().in_words()))
            .chain(self.http.iter().map(origin))
            .chain(self.secrets.iter().map(secret))
            .chain(self.env.iter().map(|(name, variable)| variable.get().in_words(name)))
            .chain(self.variables_in_args())
            .chain(self.open_urls.iter().map(|origin| format!("open {origin}")))
            .chain(self.calls.iter().map(|tools| format!("calls {tools}")))
            .chain(self.page_permissions.iter().map(|permission| format!("{} for pages", permission.key())))
            .chain(flags.into_iter().filter(|(granted, _)| *granted).map(|(_, name)| name.into()))
            .collect();
        let prefix = self.prefix.as_ref().map(|prefix| prefix.get().clone());
        Settings { unresolved_grants, prefix, kind: self.kind(), ..Settings::within(self.limits_within(limits)) }
    }

    fn limits_within(&self, of_host: &Limits) -> Limits {
        let own = LimitSettings {
            isolation: self.isolation,
            max_calls: self.max_calls,
            timeout: self.timeout,
            memory: self.memory,
            max_output: self.max_output,
            max_write: self.max_write,
            max_files: self.max_files,
            max_home: self.max_home,
            max_handles: self.max_handles,
            max_requests: self.max_requests,
            max_transfer: self.max_transfer,
            max_rounds: self.max_rounds,
            max_nested_calls: self.max_nested_calls,
            input_timeout: self.input_timeout,
            ..LimitSettings::default()
        };
        with_isolation_resolved(of_host.clone().with(&own))
    }
}

/// With a `_` in it, a prefix could fall under another component's.
fn check_prefix(prefix: &str) -> Result<String> {
    let is_legal = prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    ensure!(is_legal, "a prefix may hold ASCII letters, digits and `-`; the `_` after it is added for you");
    Ok(prefix.to_owned())
}

impl SecretEntry {
    fn resolve(&self, grants: &[HttpGrant], source: &Source) -> Result<SecretHeader> {
        let header = |secret| SecretHeader::new(grants, self.origin.clone(), &self.header, &self.prefix, secret);
        // A mistake in the entry must show even where the value is not set.
        header(Secret::new("stand-in"))?;
        header(read_secret(self.from_env.as_deref(), self.from_file.as_deref(), source)?)
    }
}

impl Settings {
    /// Grants nothing but what needs no grant, which is to ask the user to fill in a form.
    pub(crate) fn within(limits: Limits) -> Self {
        let questions = QuestionGrants { forms: true, ..QuestionGrants::default() };
        Self { cell: CellSettings { limits, ..CellSettings::default() }, questions, ..Self::default() }
    }

    pub fn limits(&self) -> &Limits {
        &self.cell.limits
    }

    /// What is granted, in words. Values and secrets are not among them.
    pub fn grants(&self) -> Vec<String> {
        if !self.unresolved_grants.is_empty() {
            return self.unresolved_grants.clone();
        }
        let only_to =
            |name: &String| self.keys.iter().find(|key| key.variable == *name).map_or(&[][..], |key| &key.origins);
        let access = |folder: &Folder| if folder.write { "write" } else { "read" };
        let flags = [
            (self.keyvalue.is_some(), "keyvalue"),
            (self.questions.sampling, "sampling"),
            (self.questions.roots, "roots"),
        ];
        (self.folders.iter().map(|folder| format!("{} {}", access(folder), folder.host.display())))
            .chain(self.http.iter().map(|grant| format!("http {}", grant.origin)))
            .chain(self.secrets.iter().map(|secret| format!("secret {} for {}", secret.name, secret.origin)))
            .chain(self.cell.env.keys().map(|name| variable::in_words(name, only_to(name))))
            .chain(self.variables_in_args.iter().cloned())
            .chain(self.questions.urls.iter().map(|origin| format!("open {origin}")))
            .chain(self.calls.iter().map(|tools| format!("calls {tools}")))
            .chain(self.page_permissions.iter().map(|permission| format!("{} for pages", permission.key())))
            .chain(flags.into_iter().filter(|(granted, _)| *granted).map(|(_, name)| name.into()))
            .collect()
    }
}
