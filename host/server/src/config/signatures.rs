//! `[signatures]`: who must have signed a component.

use super::file::{At, Source, read_text};
use anyhow::{Context, Result, bail, ensure};
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;
use toolcell_core::{ComponentName, Digest};

/// Who must have signed a component.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "Signatures")]
pub(super) struct Section {
    /// If a component is named by one or more of these, it needs a signature from one of them.
    signers: Vec<At<SignerEntry>>,
    /// Sigstore's `trusted_root.json`, in place of the copy of the public one that toolcell carries.
    trusted_root: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SignerEntry {
    /// A public key in a PEM file, such as cosign.pub.
    key: Option<PathBuf>,
    /// The address or the workflow of a keyless signer. A `*` at its end stands for any rest.
    identity: Option<String>,
    /// The OIDC issuer that vouches for `identity`.
    issuer: Option<String>,
    /// The repository that the file must be built from, if that is not the workflow's own. It may end in `/*` too.
    repository: Option<String>,
    /// The names of the components that it is for (default: all).
    components: Option<Vec<String>>,
}

#[derive(Clone, Default)]
pub struct Signatures {
    signers: Vec<(TrustedSigner, Option<Vec<ComponentName>>)>,
    pub trusted_root: Option<PathBuf>,
    /// Whoever can write to one of these decides what is trusted.
    pub(super) files: Vec<PathBuf>,
}

#[derive(Clone)]
pub enum TrustedSigner {
    Key(SubjectPublicKeyInfoDer<'static>),
    Keyless { identity: String, issuer: String, repository: Option<String> },
}

/// Who has signed a file, as the lock file records it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Signer {
    /// The digest is that of the key's DER.
    Key { key: Digest },
    Keyless {
        identity: String,
        issuer: String,
        /// The repository for which the workflow has run, where the certificate names one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        repository: Option<String>,
    },
}

impl Section {
    pub(super) fn resolve(&self, source: &Source) -> Result<Signatures> {
        let trusted_root = self.trusted_root.as_ref().map(|path| source.resolve(path));
        let keys = self.signers.iter().filter_map(|entry| entry.get().key.as_ref()).map(|path| source.resolve(path));
        let signers = self.signers.iter().map(|entry| source.within(entry, |entry| entry.resolve(source)));
        Ok(Signatures {
            signers: signers.collect::<Result<_>>()?,
            files: keys.chain(trusted_root.clone()).collect(),
            trusted_root,
        })
    }
}

impl SignerEntry {
    fn resolve(&self, source: &Source) -> Result<(TrustedSigner, Option<Vec<ComponentName>>)> {
        let signer = match (&self.key, self.identity.clone(), self.issuer.clone()) {
            (Some(path), None, None) if self.repository.is_none() => {
                let path = source.resolve(path);
                let key = read_text(&path).and_then(|pem| Ok(SubjectPublicKeyInfoDer::from_pem_slice(pem.as_bytes())?));
                TrustedSigner::Key(
                    key.with_context(|| format!("cannot read {} as a public key in PEM", path.display()))?,
                )
            }
            (None, Some(identity), Some(issuer)) => {
                check_pattern("identity", &identity)?;
                self.repository.iter().try_for_each(|repository| check_pattern("repository", repository))?;
                TrustedSigner::Keyless { identity, issuer, repository: self.repository.clone() }
            }
            _ => bail!("a signer has either `key`, or both `identity` and `issuer` and perhaps a `repository`"),
        };
        ensure!(
            self.components.as_ref().is_none_or(|names| !names.is_empty()),
            "`components` is empty; leave it out to mean all"
        );
        ensure!(
            self.components.iter().flatten().all(|name| !name.contains('*')),
            "`components` takes whole names; leave it out to mean all"
        );
        let names = |names: &Vec<String>| names.iter().map(|name| ComponentName::from_key(name)).collect();
        Ok((signer, self.components.as_ref().map(names)))
    }
}

impl Signatures {
    /// If there are any, one of them must have signed the component.
    pub fn signers_of(&self, name: &ComponentName) -> Vec<&TrustedSigner> {
        let signers = self.signers.iter().filter(|(_, names)| names.as_ref().is_none_or(|names| names.contains(name)));
        signers.map(|(signer, _)| signer).collect()
    }

    /// Whether the component may be served with this signer, or with none.
    pub fn accepts(&self, name: &ComponentName, signer: Option<&Signer>) -> bool {
        let trusted = self.signers_of(name);
        trusted.is_empty() || signer.is_some_and(|signer| trusted.iter().any(|trusted| trusted.matches(signer)))
    }
}

impl TrustedSigner {
    pub fn matches(&self, signer: &Signer) -> bool {
        match (self, signer) {
            (Self::Key(trusted), Signer::Key { key }) => Digest::of(trusted) == *key,
            (
                Self::Keyless { identity: pattern, issuer: trusted, repository: wanted },
                Signer::Keyless { identity, issuer, repository },
            ) => {
                // Any repository can call a public reusable workflow, which then signs under its own name.
                let is_of_trusted_source = match (wanted, repository) {
                    (Some(wanted), source) => source.as_ref().is_some_and(|source| is_named_by(wanted, source)),
                    (None, Some(source)) => identity.starts_with(&format!("{source}/")) || is_named_by(pattern, source),
                    (None, None) => true,
                };
                is_named_by(pattern, identity) && trusted == issuer && is_of_trusted_source
            }
            _ => false,
        }
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key { key } => write!(f, "the key {key}"),
            Self::Keyless { identity, issuer, repository } => {
                let source = repository.as_ref().map(|it| format!(", for the repository {it}")).unwrap_or_default();
                f.write_str(&toolcell_core::text::line(&format!("{identity}, of {issuer}{source}"), 900))
            }
        }
    }
}

fn check_pattern(key: &str, pattern: &str) -> Result<()> {
    let fixed = pattern.strip_suffix('*').unwrap_or(pattern);
    // Without the separator, the workflows of `acme-other` would pass for those of `acme`.
    let is_bounded = fixed == pattern || fixed.ends_with('/');
    ensure!(is_bounded && !fixed.contains('*'), "`{key}` may have a `*` only at its end, after a `/`");
    Ok(())
}

fn is_named_by(pattern: &str, text: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start))
}
