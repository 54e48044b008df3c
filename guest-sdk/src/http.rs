//! A small HTTP client. Needs the `http` grant for each origin.
//!
//! ```no_run
//! # fn main() -> toolcell_sdk::Result<()> {
//! let page = toolcell_sdk::http::get("https://example.com/").send()?.success()?.text();
//! # Ok(()) }
//! ```

use crate::{Result, host};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_REDIRECTS: usize = 10;

/// Starts a GET request.
pub fn get(url: &str) -> Request {
    Request::new("GET", url)
}

/// Starts a POST request.
pub fn post(url: &str) -> Request {
    Request::new("POST", url)
}

/// A request that has yet to be sent.
#[derive(Clone, Debug)]
#[must_use = "nothing is sent until you call `send`"]
#[non_exhaustive]
pub struct Request {
    /// In upper case.
    pub method: String,
    /// An absolute `http` or `https` URL.
    pub url: String,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// Empty for none.
    pub body: Vec<u8>,
}

impl Request {
    /// Starts a request with any method.
    pub fn new(method: &str, url: &str) -> Self {
        Self { method: method.to_ascii_uppercase(), url: url.to_owned(), headers: Vec::new(), body: Vec::new() }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.to_owned()));
        self
    }

    /// Adds a parameter to the query, percent-encoded.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let encode = |text| percent_encode(text, |byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte));
        let url = without_fragment(&self.url);
        let separator = if url.contains('?') { '&' } else { '?' };
        self.url = format!("{url}{separator}{}={}", encode(name), encode(value));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets a JSON body and its content type.
    pub fn json(self, value: &impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(value)?))
    }

    /// Sends the request and follows redirects. The host checks each one against the grants.
    pub fn send(mut self) -> Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_once()?;
            let (301..=303 | 307 | 308, Some(location)) = (response.status, response.header("location")) else {
                return Ok(response);
            };
            let from = Target::parse(&self.url)?;
            self.url = from.join(location);
            let to = Target::parse(&self.url)?;
            if (from.https, from.authority) != (to.https, to.authority) {
                self.headers.retain(|(name, _)| name != "authorization" && name != "cookie");
            }
            // RFC 9110, 15.4: only 307 and 308 promise that the method is kept.
            if (response.status == 303 && self.method != "HEAD") || (response.status < 303 && self.method == "POST") {
                self.method = "GET".into();
                self.body.clear();
                self.headers.retain(|(name, _)| !name.starts_with("content-"));
            }
        }
        Err(format!("more than {MAX_REDIRECTS} redirects, the last to {}", self.url).into())
    }

    /// Sends the request and gives the first response, even if that is a redirect.
    pub fn send_once(&self) -> Result<Response> {
        host::send(self, &Target::parse(&self.url)?)
    }
}

/// A response, read whole.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Names in lower case, and values.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

impl Response {
    /// A response with no headers, for tests.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// The first header with this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The response if its status is 2xx, or else an error with the start of the body.
    pub fn success(self) -> Result<Self> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let start: String = self.text().chars().take(200).collect();
        Err(format!("the server answered {}: {start}", self.status).into())
    }

    /// The body as UTF-8, with anything else replaced.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_slice(&self.body)?)
    }
}

/// A URL in the parts that `wasi:http` takes. The host does the real parsing.
pub(crate) struct Target {
    pub(crate) https: bool,
    pub(crate) authority: String,
    pub(crate) path_and_query: String,
}

impl Target {
    fn parse(url: &str) -> Result<Self> {
        let (https, rest) = match without_fragment(url.trim()).split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (true, rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (false, rest),
            _ => return Err(format!("`{url}` does not start with http:// or https://").into()),
        };
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let slash = if path.starts_with('/') { "" } else { "/" };
        let path = percent_encode(path, |byte| byte.is_ascii_graphic() && !b"\"<>`".contains(&byte));
        Ok(Self { https, authority: authority.to_owned(), path_and_query: format!("{slash}{path}") })
    }

    /// Resolves a `Location` against this URL.
    fn join(&self, location: &str) -> String {
        let scheme = if self.https { "https" } else { "http" };
        let path = self.path_and_query.split('?').next().unwrap_or_default();
        let base = match location.as_bytes() {
            [b'/', b'/', ..] => return format!("{scheme}:{location}"),
            [b'/', ..] => "",
            [b'?', ..] => path,
            _ if location.split(['/', '?']).next().is_some_and(|first| first.contains(':')) => {
                return location.to_owned();
            }
            _ => &path[..path.rfind('/').map_or(0, |slash| slash + 1)],
        };
        format!("{scheme}://{}{base}{location}", self.authority)
    }
}

fn without_fragment(url: &str) -> &str {
    url.split_once('#').map_or(url, |(before, _)| before)
}

fn percent_encode(text: &str, keep: impl Fn(u8) -> bool) -> String {
    let encode = |byte| if keep(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    text.bytes().map(encode).collect()
}
