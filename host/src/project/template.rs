//! A new project, with its own copy of the SDK, since that is on no registry.

use super::embedded::unpack;
use super::{Language, Source};
use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use std::path::{Path, PathBuf};

/// Its links to `wit/` and to the SDKs are followed here and by `cargo package`.
static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// The template's folder, the SDK's folder in it, and a file by which a copy of the SDK is known.
fn layout(language: Language) -> [&'static str; 3] {
    match language {
        Language::Rust => ["rust", "sdk", "src/bindings.rs"],
        Language::Ts => ["typescript", "sdk", "src/host.ts"],
        Language::Python => ["python", "toolcell", "_host.py"],
    }
}

pub(crate) fn create(folder: &Path, name: &str, language: Language) -> Result<()> {
    write(layout(language)[0].as_ref(), folder, name)
}

/// Replaces the project's copy of the SDK by the one that this binary carries. Gives its folder.
pub(crate) fn update_sdk(source: &Source) -> Result<PathBuf> {
    let [template, sdk, mark] = layout(source.language);
    let folder = source.path.join(sdk);
    ensure!(folder.join(mark).exists(), "{} is no copy of the SDK, so it is left alone", folder.display());
    std::fs::remove_dir_all(&folder)?;
    write(&Path::new(template).join(sdk), &folder, source.name.as_str())?;
    Ok(folder)
}

fn write(carried: &Path, folder: &Path, name: &str) -> Result<()> {
    // The SDK's copy is no part of our workspace.
    let fill = |text: &str| text.replace("{{name}}", name).replace("[lints]\nworkspace = true\n\n", "");
    let template = TEMPLATES.get_dir(carried).context("this build has no templates")?;
    unpack(template, folder, &fill).with_context(|| format!("cannot create {}", folder.display()))
}
