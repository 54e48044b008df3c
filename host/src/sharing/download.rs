//! Reads a file or a response into memory, so that an interruption leaves nothing behind.

use crate::terminal;
use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures_util::Stream;
use std::path::Path;
use std::time::Duration;
use toolcell_core::Size;
use toolcell_server::config::Outbound;
use toolcell_server::outbound::{self, download};

/// How long a server may be silent.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

/// The most that is read, and what to do about a file that is larger.
#[derive(Clone, Copy)]
pub(super) struct Limit(pub(super) Size, pub(super) &'static str);

impl Limit {
    pub(super) fn of_component(size: Size) -> Self {
        Self(size, "raise `max-component` if you trust it")
    }

    pub(super) fn check(self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        ensure!(bytes.len() <= self.0.0, self.exceeded());
        Ok(bytes)
    }

    fn exceeded(self) -> String {
        format!("it is larger than {}; {}", self.0, self.1)
    }
}

pub(super) fn client(settings: &Outbound) -> Result<reqwest::Client> {
    let client = outbound::client(settings)?.redirect(download::redirects());
    Ok(client.connect_timeout(PATIENCE).read_timeout(PATIENCE).build()?)
}

pub(super) fn read(path: &Path, limit: Limit) -> Result<Vec<u8>> {
    let metadata = path.metadata()?;
    ensure!(metadata.is_file(), "it is not a file");
    ensure!(metadata.len() <= limit.0.0 as u64, limit.exceeded());
    Ok(std::fs::read(path)?)
}

/// An error leaves the URL out, since that may hold a credential.
pub(super) async fn send(request: reqwest::RequestBuilder, limit: Limit) -> Result<Vec<u8>> {
    let response = request.send().await.and_then(reqwest::Response::error_for_status);
    let response = response.map_err(reqwest::Error::without_url)?;
    receive(response.content_length(), response.bytes_stream(), limit).await
}

pub(super) async fn receive<E>(
    length: Option<u64>,
    body: impl Stream<Item = Result<Bytes, E>>,
    limit: Limit,
) -> Result<Vec<u8>>
where
    E: std::error::Error + Send + Sync + 'static,
{
    ensure!(length.is_none_or(|length| length <= limit.0.0 as u64), limit.exceeded());
    let bar = terminal::progress("Downloading".into(), length);
    let bytes = download::collect(body, limit.0.0, |count| bar.set_position(count as u64)).await;
    bytes.context("the download broke off; try again")?.with_context(|| limit.exceeded())
}
