//! A pattern for the tools, prompts and resources that someone may use.

use super::ComponentName;
use crate::parsed_setting;
use std::str::FromStr;

parsed_setting!(Allow: "string");

/// `component/item`, where either part may be `*`.
#[derive(Clone, Debug, PartialEq)]
pub struct Allow {
    pub component: Option<ComponentName>,
    item: Option<String>,
}

impl Allow {
    pub fn matches(&self, component: &ComponentName, item: &str) -> bool {
        self.component.as_ref().is_none_or(|name| name == component)
            && self.item.as_ref().is_none_or(|name| name == item)
    }

    /// The pattern for what both of them match, if there is any such thing.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        fn part<T: Clone + PartialEq>(one: &Option<T>, other: &Option<T>) -> Option<Option<T>> {
            (one.is_none() || other.is_none() || one == other).then(|| one.clone().or(other.clone()))
        }
        Some(Self { component: part(&self.component, &other.component)?, item: part(&self.item, &other.item)? })
    }

    /// How many of its two parts are `*`.
    pub fn breadth(&self) -> usize {
        usize::from(self.component.is_none()) + usize::from(self.item.is_none())
    }
}

impl std::fmt::Display for Allow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let component = self.component.as_ref().map_or("*", ComponentName::as_str);
        write!(f, "{component}/{}", self.item.as_deref().unwrap_or("*"))
    }
}

impl FromStr for Allow {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_part = |part: &str| part == "*" || !(part.is_empty() || part.contains('*'));
        let parts = if text == "*" { Some(("*", "*")) } else { text.split_once('/') };
        let (component, item) = parts
            .filter(|(component, item)| is_part(component) && is_part(item))
            .ok_or_else(|| format!("`{text}` must be like \"weather/forecast\", \"weather/*\" or \"*\""))?;
        Ok(Self {
            component: (component != "*").then(|| ComponentName::from_key(component)),
            item: (item != "*").then(|| item.to_owned()),
        })
    }
}
