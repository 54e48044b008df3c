//! Checks servers' certificates as the platform does, with errors that an operator can act on.

use crate::config::Outbound;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;
use std::sync::Arc;
use x509_cert::der::Decode;

pub const NO_AUTHORITIES: &str =
    "this machine has no CA certificates; install its package ca-certificates, or set `ca-file` under [outbound]";

/// Reads the machine's certificates. If there are none, that fails each handshake, and plain HTTP still works.
pub fn config(settings: &Outbound) -> Result<ClientConfig, Error> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let platform = Verifier::new_with_extra_roots(settings.authorities.clone(), provider.clone()).ok();
    let verifier = Arc::new(ExplainingVerifier { platform, provider: provider.clone() });
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

pub fn machine_has_authorities() -> bool {
    Verifier::new(Arc::new(aws_lc_rs::default_provider())).is_ok()
}

/// It accepts exactly what the platform's verifier accepts.
#[derive(Debug)]
struct ExplainingVerifier {
    platform: Option<Verifier>,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for ExplainingVerifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let platform = self.platform.as_ref().ok_or_else(|| Error::General(NO_AUTHORITIES.into()))?;
        platform.verify_server_cert(own, intermediates, name, ocsp, now).map_err(|error| match error {
            Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
                unknown_issuer(intermediates.last().unwrap_or(own))
            }
            other => other,
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signed, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

fn unknown_issuer(last_of_chain: &CertificateDer) -> Error {
    let issuer = x509_cert::Certificate::from_der(last_of_chain).map(|it| it.tbs_certificate().issuer().to_string());
    let issuer = toolcell_core::text::line(&issuer.unwrap_or_default(), 200);
    Error::General(format!(
        "the certificate's issuer `{issuer}` is unknown; to trust it, set `ca-file` under [outbound]"
    ))
}

/// The machine's authorities and those of `ca-file`, for a library that takes no verifier.
pub fn all_authorities_as_pem(settings: &Outbound) -> Vec<u8> {
    let machine = rustls_native_certs::load_native_certs().certs;
    let pem = |certificate: &CertificateDer| {
        let text = data_encoding::BASE64_MIME.encode(certificate);
        format!("-----BEGIN CERTIFICATE-----\n{text}-----END CERTIFICATE-----\n")
    };
    machine.iter().chain(&settings.authorities).map(pem).collect::<String>().into_bytes()
}
