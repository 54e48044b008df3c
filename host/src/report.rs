//! What `inspect` and `add` say of a component.

use super::show;
use super::terminal::{BOLD, DIM, GOOD, WARN};
use serde::Serialize;
use std::fmt;
use toolcell_core::{ComponentName, Digest, Isolation, Listing, text, text_of};
use toolcell_server::config::{self, Config};
use toolcell_server::review::{Build, Kind, Package, confinement_lacking, refusable, rewrite_for_clients};

/// Some clients allow this much for the server's name and the tool's together.
const MAX_NAME: usize = 60 - "toolcell".len();

#[derive(Serialize)]
pub(super) struct Report<'a> {
    name: String,
    kind: Kind,
    digest: &'a Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<&'a Package>,
    isolation: String,
    listing: Listing,
    imports: &'a [String],
    capabilities: Vec<Capability>,
    /// What the config grants it now.
    grants: Vec<String>,
    warnings: Vec<String>,
    /// A section for the config.
    config: String,
}

/// Something that a component imports and that needs a grant.
#[derive(Serialize)]
struct Capability {
    name: &'static str,
    granted: bool,
    /// The config line, if one can grant it.
    #[serde(skip)]
    example: Option<&'static str>,
}

impl<'a> Report<'a> {
    pub(super) fn of(build: &'a Build, config: &Config) -> Self {
        let (name, description) = (ComponentName::of_file(&build.path), &build.description);
        let settings = config.settings(&name);
        // Such a file runs as a server does. To its user it is what the Rust SDK's files are.
        let kind = if build.is_of_sdk() { Kind::Toolcell } else { description.kind };
        let through_dialect = ["wasi:keyvalue/", "toolcell:mcp/calls"].into_iter().filter(|_| build.is_of_sdk());
        let imports: Vec<_> = description.imports.iter().map(String::as_str).chain(through_dialect).collect();
        let capabilities = capabilities(&imports, settings);
        let missing = capabilities.iter().filter(|it| !it.granted).filter_map(|it| it.example);
        let about = match kind {
            Kind::Command => Some(r#"description = "What it does, for the model""#),
            Kind::Server if settings.cell.args.is_empty() => Some(r#"args = ["--option", "value"]"#),
            _ => None,
        };
        let lines: String = about.into_iter().chain(missing).map(|line| format!("\n# {line}")).collect();
        let prefix = settings.prefix.as_deref().unwrap_or(name.as_str());
        let lacking = confinement_lacking().filter(|_| settings.limits().isolation == Isolation::Process);
        let no_wall = lacking.map(|lacking| format!("it cannot run in a confined process here, as {lacking}"));
        Self {
            config: format!("[components.{name}]{lines}"),
            warnings: description
                .notes
                .iter()
                .chain(&build.maker_notes)
                .cloned()
                .chain(refusals(prefix, &description.listing))
                .chain(no_wall)
                .collect(),
            name: name.to_string(),
            kind,
            digest: &build.digest,
            package: build.package.as_ref(),
            isolation: settings.limits().isolation.to_string(),
            listing: show::with_listed_names(&description.listing, &name, settings),
            imports: &description.imports,
            capabilities,
            grants: settings.grants(),
        }
    }
}

fn capabilities(imports: &[&str], settings: &config::Settings) -> Vec<Capability> {
    let all: [(_, &[&str], _, _); 6] = [
        (
            "files",
            &["wasi:filesystem/", "wasi_snapshot_preview1::path_", "wasi_unstable::path_"],
            !settings.folders.is_empty(),
            Some(r#"fs = [{ host = "./data", guest = "/data" }]"#),
        ),
        (
            "http",
            &["wasi:http/outgoing-handler", "wasi:http/client", "extism:host/env::http_request"],
            !settings.http.is_empty(),
            Some(r#"http = ["https://api.example.com"]"#),
        ),
        (
            "environment",
            &[
                "wasi:cli/environment",
                "wasi:config/",
                "wasi_snapshot_preview1::environ_",
                "wasi_unstable::environ_",
                "extism:host/env::config_get",
            ],
            !settings.cell.env.is_empty(),
            Some(r#"env = { NAME = "value" }"#),
        ),
        ("keyvalue", &["wasi:keyvalue/"], settings.keyvalue.is_some(), Some("keyvalue = true")),
        ("calls", &["toolcell:mcp/calls"], !settings.calls.is_empty(), Some(r#"calls = ["component/*"]"#)),
        ("sockets", &["wasi:sockets/"], false, None),
    ];
    let is_imported =
        |starts: &[&str]| imports.iter().any(|import| starts.iter().any(|start| import.starts_with(start)));
    let imported = all.into_iter().filter(|(_, starts, ..)| is_imported(starts));
    imported.map(|(name, _, granted, example)| Capability { name, granted, example }).collect()
}

/// Tools with the same reasons share a line, as a server's SDK gives all of them the same.
fn refusals(prefix: &str, listing: &Listing) -> Vec<String> {
    let mut by_reasons = indexmap::IndexMap::<_, Vec<String>>::new();
    for mut tool in listing.tools.iter().cloned() {
        rewrite_for_clients(&mut tool);
        let (name, schemas) = (text_of(&tool, "name"), ["inputSchema", "outputSchema"].map(|key| tool.get(key)));
        let mut found: std::collections::BTreeSet<_> = schemas.into_iter().flatten().flat_map(refusable).collect();
        found.extend(name.contains('.').then_some("a dot in its name"));
        found.extend((prefix.len() + 1 + name.len() > MAX_NAME).then_some("a long name"));
        if !found.is_empty() {
            by_reasons.entry(Vec::from_iter(found).join("; ")).or_default().push(format!("`{name}`"));
        }
    }
    let line = |(reasons, names): (String, Vec<String>)| {
        let subject = if names.len() == 1 { "it has" } else { "each has" };
        format!("some clients refuse {}, as {subject} {reasons}", names.join(", "))
    };
    by_reasons.into_iter().map(line).collect()
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            Kind::Toolcell => "a component written for toolcell",
            Kind::Plain => "a plain component",
            Kind::Command => "a WASI command",
            Kind::Server => "an MCP server on stdio",
            Kind::Act => "a provider of ACT tools",
            Kind::Extism => "an Extism plug-in",
            Kind::HttpServer => "an MCP server with an HTTP handler",
        };
        let from =
            self.package.map(|it| format!(", made of {}", text::line(&format!("{} {}", it.name, it.version), 300)));
        let version = self.listing.about.version.as_ref().map(|version| format!(", version {version}"));
        let from = from.or(version).unwrap_or_default();
        writeln!(
            f,
            "{BOLD}{}{BOLD:#} is {kind}{from}\n{}\n\n{}",
            self.name,
            self.digest,
            show::listing(&self.listing)
        )?;
        let about = &self.listing.about;
        if let Some(instances) = about.instances() {
            writeln!(f, "\nIt declares that it {instances}. {DIM}`keep` in the config overrules that.{DIM:#}")?;
        }
        if let Some(instructions) = &about.instructions {
            writeln!(f, "\n{BOLD}Instructions for the model{BOLD:#}\n{}", show::indent(instructions, 2))?;
        }
        if !about.needs.is_empty() {
            writeln!(f, "\n{BOLD}It asks for{BOLD:#} {DIM}(`toolcell grant {}` goes through these){DIM:#}", self.name)?;
            about.needs.iter().try_for_each(|need| writeln!(f, "  {need}"))?;
        }
        writeln!(
            f,
            "\n{BOLD}Capabilities{BOLD:#} {DIM}(a language's runtime often imports more than the tool uses){DIM:#}"
        )?;
        for Capability { name, granted, example } in &self.capabilities {
            match (granted, example) {
                (true, _) => writeln!(f, "  {name:12} imported, {GOOD}granted{GOOD:#}"),
                (false, Some(_)) => writeln!(f, "  {name:12} imported, {WARN}not granted{WARN:#}"),
                (false, None) => writeln!(f, "  {name:12} imported, never granted"),
            }?;
        }
        let grants = if self.grants.is_empty() { "nothing".into() } else { self.grants.join(", ") };
        writeln!(f, "  The config grants it {}.", text::line(&grants, 4000))?;
        writeln!(f, "  Its isolation is {:?}.", self.isolation)?;
        if !self.warnings.is_empty() {
            writeln!(f, "\n{WARN}Warnings{WARN:#}\n{}", show::indent(&self.warnings.join("\n"), 2))?;
        }
        write!(f, "\n{BOLD}For the config{BOLD:#} {DIM}(take the # off what it should have){DIM:#}\n{}", self.config)
    }
}
