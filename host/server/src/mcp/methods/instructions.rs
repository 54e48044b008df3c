//! The `instructions` of the handshake: the operator's own, and then each component's under its name.

use crate::catalog::Component;
use crate::mcp::request::Request;
use std::time::Duration;
use toolcell_core::List;

/// A client gets instructions only here, so the handshake waits for a baseline compile. An optimising one may take minutes.
const PATIENCE: Duration = Duration::from_secs(5);
/// No further component's instructions are added beyond this length.
const MAX_LENGTH: usize = 32 * 1024;

pub(super) async fn of(request: &Request<'_>) -> Option<String> {
    let catalog = &request.services.catalog;
    let _ = tokio::time::timeout(PATIENCE, catalog.when(|snapshot| snapshot.settled)).await;
    let snapshot = catalog.now();
    let is_usable = |component: &Component| {
        let mut entries = List::ALL
            .into_iter()
            .flat_map(|list| (0..component.len(list)).map(move |index| component.entry(list, index)));
        entries
            .any(|entry| request.exchange.caller.may_see(&component.policy.name, toolcell_core::text_of(entry, "name")))
    };
    let mut all = snapshot.instructions.clone().unwrap_or_default();
    for component in &snapshot.components {
        if let Some(text) =
            component.about.instructions.as_ref().filter(|_| all.len() < MAX_LENGTH && is_usable(component))
        {
            // Every line is quoted, so that none can pose as the operator's or as another component's.
            let quoted: String = text.lines().map(|line| format!("\n> {line}")).collect();
            all += &format!("\n\nThe component `{}` says of its own tools:{quoted}", component.policy.name);
        }
    }
    Some(all.trim_start().to_owned()).filter(|all| !all.is_empty())
}
