//! What a guest's result must pass before it leaves: it speaks only for its component, and is paid for.

use super::{CallError, CallInfo, CallOutcome};
use crate::apps;
use crate::catalog::{Catalog, Item, Snapshot};
use crate::outcome::{Complete, Failure};
use toolcell_core::lane::LARGE;
use toolcell_core::{CallScope, Denial, Fault, Input, text};

pub(super) fn accept(
    catalog: &Catalog,
    CallInfo { item, caller, .. }: &CallInfo,
    input: &Input,
    mut result: Complete,
    scope: &CallScope,
) -> Result<CallOutcome, CallError> {
    if let Input::Resource { uri, .. } = input {
        check_ownership(&catalog.now_for(caller), item, uri, &result)?;
        apps::finish_pages(&mut result, item.entry(), &item.component.prefix);
    }
    for Denial { request, remedy } in apps::restrict_result(&mut result, &item.component.settings) {
        scope.usage.deny(request, remedy);
    }
    let reply_memory = (result.size > LARGE).then(|| scope.memory.charge_totals(result.json_length())).transpose()?;
    Ok(CallOutcome::Complete { result, reply_memory })
}

/// A client files what it reads under the URI that comes with it, so that must not be another component's.
fn check_ownership(snapshot: &Snapshot, item: &Item, asked: &str, result: &Complete) -> Result<(), CallError> {
    let parts = result.members["contents"].as_array().filter(|parts| !parts.is_empty());
    let parts = parts.ok_or(CallError::Failed(Failure::NotFound))?;
    let mut others = parts.iter().filter_map(|part| part["uri"].as_str()).filter(|uri| *uri != asked);
    match others.find(|uri| snapshot.is_claimed_against(uri, item.owner())) {
        Some(uri) => {
            Err(Fault::invalid_result(format_args!("`{}` is another component's URI", text::name(uri))).into())
        }
        None => Ok(()),
    }
}
