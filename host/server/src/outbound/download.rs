//! Fetching what the host itself must be able to trust: keys and components.

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use reqwest::redirect::Policy;
use toolcell_core::trusted_url;

const MAX_REDIRECTS: usize = 10;

/// Follows no redirect from https down to http.
pub fn redirects() -> Policy {
    Policy::custom(|attempt| {
        let is_downgrade =
            attempt.url().scheme() != "https" && attempt.previous().iter().any(|it| it.scheme() == "https");
        if attempt.previous().len() > MAX_REDIRECTS {
            attempt.error("too many redirects")
        } else if is_downgrade || trusted_url(attempt.url().as_str()).is_err() {
            attempt.error("it redirects to a URL that is not https")
        } else {
            attempt.follow()
        }
    })
}

/// All of a body, or `None` if it passes `limit`. `progress` hears how much there is so far.
pub async fn collect<E>(
    body: impl Stream<Item = Result<Bytes, E>>,
    limit: usize,
    progress: impl Fn(usize),
) -> Result<Option<Vec<u8>>, E> {
    let (mut body, mut bytes) = (std::pin::pin!(body), Vec::new());
    while let Some(chunk) = body.next().await.transpose()? {
        if bytes.len() + chunk.len() > limit {
            return Ok(None);
        }
        bytes.extend_from_slice(&chunk);
        progress(bytes.len());
    }
    Ok(Some(bytes))
}
