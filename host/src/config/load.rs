//! The whole config: read from its file, and joined with flags and variables.

use super::exposure::{self, Assets};
use super::file::{At, Source};
use super::store::StoreSection;
use super::{
    Auth, ComponentName, Http, HttpSettings, LimitSettings, Limits, Settings, Store, auth, component, machine,
};
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

/// The version of the format that this release writes and reads.
const VERSION: u32 = 1;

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
}

pub struct Config {
    pub inputs: Inputs,
    pub limits: Limits,
    /// `None` on stdio.
    pub listener: Option<(Http, Auth)>,
    pub instructions: Option<String>,
    pub store: Store,
    pub audit: Option<Audit>,
    pub components: BTreeMap<ComponentName, Arc<Settings>>,
    unlisted: Arc<Settings>,
    secret_files: Vec<PathBuf>,
    /// The sections that only a restart applies.
    fixed: toml::Table,
}

impl Config {
    pub fn load(inputs: Inputs) -> Result<Self> {
        Self::read(inputs, None)
    }

    /// The file as it is now, with the `[limits]` of the running server, and whether any of the
    /// sections that need a restart differ.
    pub fn reload(&self) -> Result<(Self, bool)> {
        let mut fresh = Self::read(self.inputs.clone(), Some(self))?;
        let needs_restart = fresh.fixed != self.fixed;
        fresh.fixed = self.fixed.clone();
        Ok((fresh, needs_restart))
    }

    pub fn settings(&self, name: &ComponentName) -> &Arc<Settings> {
        self.components.get(name).unwrap_or(&self.unlisted)
    }

    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(Document).to_value()
    }

    fn read(inputs: Inputs, running: Option<&Self>) -> Result<Self> {
        let source = inputs.file.as_deref().map(Source::read).transpose()?.unwrap_or_default();
        let mut fixed: toml::Table = source.parse()?;
        if let Some(version) =
            fixed.get("version").and_then(toml::Value::as_integer).filter(|v| *v != i64::from(VERSION))
        {
            anyhow::bail!(
                "{source} has version {version}, and this toolcell reads version {VERSION}; upgrade toolcell"
            );
        }
        fixed.remove("components");
        fixed.remove("instructions");
        let document: Document = source.parse()?;

        let fresh = Limits::default().with(&document.limits).with(&inputs.limits);
        fresh.check()?;
        let limits = running.map_or(fresh, |running| running.limits.clone());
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
            None => Store::Sqlite(machine::default_store()),
        };
        let audit = document.audit.map(|audit| Audit { path: source.resolve(&audit.path), ..audit });

        let mut components = BTreeMap::new();
        for (key, section) in &document.components {
            let name = ComponentName::from_key(key);
            let settings = match inputs.limits_only {
                true => section.get().without_grants(&limits),
                false => section.get().resolve(&limits, &source, &mut secret_files)?,
            };
            if components.insert(name.clone(), Arc::new(settings)).is_some() {
                return Err(source.error(section, format!("two sections come to the name `{name}`; merge them")));
            }
        }
        let unlisted = Arc::new(component::Section::default().resolve(&limits, &source, &mut secret_files)?);
        let instructions = document.instructions;
        let mut config =
            Self { inputs, limits, listener, instructions, store, audit, components, unlisted, secret_files, fixed };
        // These stay in use until a restart, so it is these that no new grant may cover.
        if let Some(running) = running {
            (config.store, config.audit) = (running.store.clone(), running.audit.clone());
            config.secret_files.extend(running.secret_files.iter().cloned());
            config.secret_files.sort();
            config.secret_files.dedup();
        }
        let assets = Assets {
            secret_files: &config.secret_files,
            audit_file: config.audit.as_ref().map(|audit| audit.path.as_path()),
            store: &config.store,
            tools: &config.inputs.tools,
            config_file: config.inputs.file.as_deref(),
        };
        exposure::check(&config.components, &assets)?;
        Ok(config)
    }
}
