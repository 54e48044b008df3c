//! Gets into a registry with what `docker login` or `az acr login` has stored.

use super::download::{self, Limit};
use anyhow::{Context, Result};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::secrets::RegistryAuth;
use oci_client::{Reference, RegistryOperation};
use reqwest::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use toolcell_core::{Size, trusted_url};
use toolcell_server::config::Outbound;

/// `origin` is where the registry answers.
pub(super) async fn credentials(
    reference: &Reference,
    origin: &str,
    operation: RegistryOperation,
    settings: &Outbound,
) -> Result<RegistryAuth> {
    let registry = reference.registry();
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => return Ok(RegistryAuth::Basic(user, password)),
        Ok(DockerCredential::IdentityToken(token)) => {
            let actions = if operation == RegistryOperation::Push { "pull,push" } else { "pull" };
            let scope = format!("repository:{}:{actions}", reference.repository());
            let access = exchange(&token, origin, &scope, settings).await;
            return access.with_context(|| format!("{registry} did not take Docker's identity token; log in again"));
        }
        Err(CredentialRetrievalError::ConfigNotFound | CredentialRetrievalError::ConfigReadError) => {}
        Err(CredentialRetrievalError::NoCredentialConfigured | CredentialRetrievalError::HelperFailure { .. }) => {}
        Err(error) => tracing::warn!("going without Docker's credentials: {error}"),
    }
    Ok(RegistryAuth::Anonymous)
}

/// An identity token is an OAuth refresh token, for the service that the registry's challenge names.
async fn exchange(token: &str, origin: &str, scope: &str, settings: &Outbound) -> Result<RegistryAuth> {
    #[derive(serde::Deserialize)]
    struct Granted {
        access_token: String,
    }
    let client = download::client(settings)?;
    let greeting = client.get(format!("{origin}/v2/")).send().await?;
    let Some(header) = greeting.headers().get(WWW_AUTHENTICATE) else { return Ok(RegistryAuth::Anonymous) };
    let challenges = http_auth::parse_challenges(header.to_str()?).unwrap_or_default();
    let bearer = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
    let parameter =
        |name: &str| Some(bearer?.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?.1.to_unescaped());
    let realm = trusted_url(&parameter("realm").context("it names no service for tokens")?)?;
    let form = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("grant_type", "refresh_token"), ("refresh_token", token), ("client_id", "toolcell")])
        .extend_pairs([("scope", scope), ("service", &parameter("service").unwrap_or_default())])
        .finish();
    let request = client.post(realm).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
    let answer = download::send(request, Limit(Size::mib(1), "no token needs that much")).await?;
    Ok(RegistryAuth::Bearer(serde_json::from_slice::<Granted>(&answer)?.access_token))
}
