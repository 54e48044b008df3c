//! Sends finished spans to a collector, in batches and from a thread of its own. When its queue is full it drops them.

use super::span::TRACER;
use crate::config::{Outbound, read_certificates};
use crate::outbound;
use anyhow::{Context, Result, bail, ensure};
use opentelemetry::trace::TracerProvider;
use opentelemetry::{Key, KeyValue};
use opentelemetry_otlp::WithExportConfig;
use opentelemetry_otlp::WithHttpConfig;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracerProvider, SpanData, SpanExporter};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use toolcell_core::text;

/// A collector that is down delays the end of the process by this much.
const LAST_EXPORT: Duration = Duration::from_secs(2);
const DEFAULT_TIMEOUT_MILLIS: u64 = 10_000;

/// Spans are exported while this lives.
pub(crate) struct Export(SdkTracerProvider);

impl Export {
    /// The variables are often set for a whole machine, so one that cannot be followed does not stop the server.
    pub(crate) fn start(way_out: &Outbound) -> Option<Self> {
        let is_wanted = match variable("OTEL_TRACES_EXPORTER") {
            Some(exporters) => exporters.split(',').any(|name| name.trim() == "otlp"),
            None => otlp_variable("ENDPOINT").is_some(),
        };
        if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            return None;
        }
        // The exporter's blocking client cannot be made on a thread of a runtime.
        let provider = std::thread::scope(|scope| scope.spawn(|| provider(way_out)).join()).ok()?;
        let provider = provider.inspect_err(|error| tracing::error!("traces are not exported: {error:#}")).ok()?;
        TRACER.get_or_init(|| provider.tracer("toolcell"));
        tracing::info!("exporting traces by OTLP");
        Some(Self(provider))
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        if let Err(error) = self.0.shutdown_with_timeout(LAST_EXPORT) {
            tracing::warn!("the last spans were not exported: {}", text::line(&error.to_string(), 300));
        }
    }
}

fn provider(way_out: &Outbound) -> Result<SdkTracerProvider> {
    ensure!(
        otlp_variable("PROTOCOL").is_none_or(|protocol| protocol == "http/protobuf"),
        "set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, which collectors take on port 4318"
    );
    let timeout = otlp_variable("TIMEOUT").and_then(|millis| millis.parse().ok()).unwrap_or(DEFAULT_TIMEOUT_MILLIS);
    // The specification has 0 mean no limit.
    let timeout = Duration::from_millis(if timeout == 0 { u32::MAX.into() } else { timeout });
    let client = outbound::client(way_out)?.tls_backend_preconfigured(tls_config(way_out)?);
    let client = reqwest::blocking::ClientBuilder::from(client).timeout(timeout).build()?;
    let otlp = opentelemetry_otlp::SpanExporter::builder().with_http().with_timeout(timeout);
    let otlp = otlp.with_http_client(client).build()?;
    let name = Resource::builder().build().get(&Key::new("service.name"));
    let mut resource = Resource::builder().with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    if name.is_none_or(|name| name.as_str().starts_with("unknown_service")) {
        resource = resource.with_service_name("toolcell");
    }
    let exporter = LoggingExporter { otlp, is_failing: AtomicBool::new(false) };
    Ok(SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build())
}

/// With the collector's own authority and our own certificate, where the variables name them.
fn tls_config(way_out: &Outbound) -> Result<rustls::ClientConfig> {
    let certificates = |setting| otlp_variable(setting).map(|path| read_certificates(path.as_ref())).transpose();
    let mut way_out = way_out.clone();
    way_out.authorities.extend(certificates("CERTIFICATE")?.unwrap_or_default());
    let mut config = outbound::tls::config(&way_out)?;
    match (certificates("CLIENT_CERTIFICATE")?, otlp_variable("CLIENT_KEY")) {
        (Some(chain), Some(path)) => {
            let key =
                PrivateKeyDer::from_pem_file(&path).with_context(|| format!("cannot read {path} as a key in PEM"))?;
            let identity = CertifiedKey::from_der(chain, key, config.crypto_provider())?;
            config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
        }
        (None, None) => {}
        _ => bail!("set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY, or neither"),
    }
    Ok(config)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn otlp_variable(setting: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}

/// Logs one line when exports begin to fail, and one when they work again.
#[derive(Debug)]
struct LoggingExporter {
    otlp: opentelemetry_otlp::SpanExporter,
    is_failing: AtomicBool,
}

impl SpanExporter for LoggingExporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let result = self.otlp.export(batch).await;
        match (&result, self.is_failing.swap(result.is_err(), Relaxed)) {
            (Err(error), false) => {
                tracing::warn!(
                    "spans are dropped until the collector takes them: {}",
                    text::line(&error.to_string(), 400)
                );
            }
            (Ok(()), true) => tracing::info!("the collector takes spans again"),
            _ => {}
        }
        result
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.otlp.set_resource(resource);
    }
}
