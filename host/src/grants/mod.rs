//! Gives and takes grants in the text of a config, and keeps its comments and its layout.

mod adding;
mod denied;
mod grant;
mod removing;
mod section;

pub(crate) use denied::offers_for_denials;
pub(crate) use grant::Grant;
pub(crate) use removing::{GRANT_KEYS, Granted};
pub(crate) use section::Section;
