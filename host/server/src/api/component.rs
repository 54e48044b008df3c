//! One component and its grants, as values.

use crate::config::{Folder, HttpGrant, KeyValueGrant, SecretHeader, Settings};
use crate::services::ScratchFolder;
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::time::Duration;
use toolcell_core::{Allow, ComponentName, Isolation, Limits, Origin, Secret, Time};

/// A `.wasm` file to serve. It has no folder, network or variable until it is granted one.
pub struct Component {
    pub(super) name: ComponentName,
    wasm: Wasm,
    settings: Settings,
    limits: Option<Limits>,
    secrets: Vec<(Origin, String, String, Secret)>,
}

enum Wasm {
    File(PathBuf),
    Bytes(Vec<u8>),
}

impl Component {
    /// Its name is that of the file. It is loaded again whenever the file changes.
    pub fn from_file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self::new(ComponentName::of_file(&path), Wasm::File(path))
    }

    /// `name` goes before the names of its tools.
    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self::new(ComponentName::from_key(name), Wasm::Bytes(bytes.into()))
    }

    /// Grants a folder.
    pub fn folder(mut self, folder: Folder) -> Self {
        self.settings.cell.folders.extend(folder.preopen());
        self.settings.folders.push(folder);
        self
    }

    /// Grants HTTP requests to an origin. A name must resolve to a public address.
    pub fn http(mut self, origin: Origin) -> Self {
        self.settings.http.push(HttpGrant { origin, private: false });
        self
    }

    /// Has the server add the header `header: PREFIXSECRET` to requests to a granted origin. The guest never sees it.
    pub fn secret_header(mut self, origin: Origin, header: &str, prefix: &str, secret: &str) -> Self {
        self.secrets.push((origin, header.into(), prefix.into(), Secret::new(secret)));
        self
    }

    /// Sets a variable, which the guest can read.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.settings.cell.env.insert(name.into(), Secret::new(value));
        self
    }

    /// Grants the key-value store, with data apart for each caller.
    pub fn keyvalue(mut self) -> Self {
        self.settings.keyvalue = Some(KeyValueGrant::default());
        self.settings.cell.has_store = true;
        self
    }

    /// Grants calls of the server's other tools.
    pub fn calls(mut self, tools: Allow) -> Self {
        self.settings.calls.push(tools);
        self
    }

    /// Keeps one instance for each caller, until it has been idle for this long.
    pub fn keep(mut self, idle: Duration) -> Self {
        self.settings.keep = Some(Time(idle));
        self
    }

    /// Gives its calls other limits than the server's. Those that all calls share stay the server's, and so does the
    /// isolation unless these name a mode.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits: Some(limits), ..self }
    }

    fn new(name: ComponentName, wasm: Wasm) -> Self {
        Self { name, wasm, settings: Settings::within(Limits::default()), limits: None, secrets: Vec::new() }
    }

    /// Bytes are written into `folder`, which is made for the first of them.
    pub(super) fn resolve(self, of_server: &Limits, folder: &mut Option<ScratchFolder>) -> Result<(PathBuf, Settings)> {
        let Self { name, wasm, mut settings, limits, secrets } = self;
        let mut limits = limits.unwrap_or_else(|| of_server.clone());
        if limits.isolation == Isolation::Auto {
            limits.isolation = of_server.isolation;
        }
        check_limits(&limits)?;
        settings.cell.limits = limits;
        settings.keep.map(|idle| idle.to_string().parse::<Time>()).transpose().map_err(anyhow::Error::msg)?;
        for (origin, header, prefix, secret) in secrets {
            settings.secrets.push(SecretHeader::new(&settings.http, origin, &header, &prefix, secret)?);
        }
        let path = match (wasm, folder) {
            (Wasm::File(path), _) => path,
            (Wasm::Bytes(bytes), folder) => {
                let made =
                    folder.take().map_or_else(ScratchFolder::create, Ok).context("cannot make a temporary folder")?;
                let path = folder.insert(made).path.join(format!("{name}.wasm"));
                std::fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
                path
            }
        };
        Ok((path, settings))
    }
}

/// A value that a program makes must be one that a config could hold, as the children read it in that form.
pub(super) fn check_limits(limits: &Limits) -> Result<()> {
    serde_json::from_value::<Limits>(serde_json::to_value(limits)?).context("a limit is out of range")?;
    limits.check()
}
