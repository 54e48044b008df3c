//! `Accept` and `Content-Type` (RFC 9110, 8.3 and 12.5.1).

use axum::body::Body;
use axum::response::Response;
use http::{HeaderMap, HeaderValue, StatusCode, header};

pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream";

pub(super) fn json_response(status: StatusCode, json: impl Into<Body>) -> Response {
    let mut response = Response::new(json.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

pub(super) struct Accepts {
    pub(super) json: bool,
    pub(super) events: bool,
    /// A client that does not name event streams most likely cannot read one, and gets none unasked.
    pub(super) names_events: bool,
}

impl Accepts {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let values = headers.get_all(header::ACCEPT).into_iter().filter_map(|value| value.to_str().ok());
        let ranges = values.flat_map(|value| value.split(',')).filter(|range| !range.trim().is_empty());
        // For each type, how exactly the best range names it and whether that range wants it.
        let mut json = None;
        let mut events = None;
        let mut is_silent = true;
        for range in ranges {
            is_silent = false;
            let mut parts = range.split(';').map(str::trim);
            let name = parts.next().unwrap_or_default();
            let is_wanted = !parts.any(is_zero_quality);
            for (best, names) in [(&mut json, ["*/*", "application/*", JSON]), (&mut events, ["*/*", "text/*", EVENTS])]
            {
                let exactness = names.iter().position(|known| known.eq_ignore_ascii_case(name));
                *best = exactness.map(|exactness| (exactness, is_wanted)).max(*best);
            }
        }
        let is_accepted = |best: Option<(usize, bool)>| best.map_or(is_silent, |(_, is_wanted)| is_wanted);
        Self { json: is_accepted(json), events: is_accepted(events), names_events: matches!(events, Some((1.., true))) }
    }
}

fn is_zero_quality(parameter: &str) -> bool {
    parameter.split_once('=').is_some_and(|(key, value)| key.eq_ignore_ascii_case("q") && value.parse() == Ok(0.0))
}

/// A body with no stated type is given the benefit of the doubt.
pub(super) fn is_json(headers: &HeaderMap) -> bool {
    headers.get(header::CONTENT_TYPE).is_none_or(|value| {
        let name = value.as_bytes().split(|byte| *byte == b';').next().unwrap_or_default();
        name.trim_ascii().eq_ignore_ascii_case(JSON.as_bytes())
    })
}
