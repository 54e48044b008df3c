//! Notices for the clients that subscribed to them.
//!
//! A component's lists are read once, when it is loaded. For resources that come and go, use a template.

use crate::host;

/// Tells subscribers that a resource of this component has changed.
pub fn resource_updated(uri: &str) {
    host::resource_updated(uri);
}

/// Tells clients to list the tools again.
pub fn tools_changed() {
    host::list_changed("tools");
}

/// Tells clients to list the prompts again.
pub fn prompts_changed() {
    host::list_changed("prompts");
}

/// Tells clients to list the resources again.
pub fn resources_changed() {
    host::list_changed("resources");
}
