//! The whole config: read from its file, and joined with flags and variables.

use super::file::{At, Source};
use super::isolation::with_isolation_resolved;
use super::store::StoreSection;
use super::{
    Auth, Http, HttpSettings, Outbound, PrivatePaths, Settings, Signatures, Store, Traced, auth, component,
    directories, outbound, signatures,
};
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toolcell_core::{ComponentName, Isolation, LimitSettings, Limits};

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
    pub components: BTreeMap<ComponentName, Arc<Settings>>,
    /// Whether any of them has `keep`.
    pub(crate) keeps_instances: bool,
    unlisted: Arc<Settings>,
    /// The files that this config has read values from.
    pub value_files: Vec<PathBuf>,
    /// Every file that has held a secret since the start. Its value may still be good.
    pub(super) secret_files: BTreeSet<PathBuf>,
    pub(crate) private_paths: Arc<PrivatePaths>,
    /// The sections that only a restart applies.
    fixed: toml::Table,
}

impl Config {
    pub fn load(inputs: Inputs) -> Result<Self> {
        let mut config = Self::read(inputs, None)?;
        config.finish()?;
        Ok(config)
    }

    /// The config of a server that a program has described in values. It serves HTTP only as that program mounts it.
    pub(crate) fn from_values(
        limits: Limits,
        components: BTreeMap<ComponentName, (PathBuf, Settings)>,
        store: Option<PathBuf>,
    ) -> Result<Self> {
        let tools = components.values().map(|(file, _)| file.clone()).collect();
        let mut config = Self::read(Inputs { tools, ..Inputs::default() }, Some(&limits))?;
        config.components = components.into_iter().map(|(name, (_, settings))| (name, Arc::new(settings))).collect();
        config.store = Store::Sqlite(store.or_else(directories::default_store));
        config.finish()?;
        Ok(config)
    }

    /// The files as they are now, as far as a running server can apply them, and the changed keys that it cannot.
    pub fn reload(&self) -> Result<(Self, Vec<String>)> {
        let mut fresh = Self::read(self.inputs.clone(), Some(&self.limits))?;
        let mut unapplied = changed_keys(&self.fixed, &fresh.fixed);
        match (&self.store, &fresh.store) {
            (Store::Redis(_), Store::Redis(_)) => drop(unapplied.remove("keyvalue.url")),
            _ => fresh.store = self.store.clone(),
        }
        if let (Some((running, _)), Some((http, _))) = (&self.listener, &mut fresh.listener) {
            unapplied.extend((http.signing_key != running.signing_key).then(|| "http.signing-key".to_owned()));
            *http = running.clone();
        }
        fresh.fixed = self.fixed.clone();
        fresh.audit = self.audit.clone();
        fresh.signatures = self.signatures.clone();
        fresh.secret_files.extend(self.secret_files.iter().cloned());
        fresh.finish()?;

        // A file that is read while it is half written lacks sections, and that must not take a wall away.
        for (name, _) in self.components.iter().filter(|(_, it)| it.limits().isolation == Isolation::Process) {
            if fresh.settings(name).limits().isolation == Isolation::Shared
                && self.limits.isolation == Isolation::Shared
            {
                let mut settings = Settings::clone(fresh.settings(name));
                settings.cell.limits.isolation = Isolation::Process;
                fresh.components.insert(name.clone(), Arc::new(settings));
                unapplied.insert(format!("components.{name}.isolation"));
            }
        }

        // What runs with a component's settings goes on for as long as they are the same value.
        fresh.unlisted = self.unlisted.clone();
        for (name, settings) in &mut fresh.components {
            if settings == self.settings(name) {
                *settings = self.settings(name).clone();
            }
        }
        Ok((fresh, unapplied.into_iter().collect()))
    }

    /// `[outbound]` alone, for a command that needs none of the other sections' folders and secrets.
    pub fn read_outbound(file: Option<&Path>) -> Result<Outbound> {
        let source = file.map(Source::read).transpose()?.unwrap_or_default();
        source.parse::<Document>()?.outbound.resolve(&source, &mut Vec::new())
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

    fn read(inputs: Inputs, limits_in_force: Option<&Limits>) -> Result<Self> {
        let source = inputs.file.as_deref().map(Source::read).transpose()?.unwrap_or_default();
        let mut fixed: toml::Table = source.parse()?;
        if let Some(version) =
            fixed.get("version").and_then(toml::Value::as_integer).filter(|v| *v != i64::from(VERSION))
        {
            anyhow::bail!(
                "{source} has version {version}, and this toolcell reads version {VERSION}; upgrade toolcell"
            );
        }
        fixed.retain(|section, _| !LIVE_SECTIONS.contains(&section));
        let document: Document = source.parse()?;

        let fresh = Limits::default().with(&document.limits).with(&inputs.limits);
        fresh.check()?;
        let limits = with_isolation_resolved(limits_in_force.cloned().unwrap_or(fresh));
        let mut secret_files = Vec::new();
        let listener = match inputs.listens {
            true => Some((
                Http::resolve(document.http, &inputs.http, &limits, &source, &mut secret_files)?,
                document.auth.resolve(&source, &mut secret_files)?,
            )),
            false => None,
        };
        let store = match document.keyvalue.as_ref().filter(|_| !inputs.limits_only) {
            Some(section) => source.within(section, |section| section.resolve(&source, &mut secret_files))?,
            None => Store::Sqlite(directories::default_store()),
        };
        let outbound = match inputs.limits_only {
            true => Outbound::default(),
            false => document.outbound.resolve(&source, &mut secret_files)?,
        };
        let audit = document.audit.map(|audit| Audit { path: source.resolve(&audit.path), ..audit });

        let mut components = BTreeMap::new();
        for (key, section) in &document.components {
            let name = ComponentName::from_key(key);
            let settings = match inputs.limits_only {
                true => section.get().without_grants(&limits),
                false => section.get().resolve(&limits, &source, &mut secret_files)?,
            };
            if settings.keep.is_some() && listener.as_ref().is_some_and(|(_, auth)| !auth.is_on()) {
                let why = "anonymous callers over HTTP cannot be told apart, so they would share one instance";
                return Err(
                    source.error(section, format!("{why}; add [[auth.tokens]] or [auth.oauth], or remove `keep`"))
                );
            }
            if components.insert(name.clone(), Arc::new(settings)).is_some() {
                return Err(source.error(section, format!("two sections come to the name `{name}`; merge them")));
            }
        }
        let unlisted = Arc::new(component::Section::default().resolve(&limits, &source, &mut secret_files)?);
        Ok(Self {
            value_files: secret_files.iter().chain(&outbound.ca_file).cloned().collect(),
            secret_files: secret_files.into_iter().collect(),
            signatures: document.signatures.resolve(&source)?,
            instructions: document.instructions,
            inputs,
            limits,
            listener,
            outbound,
            store,
            audit,
            components,
            unlisted,
            fixed,
            private_paths: Arc::default(),
            keeps_instances: false,
        })
    }

    /// Works out what follows from the rest. It refuses a grant in which everything would be hidden.
    fn finish(&mut self) -> Result<()> {
        self.keeps_instances = self.components.values().any(|settings| settings.keep.is_some());
        self.private_paths = Arc::new(PrivatePaths::of(self));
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

/// Each `section.key` whose value differs.
fn changed_keys(before: &toml::Table, now: &toml::Table) -> BTreeSet<String> {
    let only_in = |one: &toml::Table, other: &toml::Table| -> Vec<String> {
        let sections = one.iter().filter_map(|(section, keys)| Some((section, keys.as_table()?)));
        sections
            .flat_map(|(section, keys)| keys.iter().map(move |(key, value)| (section, key, value)))
            .filter(|(section, key, value)| other.get(*section).and_then(|keys| keys.get(*key)) != Some(*value))
            .map(|(section, key, _)| format!("{section}.{key}"))
            .collect()
    };
    only_in(before, now).into_iter().chain(only_in(now, before)).collect()
}
