//! Where `add` gets a component from.

use super::terminal;
use crate::config::{Digest, Origin, Outbound, Size, trusted_url};
use crate::outbound::{self, Proxies, download, tls};
use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures_util::Stream;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use url::Url;

/// How long a server may be silent.
const PATIENCE: Duration = Duration::from_secs(30);
/// The CNCF's Wasm artifact layout, and the type that tools used before it.
const LAYER_TYPES: [&str; 2] = ["application/wasm", oci_client::manifest::WASM_LAYER_MEDIA_TYPE];

pub(super) enum Source {
    File(PathBuf),
    Url(Url),
    Oci(Reference),
}

impl Source {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let reference =
            |text: &str| text.parse().map(Self::Oci).with_context(|| format!("`{text}` is no OCI reference"));
        let names_registry = text.split_once('/').is_some_and(|(host, _)| {
            host == "localhost" || (host.contains(['.', ':']) && !host.starts_with('.') && !host.ends_with(':'))
        });
        match text.split_once("://") {
            Some(("oci", rest)) => reference(rest),
            Some(_) => trusted_url(text).map(Self::Url).context("the URL cannot be used"),
            None if names_registry && !Path::new(text).exists() && !text.ends_with(".wasm") => reference(text),
            None => Ok(Self::File(std::path::absolute(text)?)),
        }
    }

    /// The last part of its path.
    pub(super) fn name(&self) -> String {
        let last = |path: &str| path.trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy().into(),
            Self::Url(url) => percent_encoding::percent_decode_str(&last(url.path())).decode_utf8_lossy().into(),
            Self::Oci(reference) => last(reference.repository()),
        }
    }

    /// It is read into memory, so that an interruption leaves nothing behind.
    pub(super) async fn fetch(&self, limit: Size, way_out: &Outbound) -> Result<Vec<u8>> {
        match self {
            Self::File(path) => {
                ensure!(path.metadata()?.is_file(), "it is not a file");
                ensure!(path.metadata()?.len() <= limit.0 as u64, too_large(limit));
                Ok(std::fs::read(path)?)
            }
            Self::Url(url) => {
                let client = outbound::client(way_out)?.redirect(download::redirects());
                let client = client.connect_timeout(PATIENCE).read_timeout(PATIENCE).build()?;
                let response = client.get(url.clone()).send().await.and_then(reqwest::Response::error_for_status);
                let response = response.map_err(reqwest::Error::without_url)?;
                receive(response.content_length(), response.bytes_stream(), limit).await
            }
            Self::Oci(reference) => pull(reference, limit, way_out).await,
        }
    }
}

/// A URL's query is left out, since it may hold a credential.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Url(url) => f.write_str(&url[..url::Position::AfterPath]),
            Self::Oci(reference) => write!(f, "oci://{reference}"),
        }
    }
}

async fn pull(reference: &Reference, limit: Size, way_out: &Outbound) -> Result<Vec<u8>> {
    let registry = reference.resolve_registry();
    // As Docker does, plain HTTP for a registry on this machine and for no other.
    let is_local = format!("http://{registry}").parse::<Origin>().is_ok_and(|origin| origin.is_loopback());
    // The library panics without them, whatever it is given.
    ensure!(tls::machine_has_authorities(), "a registry needs the machine's CA certificates; install ca-certificates");
    let proxies = Proxies::for_host(way_out);
    let authority = |der: &[u8]| Certificate { encoding: CertificateEncoding::Der, data: der.to_vec() };
    let client = Client::try_from(ClientConfig {
        http_proxy: proxies.http,
        https_proxy: proxies.https,
        no_proxy: Some(proxies.except),
        extra_root_certificates: way_out.authorities.iter().map(|der| authority(der)).collect(),
        protocol: ClientProtocol::HttpsExcept(is_local.then(|| registry.to_owned()).into_iter().collect()),
        connect_timeout: Some(PATIENCE),
        read_timeout: Some(PATIENCE),
        ..ClientConfig::default()
    })?;
    let manifest = client.pull_image_manifest(reference, &credentials(reference.registry())).await;
    let (manifest, _) =
        manifest.with_context(|| format!("check the name, and if it is private run `docker login {registry}`"))?;
    let mut layers = manifest.layers.iter().filter(|layer| LAYER_TYPES.contains(&layer.media_type.as_str()));
    let (Some(layer), None) = (layers.next(), layers.next()) else {
        bail!("it is no Wasm artifact, which has one layer of the type application/wasm");
    };
    let blob = client.pull_blob_stream(reference, layer.digest.as_str()).await?;
    let bytes = receive(layer.size.try_into().ok(), blob.stream, limit).await?;
    ensure!(Digest::of(&bytes).to_string() == layer.digest, "the download does not have the manifest's SHA-256 digest");
    Ok(bytes)
}

fn credentials(registry: &str) -> RegistryAuth {
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => return RegistryAuth::Basic(user, password),
        Ok(DockerCredential::IdentityToken(_)) => {
            tracing::warn!("Docker's identity tokens are not supported; log in with a password")
        }
        Err(CredentialRetrievalError::ConfigNotFound | CredentialRetrievalError::ConfigReadError) => {}
        Err(CredentialRetrievalError::NoCredentialConfigured | CredentialRetrievalError::HelperFailure { .. }) => {}
        Err(error) => tracing::warn!("going without Docker's credentials: {error}"),
    }
    RegistryAuth::Anonymous
}

async fn receive<E>(length: Option<u64>, body: impl Stream<Item = Result<Bytes, E>>, limit: Size) -> Result<Vec<u8>>
where
    E: std::error::Error + Send + Sync + 'static,
{
    ensure!(length.is_none_or(|length| length <= limit.0 as u64), too_large(limit));
    let bar = terminal::progress("Downloading".into(), length);
    let bytes = download::collect(body, limit.0, |count| bar.set_position(count as u64)).await;
    bytes.context("the download broke off; try again")?.with_context(|| too_large(limit))
}

fn too_large(limit: Size) -> String {
    format!("it is larger than {limit}; raise `max-component` if you trust it")
}
