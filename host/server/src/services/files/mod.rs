//! A guest's files. The server opens every one, so these rules hold for a worker that has been taken over as well.
//!
//! A guest sees one tree, which its [`table`] puts together from granted folders, a private `/tmp`, its own files, a
//! command's scratch folder and a server's [`home`].
//! [`walk`] follows a path through that tree one name at a time, and asks the [`guard`] at each.
//! [`operations`] and [`renames`] then act on the entry that the walk has ended at, within the call's [`quota`].

mod chmod;
mod guard;
mod home;
mod locks;
mod metadata;
mod modes;
mod node;
mod open_files;
mod operations;
mod overlay;
mod quota;
mod renames;
mod scratch_folder;
mod scratch_requests;
mod service;
mod setup;
mod table;
mod touch;
mod turn;
mod walk;
mod well_known;

pub use guard::is_guarded_path;
pub(crate) use home::Home;
pub(crate) use open_files::InstanceFiles;
pub(crate) use scratch_folder::{ScratchFolder, sweep_scratch_folders};
pub(super) use service::FileService;
pub(crate) use setup::FileSetup;
pub(crate) use table::about_folders;
pub(crate) use turn::FileTurns;
