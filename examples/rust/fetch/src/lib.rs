//! Reads pages from the origins that the operator granted.

use toolcell_sdk::{Result, export, http, tool};

/// Fetches a URL and gives its body as text. Only some sites are allowed.
#[tool(read_only, open_world)]
fn get(
    /// An http or https URL.
    url: &str,
    /// The character to start at, to read on where a long page was cut (default 0).
    start: Option<usize>,
    /// The most characters to return (default 20000).
    length: Option<usize>,
) -> Result<String> {
    let page = http::get(url).header("user-agent", "toolcell-fetch").send()?.success()?.text();
    let (start, length) = (start.unwrap_or(0), length.unwrap_or(20_000));
    let mut characters = page.chars().skip(start);
    let mut part: String = characters.by_ref().take(length).collect();
    if characters.next().is_some() {
        part += &format!("\n[There is more; pass start = {}.]", start + length);
    }
    Ok(part)
}

export!(get);

#[test]
fn a_long_page_says_where_to_read_on() {
    toolcell_sdk::testing::serve_http(|_| http::Response::new(200, "abcdef"));
    assert_eq!(get("https://example.com", Some(1), Some(2)).unwrap(), "bc\n[There is more; pass start = 3.]");
    assert_eq!(get("https://example.com", Some(3), None).unwrap(), "def");
}
