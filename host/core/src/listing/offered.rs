//! A guest's lists as it gave them, before anything has been checked.

use super::Entry;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub const ALL: [Self; 4] = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];
}

#[derive(Default, Serialize, Deserialize)]
pub struct Offered {
    pub offers: Vec<Offer>,
    /// What the guest says about itself, as JSON.
    pub about: Option<String>,
    /// Why the lists may be empty. It is shown only if they are.
    pub failure: Option<String>,
    /// Whether that is a mistake in its code, which no setting could mend.
    pub is_mistake: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub list: List,
    pub name: String,
    /// The error says why the guest's words make no entry.
    pub entry: Result<Entry, String>,
}

impl Offered {
    pub fn add(&mut self, list: List, name: &str, entry: Result<Entry, String>) {
        self.offers.push(Offer { list, name: name.into(), entry });
    }

    /// Adds an entry as MCP writes it.
    pub fn add_value(&mut self, list: List, entry: serde_json::Value) {
        let name = entry["name"].as_str().unwrap_or_default().to_owned();
        self.add(list, &name, serde_json::from_value(entry).map_err(|_| "it is no JSON object".into()));
    }
}
