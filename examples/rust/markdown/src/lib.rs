//! Markdown to HTML.

use pulldown_cmark::{Options, Parser, html};
use toolcell_sdk::{export, tool};

/// Converts Markdown to HTML, with tables, footnotes, task lists and strikethrough.
/// HTML inside the Markdown passes through as it is.
#[tool(read_only, open_world = false)]
fn to_html(markdown: &str) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let mut page = String::new();
    html::push_html(&mut page, Parser::new_ext(markdown, options));
    page
}

export!(to_html);

#[test]
fn extensions_are_on() {
    assert_eq!(to_html("~~a~~ *b*"), "<p><del>a</del> <em>b</em></p>\n");
}
