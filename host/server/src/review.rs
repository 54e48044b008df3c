//! Looks at components without serving them: what a file offers, and what a lock file pins.

pub use crate::catalog::lock::{Lock, Pin};
pub use crate::catalog::{Found, scan, scan_existing, shown};
pub use crate::own_files::Package;
pub use crate::schema::{refusable, rewrite_for_clients};
pub use crate::services::is_guarded_path;
pub use toolcell_cell::child::confinement::lacking as confinement_lacking;
pub use toolcell_cell::kinds::command::GENERIC_TOOL;
pub use toolcell_cell::{Description, Kind};

use crate::api::this_program;
use crate::catalog::{self, Builder, Component, FirstTier, server_lists};
use crate::config::{Config, Settings, Signer};
use crate::executor::Executors;
use crate::servers::{ServerLister, ServerStarter};
use crate::services::SharedServices;
use anyhow::Result;
use futures_util::future::BoxFuture;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toolcell_core::{ComponentName, Digest, Limits, Supervisor, Totals};

/// Compiles files as a server would, into the same cache. A guest describes itself with no grant.
///
/// Its futures are boxed, so that the crate which awaits them does not compile them again.
pub struct Reviewer(Arc<Builder>);

/// One version of one file.
pub struct Build {
    pub path: PathBuf,
    pub digest: Digest,
    /// A server's lists are empty until [`Reviewer::list_server`] has asked it.
    pub description: Description,
    /// The package that the file says it was made of.
    pub package: Option<Package>,
    /// What its maker saw in it that no cell can do.
    pub maker_notes: Vec<String>,
    compiled: Arc<catalog::Build>,
}

impl Build {
    fn new(compiled: catalog::Build, settings: &Settings) -> Self {
        let manifest = compiled.own_files.as_ref().map(|files| &files.manifest);
        Self {
            path: compiled.path.clone(),
            digest: compiled.digest.clone(),
            description: compiled.description_with(settings.kind),
            package: manifest.and_then(|manifest| manifest.package.clone()),
            maker_notes: manifest.map(|manifest| manifest.notes.clone()).unwrap_or_default(),
            compiled: Arc::new(compiled),
        }
    }

    /// Whether it was made with the SDK for Python or TypeScript.
    pub fn is_of_sdk(&self) -> bool {
        self.description.listing.about.keep.is_some()
    }

    /// What a lock file records of it.
    pub fn pin(&self, source: Option<String>, signer: Option<Signer>) -> Pin {
        let Description { imports, listing, .. } = self.description.clone();
        Pin { digest: self.digest.clone(), source, package: self.package.clone(), signer, imports, listing }
    }
}

impl Reviewer {
    /// The program must have called [`crate::run_child_if_asked`].
    pub fn new(limits: &Limits) -> Result<Self> {
        Builder::new(this_program()?, limits, &Supervisor::default()).map(Arc::new).map(Self)
    }

    /// Of the component's `settings` only the limits and the kind are used.
    pub fn build<'a>(&'a self, file: &'a Path, settings: &'a Settings) -> BoxFuture<'a, Result<Build>> {
        Box::pin(
            async move { Ok(Build::new(self.0.build(file, settings.limits(), FirstTier::Optimised).await?, settings)) },
        )
    }

    /// Does the same for a file that is yet to be written to `destination`.
    pub fn build_bytes<'a>(
        &'a self,
        destination: &'a Path,
        bytes: &[u8],
        settings: &'a Settings,
    ) -> BoxFuture<'a, Result<Build>> {
        let bytes = bytes.to_vec().into();
        Box::pin(
            async move { Ok(Build::new(self.0.build_bytes(destination, bytes, settings.limits()).await?, settings)) },
        )
    }

    /// Runs a server with all that `config` grants to `name`, and puts its lists into the description.
    pub fn list_server<'a>(
        &'a self,
        build: &'a mut Build,
        name: &'a ComponentName,
        config: Config,
    ) -> BoxFuture<'a, Result<(), Unlisted>> {
        Box::pin(async move {
            let settings = config.settings(name).clone();
            settings.set_aside.clone().map_or(Ok(()), Err)?;
            let component =
                Component::new(&Totals::new(&config.limits), name.clone(), settings, build.compiled.clone(), None);
            let executors = Arc::new(Executors::new(self.0.clone(), &config.limits));
            let services = SharedServices::new(tokio::sync::watch::channel(Arc::new(config)).1);
            let lister = ServerLister::new(executors, ServerStarter { services, slow_lane: None });
            let lists = server_lists::fresh(&self.0, &lister, &Arc::new(component)).await?;
            let checked = lists.check();
            // A guest that has failed for want of a grant may still have said which ones it needs.
            build.description.listing = lists.listing;
            checked.map_err(|why| Unlisted { why, printed: lists.printed, is_mistake: lists.is_mistake })?;
            build.description.notes.extend(lists.notes);
            Ok(())
        })
    }
}

/// Whether these are the bytes of a file that was made with the SDK for Python or TypeScript.
pub fn is_of_sdk(file: &[u8]) -> bool {
    crate::own_files::manifest_of(file).is_some_and(|manifest| manifest.sdk.is_some())
}

/// Why a server has listed nothing.
pub struct Unlisted {
    /// This has its own words, if it had any.
    pub why: String,
    /// The end of what it wrote to stderr.
    pub printed: String,
    /// Whether its code has a mistake that no setting could mend. Only an SDK's guest can tell that.
    pub is_mistake: bool,
}

impl From<String> for Unlisted {
    fn from(why: String) -> Self {
        Self { why, printed: String::new(), is_mistake: false }
    }
}
