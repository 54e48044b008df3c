//! One reference in an OCI registry.

use super::download::{self, Limit, PATIENCE};
use super::referrers;
use super::{layout, registry_login};
use anyhow::{Context, Result, bail, ensure};
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::manifest::ImageIndexEntry;
use oci_client::manifest::{self, OciDescriptor, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use std::path::Path;
use std::time::Duration;
use toolcell_core::text;
use toolcell_core::{Digest, Origin, Size};
use toolcell_server::config::Outbound;
use toolcell_server::outbound::{Proxies, tls};

const MANIFEST_TYPES: [&str; 4] = [
    manifest::OCI_IMAGE_MEDIA_TYPE,
    manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_MEDIA_TYPE,
    manifest::IMAGE_MANIFEST_LIST_MEDIA_TYPE,
];
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
/// These bound what a registry can make a command do.
const MAX_INDEX_DEPTH: usize = 3;
const MAX_REFERRERS: usize = 64;
const MAX_TAG_PAGES: usize = 100;
/// An upload is given up if it is slower than this, in bytes a second.
const SLOWEST_UPLOAD: u64 = 8 * 1024;

pub(crate) struct Registry<'a> {
    client: Client,
    credentials: RegistryAuth,
    reference: &'a Reference,
    /// Its scheme, host and port.
    origin: String,
    settings: &'a Outbound,
}

pub(super) struct Pulled {
    pub(super) bytes: Vec<u8>,
    /// The digests of the index, if there is one, and of the manifest, as they were received.
    pub(super) manifests: Vec<Digest>,
}

impl<'a> Registry<'a> {
    pub(crate) async fn open(
        reference: &'a Reference,
        operation: RegistryOperation,
        settings: &'a Outbound,
    ) -> Result<Self> {
        let registry = reference.resolve_registry();
        // As Docker does, plain HTTP for a registry on this machine and for no other.
        let is_local = format!("http://{registry}").parse::<Origin>().is_ok_and(|origin| origin.is_loopback());
        // The library panics without them, whatever it is given.
        ensure!(
            tls::machine_has_authorities(),
            "a registry needs the machine's CA certificates; install ca-certificates"
        );
        let origin = format!("{}://{registry}", if is_local { "http" } else { "https" });
        let proxies = Proxies::for_host(settings);
        proxies.check()?;
        let authority = |der: &[u8]| Certificate { encoding: CertificateEncoding::Der, data: der.to_vec() };
        let client = Client::try_from(ClientConfig {
            no_proxy: Some(proxies.except(url::Url::parse(&origin)?.port_or_known_default())),
            http_proxy: proxies.http,
            https_proxy: proxies.https,
            extra_root_certificates: settings.authorities.iter().map(|der| authority(der)).collect(),
            protocol: ClientProtocol::HttpsExcept(is_local.then(|| registry.to_owned()).into_iter().collect()),
            user_agent: toolcell_server::outbound::USER_AGENT,
            connect_timeout: Some(PATIENCE),
            // This clock runs while a request is sent too, so a push has a deadline of its own.
            read_timeout: Some(PATIENCE).filter(|_| operation != RegistryOperation::Push),
            // Google's registry refuses chunks, and Artifactory has kept only the last of them.
            use_monolithic_push: true,
            ..ClientConfig::default()
        })?;

        let credentials = registry_login::credentials(reference, &origin, operation, settings).await?;
        client.store_auth_if_needed(registry, &credentials).await;
        Ok(Self { client, credentials, reference, origin, settings })
    }

    /// Gives the digest of the manifest, which is what cosign signs.
    pub(crate) async fn push(&self, file: &Path, limit: Size) -> Result<String> {
        let bytes = download::read(file, Limit::of_component(limit))?;
        let title = file.file_name().unwrap_or_default().to_string_lossy();
        let deadline = 4 * PATIENCE + Duration::from_secs(bytes.len() as u64 / SLOWEST_UPLOAD);
        let (layer, config, manifest) = layout::artifact(bytes, &title, file.metadata()?.modified()?)?;
        let push = async {
            self.client
                .auth(self.reference, &self.credentials, RegistryOperation::Push)
                .await
                .with_context(|| self.advice())?;
            for (bytes, blob) in [(layer.data, &manifest.layers[0]), (config.data, &manifest.config)] {
                self.client.push_blob(self.reference, bytes, &blob.digest).await.with_context(|| self.advice())?;
            }
            // The tag moves only when the registry is seen to have the whole file.
            let kept = self.blob(&manifest.layers[0], Limit::of_component(limit)).await;
            kept.context("the registry does not give back what was uploaded, so the tag stays as it was")?;
            self.client.push_manifest(self.reference, &manifest.clone().into()).await.with_context(|| self.advice())?;
            Ok(self.client.fetch_manifest_digest(self.reference, &self.credentials).await?)
        };
        tokio::time::timeout(deadline, push).await.context("the registry is too slow, or has stopped answering")?
    }

    pub(super) async fn pull(&self, limit: Limit) -> Result<Pulled> {
        let mut reference = self.reference.clone();
        let mut manifests = Vec::new();
        while manifests.len() <= MAX_INDEX_DEPTH {
            let (manifest, digest) = self.manifest(&reference).await?;
            manifests.push(digest);
            match manifest {
                OciManifest::ImageIndex(index) => {
                    reference = reference.clone_with_digest(layout::wasm_manifest(&index.manifests)?.digest.clone());
                }
                OciManifest::Image(image) => {
                    return Ok(Pulled { bytes: self.blob(layout::wasm_layer(&image)?, limit).await?, manifests });
                }
            }
        }
        bail!("its indexes are nested too deeply; name a manifest by its digest")
    }

    /// The Sigstore bundles that refer to any of `manifests`.
    pub(super) async fn bundles(&self, manifests: &[Digest], limit: Limit) -> Result<Vec<Vec<u8>>> {
        let mut bundles = Vec::new();
        for digest in manifests {
            let mut referrers = self.referrers(digest).await?;
            // Many entries lack their artifact's type, or have another. So those are looked at too, but last.
            referrers.sort_by_key(|entry| !entry.artifact_type.as_ref().is_some_and(|it| it.starts_with(BUNDLE_TYPE)));
            for referrer in referrers.into_iter().take(MAX_REFERRERS) {
                match self.bundle_in(referrer.digest, limit).await {
                    Ok(bundle) => bundles.extend(bundle),
                    Err(error) => tracing::warn!(
                        "passing over a referrer that cannot be read: {}",
                        text::line(&error.root_cause().to_string(), 400)
                    ),
                }
            }
        }
        Ok(bundles)
    }

    async fn referrers(&self, digest: &Digest) -> Result<Vec<ImageIndexEntry>> {
        let token = self.client.auth(self.reference, &self.credentials, RegistryOperation::Pull).await?;
        let web = download::client(self.settings)?;
        let get = |url| match (&token, &self.credentials) {
            (Some(token), _) | (_, RegistryAuth::Bearer(token)) => web.get(url).bearer_auth(token),
            (_, RegistryAuth::Basic(user, password)) => web.get(url).basic_auth(user, Some(password)),
            _ => web.get(url),
        };
        let (registry, repository) = (self.reference.registry(), self.reference.repository());
        let first = format!("{}/v2/{repository}/referrers/{digest}", self.origin).parse()?;
        if let Some(entries) = referrers::list(first, get).await? {
            return Ok(entries);
        }
        // Where a registry lacks the API, signers keep the list under a tag. With no signature there is no such tag.
        let tag = Reference::with_tag(registry.into(), repository.into(), format!("sha256-{}", digest.hex()));
        Ok(match self.manifest(&tag).await {
            Ok((OciManifest::ImageIndex(index), _)) => index.manifests,
            _ => Vec::new(),
        })
    }

    async fn bundle_in(&self, manifest: String, limit: Limit) -> Result<Option<Vec<u8>>> {
        let (OciManifest::Image(image), _) = self.manifest(&self.reference.clone_with_digest(manifest)).await? else {
            return Ok(None);
        };
        let Some(layer) = image.layers.iter().find(|layer| layer.media_type.starts_with(BUNDLE_TYPE)) else {
            return Ok(None);
        };
        self.blob(layer, limit).await.map(Some)
    }

    pub(super) async fn tags(&self) -> Result<Vec<String>> {
        let mut tags = indexmap::IndexSet::<String>::new();
        for _ in 0..MAX_TAG_PAGES {
            let page =
                self.client.list_tags(self.reference, &self.credentials, None, tags.last().map(String::as_str)).await;
            let known = tags.len();
            match page {
                Ok(page) => tags.extend(page.tags),
                // Past the last page, some registries answer with a list that is `null`.
                Err(oci_client::errors::OciDistributionError::JsonError(_)) if known > 0 => {}
                Err(error) => return Err(error).context(self.advice()),
            }
            if tags.len() == known {
                break;
            }
        }
        Ok(tags.into_iter().collect())
    }

    /// The digest is computed here, as a signature is checked against it.
    async fn manifest(&self, reference: &Reference) -> Result<(OciManifest, Digest)> {
        let pulled = self.client.pull_manifest_raw(reference, &self.credentials, &MANIFEST_TYPES).await;
        let (bytes, _) = pulled.with_context(|| self.advice())?;
        let digest = Digest::of(&bytes);
        let is_as_named = reference.digest().is_none_or(|named| named == digest.to_string());
        ensure!(is_as_named, "a manifest does not have the SHA-256 digest that names it");
        Ok((serde_json::from_slice(&bytes).context("its manifest cannot be read")?, digest))
    }

    async fn blob(&self, layer: &OciDescriptor, limit: Limit) -> Result<Vec<u8>> {
        let blob = self.client.pull_blob_stream(self.reference, layer.digest.as_str()).await?;
        let bytes = download::receive(layer.size.try_into().ok(), blob.stream, limit).await?;
        ensure!(
            Digest::of(&bytes).to_string() == layer.digest,
            "the download does not have the manifest's SHA-256 digest"
        );
        Ok(bytes)
    }

    fn advice(&self) -> String {
        format!("check the name, and if it is private run `docker login {}`", self.reference.resolve_registry())
    }
}
