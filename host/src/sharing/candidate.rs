//! A component that has been fetched and checked, and is not yet installed.

use super::provenance;
use super::{Source, signature};
use crate::terminal;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use toolcell_core::{ComponentName, Digest};
use toolcell_server::config::{Config, RewriteLock, Signer, replace_file};
use toolcell_server::review::{Build, Lock, Pin, Reviewer, scan, shown};

pub(crate) struct Candidate {
    name: ComponentName,
    source: Source,
    bytes: Vec<u8>,
    pub(crate) digest: Digest,
    /// There is one if the config requires that.
    pub(crate) signer: Option<Signer>,
}

impl Candidate {
    /// The signature is verified before anything else reads the file.
    pub(crate) async fn fetch(
        name: ComponentName,
        source: Source,
        bundle: Option<&Path>,
        config: &Config,
    ) -> Result<Self> {
        let trusted = config.signatures.signers_of(&name);
        ensure!(
            bundle.is_none() || !trusted.is_empty(),
            "--bundle cannot be checked, as no signer is for `{name}`; add [[signatures.signers]] to the config"
        );
        let fetched = source.fetch(config).await.with_context(|| format!("cannot get {source}"))?;
        let mut signer = None;
        if !trusted.is_empty() {
            let evidence = source.signatures(&fetched, bundle, config).await;
            let verified = evidence.and_then(|evidence| signature::verify(&evidence, &trusted, &config.signatures));
            signer = Some(
                verified.with_context(|| format!("{source} is not installed, as [signatures] requires a signer"))?,
            );
        }
        Ok(Self { name, source, digest: Digest::of(&fetched.bytes), bytes: fetched.bytes, signer })
    }

    /// The file in `folder` that has the name now, or a new one.
    pub(crate) fn destination(&self, folder: &Path, may_replace: bool) -> Result<PathBuf> {
        let name = &self.name;
        let found = scan(&[folder.to_owned()])?;
        ensure!(
            !found.contested.contains_key(name),
            "several files in {} are `{name}`; remove them first",
            shown(folder)
        );
        let Some(path) = found.files.get(name) else { return Ok(folder.join(format!("{name}.wasm"))) };
        let is_same = std::fs::File::open(path).and_then(Digest::read).is_ok_and(|installed| installed == self.digest);
        let remedy = "pass --force to replace it (its grants and stored data go to the new one), or --name";
        ensure!(may_replace || is_same, "{} is another file; {remedy}", shown(path));
        Ok(path.clone())
    }

    pub(crate) async fn compile(&self, reviewer: &Reviewer, destination: &Path, config: &Config) -> Result<Build> {
        let _progress = terminal::progress(format!("Compiling {}", self.name), None);
        let build = reviewer.build_bytes(destination, &self.bytes, config.settings(&self.name)).await;
        build.with_context(|| format!("{} is not installed", self.source))
    }

    pub(crate) fn pin(&self, build: &Build) -> Pin {
        build.pin(Some(self.source.to_string()), self.signer.clone())
    }

    /// Writes the file, and its pin into a lock file. No other command gets between the two.
    pub(crate) fn install(&self, folder: &Path, may_replace: bool, pin: Option<(&Path, Pin)>) -> Result<()> {
        let cannot_write = || format!("cannot write to {}; choose another folder with --dir", shown(folder));
        std::fs::create_dir_all(folder).with_context(cannot_write)?;
        let _alone = RewriteLock::acquire(&folder.join(self.name.as_str())).with_context(cannot_write)?;
        let path = self.destination(folder, may_replace)?;
        replace_file(&path, &self.bytes).with_context(cannot_write)?;
        terminal::say(format_args!("Installed {} with the digest {}", shown(&path), self.digest));
        if let Some((lock_file, pin)) = pin {
            Lock::edit(lock_file, |lock| {
                lock.components.insert(self.name.to_string(), pin);
                Ok(())
            })?;
            terminal::say(format_args!("Pinned it in {}", shown(lock_file)));
        } else {
            provenance::note_source(&self.name, &self.digest, &self.source.to_string());
        }
        Ok(())
    }
}
