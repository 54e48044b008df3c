//! How a component lies in an OCI artifact: as the CNCF's Wasm layout has it, and as people really push it.

use anyhow::{Context, Result};
use oci_client::annotations::ORG_OPENCONTAINERS_IMAGE_TITLE as TITLE;
use oci_client::client::{Config, ImageLayer};
use oci_client::manifest::{
    IMAGE_LAYER_MEDIA_TYPE, ImageIndexEntry, OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest,
};
use serde_json::json;
use std::time::SystemTime;
use toolcell_core::Digest;
use wasmparser::{Parser, Payload};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
/// The first is the CNCF's. Tools used the second before it, and Wassette takes the others too.
const LAYER_TYPES: [&str; 4] = [
    "application/wasm",
    oci_client::manifest::WASM_LAYER_MEDIA_TYPE,
    "application/vnd.wasm.component.v1",
    "application/vnd.bytecodealliance.wasm.component.layer.v0+wasm",
];

/// A plain `oras push` calls each file a tar archive, though it is none, and gives its name.
pub(super) fn wasm_layer(manifest: &OciImageManifest) -> Result<&OciDescriptor> {
    let is_wasm = |layer: &&OciDescriptor| {
        let title = layer.annotations.as_ref().and_then(|annotations| annotations.get(TITLE));
        let is_plain_file = layer.media_type == IMAGE_LAYER_MEDIA_TYPE && title.is_some_and(|it| it.ends_with(".wasm"));
        is_plain_file || LAYER_TYPES.contains(&layer.media_type.as_str())
    };
    only(manifest.layers.iter().filter(is_wasm))
        .context("it is no Wasm artifact, which has one layer of the type application/wasm, or one .wasm file")
}

/// An index may also list builds for other platforms, and attestations.
pub(super) fn wasm_manifest(entries: &[ImageIndexEntry]) -> Result<&ImageIndexEntry> {
    let is_for = |entry: &ImageIndexEntry, os: &str| {
        entry
            .platform
            .as_ref()
            .is_some_and(|it| it.os.to_string() == os && it.architecture.to_string().starts_with("wasm"))
    };
    let by_platform = ["wasip2", "wasip1", "wasi"].into_iter().find_map(|os| entries.iter().find(|it| is_for(it, os)));
    by_platform
        .or_else(|| only(entries.iter().filter(|entry| entry.platform.is_none())))
        .context("its index has no manifest for wasip2/wasm or wasip1/wasm; name one by its digest")
}

pub(super) fn artifact(
    bytes: Vec<u8>,
    title: &str,
    created: SystemTime,
) -> Result<(ImageLayer, Config, OciImageManifest)> {
    let (imports, exports) = interface(&bytes).context("it is no WebAssembly file")?;
    let is_component = Parser::is_component(&bytes);
    let mut config = json!({
        "created": humantime::format_rfc3339_seconds(created.max(SystemTime::UNIX_EPOCH)).to_string(),
        "architecture": "wasm",
        "os": if is_component { "wasip2" } else { "wasip1" },
        "layerDigests": [Digest::of(&bytes)],
    });
    if is_component {
        config["component"] = json!({ "exports": exports, "imports": imports });
    }
    let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
    let layer = ImageLayer::new(bytes, LAYER_TYPES[0].into(), Some([(TITLE.into(), title.into())].into()));
    let mut manifest = OciImageManifest::build(std::slice::from_ref(&layer), &config, None);
    manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
    Ok((layer, config, manifest))
}

/// The names that the outermost component imports and exports.
fn interface(bytes: &[u8]) -> wasmparser::Result<(Vec<String>, Vec<String>)> {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name.to_owned());
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name.to_owned());
                }
            }
            _ => {}
        }
    }
    Ok((imports, exports))
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
