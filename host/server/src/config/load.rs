//! The whole config: read from its file, and joined with flags and variables.

use super::file::{At, Source, lock_path};
use super::flaw::Flaw;
use super::isolation::with_isolation_resolved;
use super::store::StoreSection;
use super::{
    Auth, Http, HttpSettings, Outbound, PrivatePaths, Settings, Signatures, Store, Traced, auth, component,
    directories, outbound, secret, signatures,
};
use anyhow::{Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use toolcell_core::{ComponentName, LimitSettings, Limits};

/// The version of the format that this release writes and reads.
const VERSION: u32 = 1;
/// A running server applies the edits of these, and of no others.
const LIVE_SECTIONS: [&str; 5] = ["version", "instructions", "components", "auth", "outbound"];

/// The configuration of toolcell.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "toolcell.toml")]
struct Document {
    /// The version of this format; 1 if absent.
    version: Option<u32>,
    /// How to use this server, for the model to read.
    instructions: Option<String>,
    limits: LimitSettings,
    /// Settings and grants, by the name of the component's file without `.wasm`.
    components: BTreeMap<String, At<component::Section>>,
    http: HttpSettings,
    auth: auth::Section,
    outbound: outbound::Section,
    signatures: signatures::Section,
    keyvalue: Option<At<StoreSection>>,
    audit: Option<Audit>,
    /// Whether calls are recorded in the user's data folder where there is no `[audit]` (default true).
    record: Option<bool>,
}

/// A JSON Lines file with one record for each call.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Audit {
    /// Records are appended to this file.
    pub path: PathBuf,
    /// Also record each call's arguments.
    #[serde(default)]
    pub arguments: bool,
}

/// What a config is made from.
#[derive(Clone, Default)]
pub struct Inputs {
    pub file: Option<PathBuf>,
    /// Whether no call will run, so that folders and secrets need not be there.
    pub limits_only: bool,
    /// From flags and variables, which beat the file's `[limits]`.
    pub limits: LimitSettings,
    /// Likewise for `[http]`.
    pub http: HttpSettings,
    /// The files and folders being served.
    pub tools: Vec<PathBuf>,
    /// Whether the server listens on HTTP. If not, `[auth]` and `[http]` need not find their secrets.
    pub listens: bool,
    /// Whether the list of tools is replaced by a search.
    pub searches: bool,
}

pub struct Config {
    pub inputs: Inputs,
    pub limits: Limits,
    /// `None` on stdio.
    pub listener: Option<(Http, Auth)>,
    pub instructions: Option<String>,
    pub outbound: Outbound,
    pub signatures: Signatures,
    pub store: Store,
    pub audit: Option<Audit>,
    /// Whether calls go into the user's own record, where there is no audit file.
    pub keeps_record: bool,
    pub components: BTreeMap<ComponentName, Arc<Settings>>,
    pub(super) unlisted: Arc<Settings>,
    /// The files that this config has read values from.
    pub(super) value_files: Vec<PathBuf>,
    /// Every file that has held a secret since the start. Its value may still be good.
    pub(super) secret_files: BTreeSet<PathBuf>,
    pub(crate) private_paths: Arc<PrivatePaths>,
    /// The sections that only a restart applies.
    pub(super) fixed: toml::Table,
    /// The last text that was applied in full.
    pub(super) last_good: Source,
    /// The last text that could be read at all. What it takes away stays away.
    pub(super) last_readable: Source,
    /// Why the files, as they are now, are not applied in full. It can quote a secret, so only the log shows it.
    pub(crate) refusal: Option<String>,
    /// Whether a key has changed that only a restart applies.
    pub(super) awaits_restart: bool,
    /// When the reading began. A file that has changed since may have been read as it was before.
    pub(crate) read_at: SystemTime,
}

impl Config {
    pub fn load(inputs: Inputs) -> Result<Self> {
        let source = inputs.file.as_deref().map(Source::read).transpose()?.unwrap_or_default();
        let (mut config, flaws) = Self::read(inputs, &source, None)?;
        if let Some(flaw) = flaws.into_iter().next() {
            return Err(flaw.into());
        }
        config.finish()?;
        Ok(config)
    }

    /// Fails if a server could not start with `text` as its config, even where all that it names is there.
    pub fn check_text(inputs: Inputs, text: &str) -> Result<()> {
        let source = Source::new(inputs.file.as_deref().unwrap_or(Path::new("")), text);
        let (mut config, flaws) = Self::read(inputs, &source, None)?;
        flaws.into_iter().find(|flaw| flaw.absent.is_none()).map_or_else(|| config.finish(), |flaw| Err(flaw.into()))
    }

    /// The config of a server that a program has described in values. It serves HTTP only as that program mounts it.
    pub(crate) fn from_values(
        limits: Limits,
        components: BTreeMap<ComponentName, (PathBuf, Settings)>,
        store: Option<PathBuf>,
    ) -> Result<Self> {
        let tools = components.values().map(|(file, _)| file.clone()).collect();
        let (mut config, _) = Self::read(Inputs { tools, ..Inputs::default() }, &Source::default(), None)?;
        config.unlisted = Arc::new(Settings::within(limits.clone()));
        config.limits = limits;
        // A program that embeds the server has not asked for files in its user's folders.
        config.keeps_record = false;
        config.components = components.into_iter().map(|(name, (_, settings))| (name, Arc::new(settings))).collect();
        config.store = Store::Sqlite(store.or_else(directories::default_store));
        config.finish()?;
        Ok(config)
    }

    /// `[outbound]` alone, for a command that needs none of the other sections' folders and secrets.
    pub fn read_outbound(file: Option<&Path>) -> Result<Outbound> {
        let source = file.map(Source::read).transpose()?.unwrap_or_default();
        source.parse::<Document>()?.outbound.resolve(&source)
    }

    pub fn settings(&self, name: &ComponentName) -> &Arc<Settings> {
        self.components.get(name).unwrap_or(&self.unlisted)
    }

    /// Whether a tool of this listed name could be one of a component with `keep`.
    pub(crate) fn may_keep_for(&self, tool: &str) -> bool {
        let mut kept = self.components.iter().filter(|(_, settings)| settings.keep.is_some());
        kept.any(|(name, settings)| tool.starts_with(settings.prefix.as_deref().unwrap_or(name.as_str())))
    }

    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(Document).to_value()
    }

    /// Reads all that can be read, and gives the flaws of the entries that it has left out.
    ///
    /// It fails if `source` is no TOML of this version.
    pub(super) fn read(inputs: Inputs, source: &Source, running: Option<&Self>) -> Result<(Self, Vec<Flaw>)> {
        let table: toml::Table = source.parse()?;
        if let Some(version) = table.get("version").and_then(toml::Value::as_integer) {
            ensure!(
                version == i64::from(VERSION),
                "{source} has version {version}, and this toolcell reads version {VERSION}; upgrade toolcell"
            );
        }
        let mut flaws = Vec::new();
        let resolve = |document| Self::resolve(document, &table, inputs.clone(), source, running);
        let config = source.resolve_what_fits(&mut flaws, resolve);
        Ok((config?, flaws))
    }

    /// `table` is the whole text, with the entries that `document` has lost for their flaws.
    fn resolve(
        document: Document,
        table: &toml::Table,
        inputs: Inputs,
        source: &Source,
        running: Option<&Self>,
    ) -> Result<Self> {
        let read_at = SystemTime::now();
        let limits = match running {
            Some(running) => running.limits.clone(),
            None => with_isolation_resolved(Limits::default().with(&document.limits).with(&inputs.limits)),
        };
        limits.check()?;
        let was_guarded = running.and_then(|it| it.listener.as_ref()).is_some_and(|(_, auth)| auth.is_on());
        let listener = match inputs.listens {
            true => Some((
                Http::resolve(document.http, &inputs.http, &limits, source)?,
                document.auth.resolve(source, was_guarded || auth::is_asked_for(table))?,
            )),
            false => None,
        };
        let store = match document.keyvalue.as_ref().filter(|_| !inputs.limits_only) {
            Some(section) => source.within(section, |section| section.resolve(source))?,
            None => Store::Sqlite(directories::default_store()),
        };
        let outbound = if inputs.limits_only { Outbound::default() } else { document.outbound.resolve(source)? };
        let mut components = BTreeMap::new();
        for (key, section) in &document.components {
            let name = ComponentName::from_key(key);
            let mut settings = match inputs.limits_only {
                true => section.get().without_grants(&limits),
                false => section.get().resolve(&limits, source)?,
            };
            // With every typed tool lost to a flaw, the command would take any arguments.
            let commands = table.get("components").and_then(|it| it.get(key)?.get("commands"));
            if section.get().has_no_commands()
                && commands.is_some_and(|it| it.as_table().is_none_or(|it| !it.is_empty()))
            {
                settings.tools = Some(Vec::new());
            }
            // Anonymous callers never share a server, unless they are all local.
            let may_be_shared = settings.keep.is_some() && settings.kind != Some(toolcell_cell::Kind::Server);
            if may_be_shared && listener.as_ref().is_some_and(|(_, auth)| !auth.is_on()) {
                let why = "anonymous callers over HTTP cannot be told apart, so they would share one instance";
                let error = anyhow!("{why}; add [[auth.tokens]] or [auth.oauth], or remove `keep`");
                return Err(source.error(section, error));
            }
            if components.insert(name.clone(), Arc::new(settings)).is_some() {
                return Err(source.error(section, anyhow!("two sections come to the name `{name}`; merge them")));
            }
        }
        let secret_files = secret::secret_files(table, source);
        let ca_file = table.get("outbound").and_then(|section| section.get("ca-file")?.as_str());
        let mut fixed = table.clone();
        fixed.retain(|section, _| !LIVE_SECTIONS.contains(&section));
        Ok(Self {
            value_files: secret_files.iter().cloned().chain(ca_file.map(|it| source.resolve(it.as_ref()))).collect(),
            secret_files: secret_files.into_iter().collect(),
            signatures: running.map_or_else(|| document.signatures.resolve(source), |it| Ok(it.signatures.clone()))?,
            audit: document.audit.map(|audit| Audit { path: source.resolve(&audit.path), ..audit }),
            keeps_record: document.record.unwrap_or(true),
            unlisted: Arc::new(Settings::within(limits.clone())),
            instructions: document.instructions,
            inputs,
            limits,
            listener,
            outbound,
            store,
            components,
            fixed,
            private_paths: Arc::default(),
            last_good: source.clone(),
            last_readable: source.clone(),
            refusal: None,
            awaits_restart: false,
            read_at,
        })
    }

    /// The files that the host trusts or writes because of this config.
    fn own_files(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = self.inputs.file.iter().flat_map(|file| [file.clone(), lock_path(file)]).collect();
        files.extend(self.secret_files.iter().chain(&self.signatures.files).chain(&self.outbound.ca_file).cloned());
        files.extend(self.audit.as_ref().map(|audit| audit.path.clone()));
        if let Store::Sqlite(Some(store)) = &self.store {
            let beside = |ending| PathBuf::from(std::ffi::OsString::from_iter([store.as_os_str(), ending]));
            files.extend(["", "-wal", "-shm", "-journal"].map(|ending| beside(ending.as_ref())));
        }
        files
    }

    /// Works out what follows from the rest. It refuses a grant in which everything would be hidden.
    pub(super) fn finish(&mut self) -> Result<()> {
        let granted = (self.components.values())
            .flat_map(|it| it.folders.iter().map(|folder| &folder.host).chain(&it.missing_folders).cloned());
        self.private_paths = Arc::new(PrivatePaths::new(&self.inputs.tools, self.own_files(), granted.collect()));
        for (name, folder) in self.components.iter().flat_map(|(name, it)| it.folders.iter().map(move |it| (name, it)))
        {
            if let Some(private) = self.private_paths.holding(&Traced::of(&folder.host).real) {
                let (folder, private) = (folder.host.display(), private.display());
                anyhow::bail!("`{name}` is granted {folder}, but {private} is toolcell's own; grant another path");
            }
        }
        Ok(())
    }
}
