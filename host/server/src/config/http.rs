//! `[http]`: whom the HTTP front lets in, and how much it holds.

use super::file::{At, Source};
use super::secret::Reference;
use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use std::str::FromStr;
use toolcell_core::{Count, Limits, Origin, Secret, Size, Time, parsed_setting};

const MIN_SIGNING_KEY: usize = 32;
/// Balancers reuse a connection for 60 s, and answer 502 if it is closed under them.
const IDLE_TIMEOUT: Time = Time::seconds(75);

/// Serving over HTTP.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HttpSettings {
    /// A name that the Host header may hold, besides loopback
    allowed_hosts: Vec<HostName>,
    /// An origin whose pages may call the server (CORS), besides loopback
    allowed_origins: Vec<Origin>,
    /// This replica's name, which its session ids start with
    replica: Option<ReplicaName>,
    /// Signs the state between input rounds. Replicas must share it (default: random)
    signing_key: Option<At<Reference>>,
    /// Open connections (default 1024)
    max_connections: Option<Count>,
    /// Open subscriptions, GET streams, and calls that wait for an answer (default 512)
    max_streams: Option<Count>,
    /// Sessions of older clients; the longest unused makes room (default 4096)
    max_sessions: Option<Count>,
    /// Bytes of large requests and replies in memory (default: 8 times the larger of max-message and max-output)
    max_buffered: Option<Size>,
    /// Time to send a request's headers (default 10s)
    header_timeout: Option<Time>,
    /// Time that a connection may wait between requests (default: the larger of 75s and header-timeout)
    idle_timeout: Option<Time>,
    /// Time to send a request's body (default 30s)
    body_timeout: Option<Time>,
    /// Time that a client may go without reading (default 30s)
    send_timeout: Option<Time>,
    /// Time after which an unused session ends (default 1h)
    session_timeout: Option<Time>,
}

impl HttpSettings {
    /// The three settings that are flags too. The rest are for the config alone.
    pub fn from_flags(
        allowed_hosts: Vec<HostName>,
        allowed_origins: Vec<Origin>,
        replica: Option<ReplicaName>,
    ) -> Self {
        Self { allowed_hosts, allowed_origins, replica, ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Http {
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<Origin>,
    pub replica: Option<String>,
    pub signing_key: Option<Secret>,
    pub max_connections: Count,
    pub max_streams: Count,
    pub max_sessions: Count,
    pub max_buffered: Size,
    pub header_timeout: Time,
    pub idle_timeout: Time,
    pub body_timeout: Time,
    pub send_timeout: Time,
    pub session_timeout: Time,
}

impl Http {
    pub(crate) fn from_flags(flags: &HttpSettings, limits: &Limits) -> Result<Self> {
        Self::resolve(HttpSettings::default(), flags, limits, &Source::default())
    }

    pub(super) fn resolve(file: HttpSettings, flags: &HttpSettings, limits: &Limits, source: &Source) -> Result<Self> {
        let read_key = |reference: &Reference| {
            let key = reference.read(source)?;
            ensure!(
                key.expose().len() >= MIN_SIGNING_KEY,
                "the signing key needs at least {MIN_SIGNING_KEY} characters; make one with `openssl rand -hex 32`"
            );
            Ok(key)
        };
        let header_timeout = file.header_timeout.unwrap_or(Time::seconds(10));
        Ok(Self {
            allowed_hosts: file.allowed_hosts.iter().chain(&flags.allowed_hosts).map(|host| host.0.clone()).collect(),
            allowed_origins: [file.allowed_origins, flags.allowed_origins.clone()].concat(),
            replica: flags.replica.clone().or(file.replica).map(|name| name.0),
            signing_key: file.signing_key.map(|key| source.within(&key, read_key)).transpose()?,
            max_connections: file.max_connections.unwrap_or(Count(1024)),
            max_streams: file.max_streams.unwrap_or(Count(512)),
            max_sessions: file.max_sessions.unwrap_or(Count(4096)),
            max_buffered: file.max_buffered.unwrap_or(Size(8 * limits.max_message.max(limits.max_output).0)),
            header_timeout,
            idle_timeout: file.idle_timeout.unwrap_or(Time(header_timeout.0.max(IDLE_TIMEOUT.0))),
            body_timeout: file.body_timeout.unwrap_or(Time::seconds(30)),
            send_timeout: file.send_timeout.unwrap_or(Time::seconds(30)),
            session_timeout: file.session_timeout.unwrap_or(Time::seconds(3600)),
        })
    }
}

parsed_setting!(HostName: "string", ReplicaName: "string");

/// In lower case, and without a port: any port of an allowed host is allowed.
#[derive(Clone, Debug)]
pub struct HostName(String);

impl FromStr for HostName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let authority = text.parse::<http::uri::Authority>().ok().filter(|_| !text.contains(['*', '@']));
        let host = authority.map(|authority| Self(authority.host().to_ascii_lowercase()));
        host.ok_or_else(|| format!("`{text}` is not a host; write it like \"mcp.example.com\""))
    }
}

#[derive(Clone, Debug)]
pub struct ReplicaName(String);

impl FromStr for ReplicaName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_legal =
            (1..=63).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_legal.then(|| Self(text.into())).ok_or("a replica's name has 1 to 63 ASCII letters, digits and `-`".into())
    }
}
