//! `toolcell push`.

use crate::args::ConfigFile;
use crate::error::UsageError;
use crate::sharing::{Registry, Source};
use crate::terminal;
use anyhow::{Context, Result, bail};
use oci_client::RegistryOperation;
use std::path::PathBuf;
use toolcell_core::text;
use toolcell_server::config::{Config, Inputs};
use toolcell_server::review::shown;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  toolcell push tools/weather.wasm ghcr.io/acme/weather:1.2.0
  cosign sign --key cosign.key $(toolcell push tools/weather.wasm ghcr.io/acme/weather:1.2.0)

It uses the credentials of `docker login`, and prints the reference with its digest.")]
pub(crate) struct Args {
    /// A .wasm file
    file: PathBuf,
    /// Where it goes, as REGISTRY/NAME:TAG
    reference: String,
    #[command(flatten)]
    config: ConfigFile,
}

pub(super) async fn run(args: Args) -> Result<()> {
    let reference = match Source::parse(&args.reference) {
        Ok(Source::Oci(reference)) if reference.digest().is_none() => reference,
        _ => bail!(UsageError(format!(
            "`{}` is not like ghcr.io/acme/weather:1.2.0, or oci://acme/weather for Docker Hub",
            args.reference
        ))),
    };
    let file = args.config.path();
    let outbound = Config::read_outbound(file.as_deref())?;
    let limit = Config::load(Inputs { file, limits_only: true, ..Inputs::default() })?.limits.max_component;
    let progress = terminal::progress(format!("Pushing {}", shown(&args.file)), None);
    let pushed = Registry::open(&reference, RegistryOperation::Push, &outbound).await?.push(&args.file, limit).await;
    let digest = pushed.with_context(|| format!("cannot push {}", shown(&args.file)))?;
    drop(progress);
    terminal::print(text::line(&reference.clone_with_digest(digest).to_string(), 1000))
}
