//! Converts a module that was built for Emscripten into one for WASI.
//!
//! The two share Python's API and most of their C library, but not all: a clock's id is a number in one and a pointer
//! in the other. Such a module would link and then go wrong, so each import must be on a list.

use super::exceptions::without_handlers;
use super::sections::{CUSTOM, EXPORTS, IMPORTS, TAGS, list, map_sections, number, with_length};
use anyhow::{Result, ensure};
use std::collections::{BTreeSet, HashMap};
use toolcell_core::{Digest, text};
use wasmparser::{BinaryReader, Import, Parser, Payload, TypeRef, Validator, WasmFeatures};

const KNOWN_IMPORTS: &str = include_str!("known_imports.txt");
/// What the shim exports in place of a function of Emscripten's has this before its name.
const SHIM_PREFIX: &str = "emscripten_";
const MEMORY_INFO: u8 = 1;

pub(crate) fn from_emscripten(module: &[u8]) -> Result<Vec<u8>> {
    let mut names = Names::of(module)?;
    let converted = map_sections(&without_handlers(module)?, |payload, id, content| {
        Ok(match (id, payload) {
            (IMPORTS, Payload::ImportSection(imports)) => {
                let imports = imports.clone().into_imports_with_offsets().collect::<Result<Vec<_>, _>>()?;
                let ends =
                    imports.iter().skip(1).map(|(start, _)| *start).chain(payload.as_section().map(|it| it.1.end));
                let kept = imports.iter().zip(ends).filter(|((_, import), _)| !matches!(import.ty, TypeRef::Tag(_)));
                let renamed = kept.map(|((start, import), end)| names.import(import, &module[*start..end]));
                Some(list(&renamed.collect::<Result<Vec<_>>>()?))
            }
            (EXPORTS, Payload::ExportSection(_)) => Some(names.exports(content)?),
            (CUSTOM, Payload::CustomSection(section)) if section.name() == "dylink.0" => Some(dylink(section.data())?),
            (CUSTOM | TAGS, _) => None,
            _ => Some(content.to_vec()),
        })
    })?;
    let unknown: Vec<_> = names.unknown.iter().take(10).map(String::as_str).collect();
    ensure!(unknown.is_empty(), "it imports {}, which may mean something else in a cell", unknown.join(", "));
    Validator::new_with_features(WasmFeatures::WASM2 | WasmFeatures::EXTENDED_CONST).validate_all(&converted)?;
    Ok(converted)
}

struct Names<'a> {
    /// Each known import, with the prefix that it gets.
    known: HashMap<&'static str, &'static str>,
    exported: BTreeSet<&'a str>,
    /// The linker has one space of names, so those of the module's own are made unique with this.
    own_prefix: String,
    unknown: BTreeSet<String>,
}

impl<'a> Names<'a> {
    fn of(module: &'a [u8]) -> Result<Self> {
        let (mut known, mut prefix) = (HashMap::new(), "");
        for word in KNOWN_IMPORTS.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace) {
            match word {
                "[shim]" => prefix = SHIM_PREFIX,
                name => drop(known.insert(name, prefix)),
            }
        }
        let mut exported = BTreeSet::new();
        for payload in Parser::new(0).parse_all(module) {
            let Payload::ExportSection(exports) = payload? else { continue };
            exported = exports.into_iter().map(|export| Ok(export?.name)).collect::<Result<_>>()?;
        }
        let own_prefix = format!("{}:", &Digest::of(module).hex()[..12]);
        Ok(Self { known, exported, own_prefix, unknown: BTreeSet::new() })
    }

    /// `entry` is the import as it is encoded: two names, and then its type.
    fn import(&mut self, import: &Import, entry: &[u8]) -> Result<Vec<u8>> {
        let mut reader = BinaryReader::new(entry, 0);
        let _names = (reader.read_string()?, reader.read_string()?);
        let is_symbol = ["env", "GOT.mem", "GOT.func"].contains(&import.module);
        let is_python = import.name.trim_start_matches('_').starts_with("Py");
        let prefix = match self.known.get(import.name) {
            _ if is_symbol && self.exported.contains(import.name) => self.prefix_of_export(import.name),
            Some(prefix) if is_symbol => prefix,
            None if is_symbol && is_python => "",
            _ => {
                self.unknown.insert(format!("`{}`", text::name(import.name)));
                ""
            }
        };
        let name = with_length(format!("{prefix}{}", import.name).as_bytes());
        Ok([&with_length(import.module.as_bytes()), &name, &entry[reader.current_position()..]].concat())
    }

    fn exports(&self, section: &[u8]) -> Result<Vec<u8>> {
        const TAG: u8 = 4;
        let (mut reader, mut exports) = (BinaryReader::new(section, 0), Vec::new());
        for _ in 0..reader.read_var_u32()? {
            let (name, kind, index) = (reader.read_string()?, reader.read_u8()?, reader.read_var_u32()?);
            let name = with_length(format!("{}{name}", self.prefix_of_export(name)).as_bytes());
            exports.extend((kind != TAG).then(|| [name, vec![kind], number(index as usize)].concat()));
        }
        Ok(list(&exports))
    }

    /// Python and the linker look for some exports by their names.
    fn prefix_of_export(&self, name: &str) -> &str {
        if name.starts_with("PyInit_") || name.starts_with("__wasm_") { "" } else { &self.own_prefix }
    }
}

/// Keeps only the sizes of the module's memory and table. The rest speaks of names that have changed.
fn dylink(section: &[u8]) -> Result<Vec<u8>> {
    let mut reader = BinaryReader::new(section, 0);
    ensure!(reader.read_u8()? == MEMORY_INFO, "it does not say how much memory it needs");
    let length = reader.read_var_u32()?;
    Ok([with_length(b"dylink.0"), vec![MEMORY_INFO], with_length(reader.read_bytes(length as usize)?)].concat())
}
