//! What the record shows that a component was denied, as grants to offer.

use super::{Grant, Section};
use crate::host_variables::Setting;
use crate::record::Records;
use crate::terminal;
use anyhow::Result;
use indexmap::IndexSet;
use serde::Deserialize;
use std::path::Path;
use toolcell_core::{Allow, ComponentName, Digest, Lacking, Origin};
use toolcell_server::review::{is_guarded_path, shown};

/// A guest can fill the record with denials, and a person who is asked without end stops reading.
const MAX_OFFERS: usize = 20;

/// The latest come first. All projects share the record, so only the calls of this very file count.
pub(crate) fn offers_for_denials(
    mut records: Records,
    (name, digest): (&ComponentName, &Digest),
    section: &Section,
) -> Result<Vec<Grant>> {
    let (mut lacked, digest) = (IndexSet::new(), digest.to_string());
    while let Some(record) = records.next()? {
        if record["component"] == name.as_str() && record["digest"] == digest {
            for lacking in Vec::<Lacking>::deserialize(&record["lacking"]).unwrap_or_default() {
                lacked.insert_before(lacked.len(), lacking);
            }
            lacked.drain(..lacked.len().saturating_sub(MAX_OFFERS));
        }
    }
    let mut offers = Vec::new();
    for grant in lacked.into_iter().rev().filter_map(|lacking| grant_for(lacking, section)) {
        if !section.covers(&grant) && !offers.contains(&grant) {
            offers.push(grant);
        }
    }
    Ok(offers)
}

/// No offer has a wildcard, whatever the guest has asked for.
fn grant_for(lacking: Lacking, section: &Section) -> Option<Grant> {
    let exact = |origin: String| origin.parse::<Origin>().ok().filter(|origin| !origin.is_wildcard());
    Some(match lacking {
        Lacking::Origin(origin) => Grant::Origin { origin: exact(origin)?, is_private: false },
        Lacking::PrivateOrigin(origin) => Grant::Origin { origin: exact(origin)?, is_private: true },
        Lacking::OpenUrl(origin) => Grant::OpenUrl(exact(origin)?),
        Lacking::Path { ref path, write }
            if section.covers(&Grant::Folder { host: path.clone().into(), guest: None, write }) =>
        {
            return None;
        }
        Lacking::Path { path, write } => folder_for(Path::new(&path), write)?,
        Lacking::Writing(guest) => {
            let host = section.folder_of(&section.folder_at(&guest)?.1)?.host().to_owned();
            may_offer(&host.canonicalize().ok()?, true)?;
            Grant::Folder { guest: (host != Path::new(&guest)).then_some(guest), host, write: true }
        }
        Lacking::Variable(name) => {
            let is_name = !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-.".contains(&it));
            is_name.then(|| Grant::Variable { setting: Setting::FromEnv(name.clone()), name, only_to: None })?
        }
        Lacking::Calls(tool) => {
            tool.parse::<Allow>().is_ok_and(|it| it.breadth() == 0).then_some(Grant::Calls(tool))?
        }
        Lacking::Store => Grant::Store,
        Lacking::Sampling => Grant::Sampling,
        Lacking::Roots => Grant::Roots,
    })
}

/// Just what the guest has tried, or the folder in which it has tried to make something.
fn folder_for(tried: &Path, write: bool) -> Option<Grant> {
    let path = if write && !tried.exists() { tried.parent()? } else { tried };
    let Some(host) = path.canonicalize().ok().filter(|host| path.is_absolute() && (host.is_dir() || host.is_file()))
    else {
        let remedy = "To give it a folder there, pass --folder /PATH=FOLDER.";
        terminal::say(format_args!("It was denied {}, which is no path on this machine. {remedy}", shown(tried)));
        return None;
    };
    may_offer(&host, write)?;
    Some(Grant::Folder { guest: (host != path).then(|| path.to_string_lossy().into()), host, write })
}

fn may_offer(host: &Path, write: bool) -> Option<()> {
    let holds_home =
        std::env::home_dir().and_then(|home| home.canonicalize().ok()).is_some_and(|it| it.starts_with(host));
    if holds_home || host.parent().is_none() || is_guarded_path(host, write) {
        let why = "it holds credentials, runs code, or is too wide";
        terminal::say(format_args!("It was denied {}, which is not offered, as {why}.", shown(host)));
        return None;
    }
    Some(())
}
