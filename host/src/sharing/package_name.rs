//! Names a component after the package that it is made of.

/// The words in a package's name that say only that it is an MCP server.
const FILLER: [&str; 2] = ["mcp", "server"];

/// `parts` are the name's scope and the rest of it. The last of them that says anything gives the name.
pub(super) fn short_name<'a>(name: &str, parts: impl DoubleEndedIterator<Item = &'a str>) -> String {
    let telling = |part: &str| part.split('-').filter(|word| !FILLER.contains(word)).collect::<Vec<_>>().join("-");
    parts.rev().map(telling).find(|name| !name.is_empty()).unwrap_or_else(|| name.to_owned())
}
