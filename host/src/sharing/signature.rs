//! Verifies Sigstore bundles. It needs no network.

use super::download::Limit;
use anyhow::{Context, Result, anyhow, bail, ensure};
use sigstore_verify::crypto::{SigningScheme, VerificationKey};
use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};
use sigstore_verify::types::{Bundle, DerPublicKey, Sha256Hash, SignatureContent, Statement};
use sigstore_verify::{VerificationPolicy, Verifier};
use toolcell_core::{Digest, Size};
use toolcell_server::config::{Signatures, Signer, TrustedSigner, read_text};

pub(super) const MAX_BUNDLE: Limit = Limit(Size::mib(4), "no bundle needs that much");

/// A key does not say which hash it has signed with, and cosign's choice differs by version.
const SCHEMES: [SigningScheme; 7] = [
    SigningScheme::EcdsaP256Sha256,
    SigningScheme::EcdsaP384Sha256,
    SigningScheme::EcdsaP384Sha384,
    SigningScheme::EcdsaP521Sha512,
    SigningScheme::Ed25519,
    SigningScheme::Ed25519Ph,
    SigningScheme::RsaPkcs1Sha256,
];

pub(super) struct Evidence<'a> {
    pub(super) file: &'a [u8],
    pub(super) bundles: Vec<Vec<u8>>,
    /// A signature of any of these is one of the file.
    pub(super) subjects: Vec<Digest>,
}

/// Finds a bundle that one of `trusted` has signed.
pub(super) fn verify(evidence: &Evidence, trusted: &[&TrustedSigner], settings: &Signatures) -> Result<Signer> {
    let mut refusals = indexmap::IndexSet::new();
    for bundle in &evidence.bundles {
        for (subject, trusted) in
            evidence.subjects.iter().flat_map(|subject| trusted.iter().map(move |it| (subject, it)))
        {
            match signer_of(bundle, evidence.file, subject, trusted, settings) {
                Ok(signer) => return Ok(signer),
                Err(why) => refusals.insert(format!("{why:#}")),
            };
        }
    }
    ensure!(
        !refusals.is_empty(),
        "it has no Sigstore bundle; its publisher can add one with `cosign sign`, from version 3"
    );
    Err(anyhow!("no signature of it holds: {}", Vec::from_iter(refusals).join("; ")))
}

fn signer_of(
    bundle: &[u8],
    file: &[u8],
    subject: &Digest,
    trusted: &TrustedSigner,
    settings: &Signatures,
) -> Result<Signer> {
    let bundle = Bundle::from_json(&encoding_rs::UTF_8.decode(bundle).0).context("it is no Sigstore bundle")?;
    let subject = Sha256Hash::from_hex(subject.hex())?;
    if let TrustedSigner::Key(key) = trusted {
        verify_with_key(&bundle, file, &subject, &DerPublicKey::new(key.to_vec()))?;
        return Ok(Signer::Key { key: Digest::of(key) });
    }
    let verified =
        Verifier::new(&trusted_root(settings)?)?.verify(subject, &bundle, &VerificationPolicy::any_identity())?;
    let (identity, issuer) = verified.identity().zip(verified.issuer()).context("its certificate names nobody")?;
    let repository = verified.certificate().and_then(|certificate| {
        let of_old_github = certificate.ci_claims.deprecated_github.workflow_repository.as_ref();
        certificate
            .ci_claims
            .source_repository_uri
            .clone()
            .or(of_old_github.map(|name| format!("https://github.com/{name}")))
    });
    let signer = Signer::Keyless { identity: identity.as_str().into(), issuer: issuer.into(), repository };
    ensure!(trusted.matches(&signer), "it is signed by {signer}");
    Ok(signer)
}

/// The operator trusts the key itself. The crate's verifier would also want an entry in a log or a timestamp, and a
/// company's private signatures have neither.
fn verify_with_key(bundle: &Bundle, file: &[u8], subject: &Sha256Hash, key: &DerPublicKey) -> Result<()> {
    let keys: Vec<_> =
        SCHEMES.iter().filter_map(|scheme| VerificationKey::from_spki_with_scheme(key, *scheme).ok()).collect();
    ensure!(
        !keys.is_empty(),
        "the trusted key is of a kind that toolcell cannot use; take an ECDSA, Ed25519 or RSA key"
    );
    let is_valid = match &bundle.content {
        SignatureContent::MessageSignature(message) => keys.iter().any(|key| {
            key.verify(file, &message.signature).is_ok()
                || key.verify_prehashed(subject.as_bytes(), &message.signature).is_ok()
        }),
        SignatureContent::DsseEnvelope(envelope) => {
            keys.iter().any(|key| key.verify(envelope.pae(), &envelope.signature.sig).is_ok())
                && envelope.payload_type == "application/vnd.in-toto+json"
                && serde_json::from_slice::<Statement>(envelope.payload.as_bytes())?.matches_sha256(subject)
        }
        _ => bail!("it is of a kind that this toolcell does not know"),
    };
    ensure!(is_valid, "it is by another key, or of another file");
    Ok(())
}

fn trusted_root(settings: &Signatures) -> Result<TrustedRoot> {
    let Some(path) = &settings.trusted_root else {
        return Ok(TrustedRoot::from_json(SIGSTORE_PRODUCTION_TRUSTED_ROOT)?);
    };
    let root = read_text(path).and_then(|json| Ok(TrustedRoot::from_json(&json)?));
    root.with_context(|| format!("cannot use {} as `trusted-root`", path.display()))
}
