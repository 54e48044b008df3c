//! What a worker process is told of its component's settings. Origins and secrets are not among it.

use super::{CommandSettings, Folder, KeyValueGrant, Limits, Secret, Settings, TypedCommand};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
pub struct WorkerSettings {
    /// The guest can read these anyway.
    env: BTreeMap<String, String>,
    folders: Vec<GuestFolder>,
    workdir: Option<GuestFolder>,
    success: Option<Vec<i32>>,
    commands: BTreeMap<String, TypedCommand>,
    has_keyvalue: bool,
}

/// The folder itself travels as an open file, so a worker needs no path of the host's.
#[derive(Serialize, Deserialize)]
struct GuestFolder {
    guest: String,
    write: bool,
}

impl WorkerSettings {
    /// The second part has the folders, in the order in which [`Self::resolve`] asks for them.
    pub fn of(settings: &Settings) -> (Self, Vec<&File>) {
        let command = &settings.command;
        let seen = |folder: &Folder| GuestFolder { guest: folder.guest.clone(), write: folder.write };
        let this = Self {
            env: settings.env.iter().map(|(name, value)| (name.clone(), value.expose().to_owned())).collect(),
            folders: settings.folders.iter().map(seen).collect(),
            workdir: command.workdir.as_ref().map(seen),
            success: command.success.clone(),
            commands: command.tools.clone(),
            has_keyvalue: settings.keyvalue.is_some(),
        };
        (this, settings.folders.iter().chain(&command.workdir).map(|folder| &*folder.handle).collect())
    }

    pub fn resolve(self, limits: Limits, mut next_folder: impl FnMut() -> io::Result<File>) -> io::Result<Settings> {
        let mut open = |GuestFolder { guest, write }| {
            io::Result::Ok(Folder {
                handle: Arc::new(next_folder()?),
                guest,
                write,
                host: PathBuf::new(),
                place: String::new(),
            })
        };
        Ok(Settings {
            limits,
            env: self.env.into_iter().map(|(name, value)| (name, Secret(value))).collect(),
            folders: self.folders.into_iter().map(&mut open).collect::<Result<_, _>>()?,
            command: CommandSettings {
                workdir: self.workdir.map(open).transpose()?,
                success: self.success,
                tools: self.commands,
            },
            keyvalue: self.has_keyvalue.then(KeyValueGrant::default),
            ..Settings::default()
        })
    }
}
