//! WIT doc comments, from a component's `package-docs` sections.

use serde_json::Value;

/// Read as loose JSON, because real sections do not always match their component's world.
pub(super) struct Docs(Vec<Value>);

impl Docs {
    pub(super) fn read(wasm: &[u8]) -> Self {
        let section = |payload| match payload {
            // A version byte comes first.
            wasmparser::Payload::CustomSection(section) if section.name() == "package-docs" => {
                serde_json::from_slice(section.data().get(1..)?).ok()
            }
            _ => None,
        };
        Self(wasmparser::Parser::new(0).parse_all(wasm).map_while(Result::ok).filter_map(section).collect())
    }

    pub(super) fn find(&self, interface: Option<&str>, function: &str) -> Option<&str> {
        let worlds = self.0.iter().flat_map(|package| members(&package["worlds"])).map(|(_, world)| world);
        let owners: Vec<&Value> = match interface {
            None => worlds.collect(),
            Some(wanted) => {
                let groups =
                    self.0.iter().chain(worlds).flat_map(|owner| [&owner["interfaces"], &owner["interface_exports"]]);
                groups
                    .flat_map(members)
                    .filter(|(name, _)| short_name(name) == wanted)
                    .map(|(_, interface)| interface)
                    .collect()
            }
        };
        let entries =
            owners.into_iter().flat_map(|owner| [&owner["func_exports"][function], &owner["funcs"][function]]);
        entries
            .filter_map(|entry| entry.as_str().or(entry["docs"].as_str()))
            .map(str::trim)
            .find(|text| !text.is_empty())
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// `example:shapes/area@1.0.0` is `area`.
pub(super) fn short_name(interface: &str) -> &str {
    let unversioned = interface.split('@').next().unwrap_or(interface);
    unversioned.rsplit(['/', ':']).next().unwrap_or(unversioned)
}
