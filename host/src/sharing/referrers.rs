//! The referrers API of a registry, read as cosign reads it.
//!
//! The OCI library's own call takes the first page alone, and knows only 404 as a sign that the API is lacking.

use super::download::{self, Limit};
use anyhow::{Context, Result};
use http::StatusCode;
use http::header::{ACCEPT, CONTENT_TYPE, LINK};
use oci_client::manifest::{ImageIndexEntry, OCI_IMAGE_INDEX_MEDIA_TYPE, OciImageIndex};
use reqwest::{RequestBuilder, Response};
use toolcell_core::Size;
use url::Url;

const MAX_PAGES: usize = 32;
const MAX_PAGE: Limit = Limit(Size::mib(4), "no list of referrers needs that much");

/// The entries of all pages from `first` on, or `None` if the registry has no such API.
pub(super) async fn list(first: Url, get: impl Fn(Url) -> RequestBuilder) -> Result<Option<Vec<ImageIndexEntry>>> {
    let (mut entries, mut next) = (Vec::new(), Some(first.clone()));
    for _ in 0..MAX_PAGES {
        // The credentials go with each request, so no link may lead to another server.
        let Some(url) = next.filter(|url| url.origin() == first.origin()) else { break };
        let response = get(url.clone()).header(ACCEPT, OCI_IMAGE_INDEX_MEDIA_TYPE).send().await?;
        if url == first && lacks_api(&response) {
            return Ok(None);
        }
        next = next_page(&response).and_then(|target| url.join(target).ok());
        let response = response.error_for_status()?;
        let page = download::receive(response.content_length(), response.bytes_stream(), MAX_PAGE).await?;
        entries
            .extend(serde_json::from_slice::<OciImageIndex>(&page).context("its referrers cannot be read")?.manifests);
    }
    Ok(Some(entries))
}

fn lacks_api(response: &Response) -> bool {
    let media_type = response.headers().get(CONTENT_TYPE).map(|value| value.as_bytes()).unwrap_or_default();
    match response.status() {
        StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST | StatusCode::NOT_ACCEPTABLE => true,
        status => status.is_success() && !media_type.starts_with(OCI_IMAGE_INDEX_MEDIA_TYPE.as_bytes()),
    }
}

/// The target of `Link: <TARGET>; rel="next"`.
fn next_page(response: &Response) -> Option<&str> {
    let links = response.headers().get_all(LINK).into_iter().filter_map(|value| value.to_str().ok());
    let mut links = links.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.contains("next")).map(|(target, _)| target)
}
