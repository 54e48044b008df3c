//! Getting components from where others have put them, and putting them there.

mod candidate;
mod download;
mod layout;
mod npm;
mod package_name;
mod provenance;
mod pypi;
mod referrers;
mod registry;
mod registry_login;
mod signature;
mod source;

pub(super) use candidate::Candidate;
pub(super) use provenance::noted_source;
pub(super) use registry::Registry;
pub(super) use source::Source;
