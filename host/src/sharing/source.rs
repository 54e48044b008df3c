//! Where a component is fetched from.

use super::download::{self, Limit};
use super::npm::NpmPackage;
use super::pypi::PypiPackage;
use super::registry::{Pulled, Registry};
use super::signature::{self, Evidence};
use crate::project::node;
use crate::terminal;
use anyhow::{Context, Result, bail};
use oci_client::{Reference, RegistryOperation};
use std::fmt;
use std::path::{Path, PathBuf};
use toolcell_core::{Digest, trusted_url};
use toolcell_server::config::Config;
use url::Url;

/// This is what cosign's and GitHub's tools put after the name of a file for its bundle.
const BUNDLE_SUFFIX: &str = ".sigstore.json";

#[derive(Clone)]
pub(crate) enum Source {
    File(PathBuf),
    Url(Url),
    Oci(Reference),
    Npm(NpmPackage),
    Pypi(PypiPackage),
}

pub(super) struct Fetched {
    pub(super) bytes: Vec<u8>,
    /// In a registry a signature is of a manifest. These lead to the file.
    manifests: Vec<Digest>,
}

impl Source {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        if let Some(package) = text.strip_prefix("npm:") {
            return NpmPackage::parse(package).map(Self::Npm);
        }
        if let Some(package) = text.strip_prefix("pypi:") {
            return PypiPackage::parse(package).map(Self::Pypi);
        }
        let reference =
            |text: &str| text.parse().map(Self::Oci).with_context(|| format!("`{text}` is no OCI reference"));
        let names_registry = text.split_once('/').is_some_and(|(host, _)| {
            host == "localhost" || (host.contains(['.', ':']) && !host.starts_with('.') && !host.ends_with(':'))
        });
        match text.split_once("://") {
            Some(("oci", rest)) => reference(rest),
            Some(_) => trusted_url(text).map(Self::Url).context("the URL cannot be used"),
            None if names_registry && !Path::new(text).exists() && !text.ends_with(".wasm") => reference(text),
            None if text.contains('/')
                && !text.starts_with(['.', '/'])
                && !text.ends_with(".wasm")
                && !Path::new(text).exists() =>
            {
                bail!(
                    "there is no file `{text}`; a short name is a path, so for a registry write `oci://{text}` or name its host"
                )
            }
            None => Ok(Self::File(std::path::absolute(text)?)),
        }
    }

    /// The last part of its path.
    pub(crate) fn name(&self) -> String {
        let last = |path: &str| path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy().into(),
            Self::Url(url) => percent_encoding::percent_decode_str(&last(url.path())).decode_utf8_lossy().into(),
            Self::Oci(reference) => last(reference.repository()),
            Self::Npm(package) => package.short_name(),
            Self::Pypi(package) => package.short_name(),
        }
    }

    /// Only a tag that is a whole version moves on, to the newest that is compatible with it.
    pub(crate) async fn newest(&self, config: &Config) -> Result<Self> {
        let tag = match self {
            Self::Oci(reference) => reference.tag().filter(|_| reference.digest().is_none()),
            Self::Npm(package) => package.version.as_deref(),
            Self::Pypi(package) => package.pinned_version(),
            Self::File(_) | Self::Url(_) => None,
        };
        Ok(match (self, tag.and_then(version_of)) {
            (Self::Oci(reference), Some(current)) => {
                let tags = Registry::open(reference, RegistryOperation::Pull, &config.outbound).await?.tags().await?;
                let tagged = |tag| Reference::with_tag(reference.registry().into(), reference.repository().into(), tag);
                Self::Oci(self.newest_compatible(&current, tags)?.map_or_else(|| reference.clone(), tagged))
            }
            (Self::Npm(package), Some(current)) => {
                let mut newest = package.clone();
                newest.version = self.newest_compatible(&current, package.versions()?)?.or(newest.version);
                Self::Npm(newest)
            }
            (Self::Pypi(package), Some(current)) => {
                let newest = self.newest_compatible(&current, package.versions()?)?;
                Self::Pypi(newest.map_or_else(|| package.clone(), |version| package.pinned_to(&version)))
            }
            _ => self.clone(),
        })
    }

    fn newest_compatible(&self, current: &semver::Version, tags: Vec<String>) -> Result<Option<String>> {
        let versions = tags.into_iter().filter_map(|tag| Some((version_of(&tag)?, tag)));
        let compatible = semver::VersionReq::parse(&format!("^{current}"))?;
        let (compatible, others): (Vec<_>, Vec<_>) =
            versions.filter(|(version, _)| version > current).partition(|(version, _)| compatible.matches(version));
        if let Some((version, _)) = others.iter().filter(|(version, _)| version.pre.is_empty()).max() {
            terminal::say(format_args!(
                "{self} has a version {version} too, which may not be compatible; `toolcell add --force` takes it"
            ));
        }
        Ok(compatible.into_iter().max().map(|(_, tag)| tag))
    }

    pub(super) async fn fetch(&self, config: &Config) -> Result<Fetched> {
        let limit = Limit::of_component(config.limits.max_component);
        let bytes = match self {
            Self::File(path) => download::read(path, limit)?,
            Self::Url(url) => download::send(download::client(&config.outbound)?.get(url.clone()), limit).await?,
            Self::Npm(package) => {
                terminal::say(format_args!("Making a component of {package}"));
                limit.check(node::build_published(package.to_string().trim_start_matches("npm:"))?)?
            }
            Self::Pypi(package) => {
                terminal::say(format_args!("Making a component of {package}"));
                limit.check(package.build(config).await?)?
            }
            Self::Oci(reference) => {
                let registry = Registry::open(reference, RegistryOperation::Pull, &config.outbound).await?;
                let Pulled { bytes, manifests } = registry.pull(limit).await?;
                return Ok(Fetched { bytes, manifests });
            }
        };
        Ok(Fetched { bytes, manifests: Vec::new() })
    }

    /// The signatures that are published with the file, or the one in the file `given`.
    pub(super) async fn signatures<'a>(
        &self,
        fetched: &'a Fetched,
        given: Option<&Path>,
        config: &Config,
    ) -> Result<Evidence<'a>> {
        let read = |path: &Path| {
            let bundle = download::read(path, signature::MAX_BUNDLE);
            bundle.with_context(|| format!("cannot read its signature {}; name another with --bundle", path.display()))
        };
        let bundles = match (given, self) {
            (Some(path), _) => vec![read(path)?],
            (None, Self::File(path)) => vec![read(&path.with_added_extension(&BUNDLE_SUFFIX[1..]))?],
            (None, Self::Url(url)) => {
                let mut beside = url.clone();
                beside.set_path(&format!("{}{BUNDLE_SUFFIX}", url.path()));
                let bundle =
                    download::send(download::client(&config.outbound)?.get(beside), signature::MAX_BUNDLE).await;
                vec![bundle.with_context(|| {
                    format!("cannot get its signature {self}{BUNDLE_SUFFIX}; name a file with --bundle")
                })?]
            }
            (None, Self::Npm(_) | Self::Pypi(_)) => {
                bail!("it is built here, so nobody has signed it; add it without a config, and sign and add that file")
            }
            (None, Self::Oci(reference)) => {
                let registry = Registry::open(reference, RegistryOperation::Pull, &config.outbound).await?;
                registry.bundles(&fetched.manifests, signature::MAX_BUNDLE).await?
            }
        };
        Ok(Evidence {
            file: &fetched.bytes,
            bundles,
            subjects: fetched.manifests.iter().cloned().chain([Digest::of(&fetched.bytes)]).collect(),
        })
    }
}

fn version_of(tag: &str) -> Option<semver::Version> {
    semver::Version::parse(tag.strip_prefix('v').unwrap_or(tag)).ok()
}

/// A URL's query is left out, since it may hold a credential.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Url(url) => f.write_str(&url[..url::Position::AfterPath]),
            Self::Npm(package) => package.fmt(f),
            Self::Pypi(package) => package.fmt(f),
            Self::Oci(reference) => write!(f, "oci://{reference}"),
        }
    }
}
