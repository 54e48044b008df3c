//! The difference between two pins of a component, for a person to review.

use super::show;
use super::terminal::{BAD, BOLD, GOOD};
use indexmap::IndexSet;
use toolcell_core::ComponentName;
use toolcell_core::{Entry, Listing, text, text_of};
use toolcell_server::config::Config;
use toolcell_server::review::Pin;

/// Entries are shown whole, since a model reads all of them.
pub(super) fn describe(name: &str, old: Option<&Pin>, new: Option<&Pin>, config: &Config) -> String {
    let component = ComponentName::from_key(name);
    let settings = config.settings(&component);
    let grants = settings.grants();
    let facts = |pin: &Pin| facts(pin, &show::with_listed_names(&pin.listing, &component, settings));
    let name = text::name(name);
    let mut lines = vec![match (old, new) {
        (Some(old), Some(new)) => {
            format!("{BOLD}{name} has changed{BOLD:#}\n  from {}\n  to   {}", old.digest, new.digest)
        }
        (None, Some(new)) => format!("{BOLD}{name} is new{BOLD:#}\n  {}", new.digest),
        _ => return format!("{BOLD}{name} is gone{BOLD:#}\n"),
    }];
    let [old, new] = [old, new].map(|pin| pin.map(facts).unwrap_or_default());
    for (these, others, style, sign) in [(&old, &new, BAD, '-'), (&new, &old, GOOD, '+')] {
        let only_here = these.iter().filter(|fact| !others.contains(*fact));
        lines.extend(only_here.map(|fact| format!("  {style}{sign}{style:#} {}", show::indent(fact, 4).trim_start())));
    }
    // Grants hang on the name, so they pass to whichever file has it.
    if !grants.is_empty() {
        lines.push(format!(
            "  {BOLD}It gets what the config grants `{name}`:{BOLD:#} {}",
            text::line(&grants.join(", "), 4000)
        ));
    }
    lines.join("\n") + "\n"
}

fn facts(pin: &Pin, listing: &Listing) -> IndexSet<String> {
    let fact = |noun: &str, entry: &Entry| {
        let members = entry.iter().filter(|(key, _)| *key != "name");
        let members: String = members.map(|(key, value)| format!("\n{}: {value}", text::name(key))).collect();
        format!("{noun} {}{}", text::name(text_of(entry, "name")), text::visible_json(&members))
    };
    let entries = listing.lists().into_iter().flat_map(|(noun, all)| all.iter().map(move |it| fact(noun, it)));
    let about = &listing.about;
    (pin.imports.iter().map(|import| format!("import {}", text::line(import, 400))))
        .chain(
            pin.package
                .iter()
                .map(|it| text::line(&format!("package {} {} {}", it.name, it.version, it.integrity), 600)),
        )
        .chain(pin.signer.iter().map(|signer| format!("signed by {signer}")))
        .chain(about.instructions.iter().map(|words| format!("instructions\n{}", text::block(words))))
        .chain(about.instances().map(String::from))
        .chain(about.needs.iter().map(|need| format!("needs {need}")))
        .chain(about.lists.iter().map(|name| format!("lists the resources of {} on request", text::name(name))))
        .chain(entries)
        .collect()
}
