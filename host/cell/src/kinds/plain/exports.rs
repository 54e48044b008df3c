//! Which of a component's functions become tools, and under what names.

use super::Function;
use super::docs::{Docs, short_name};
use super::streams::check_item;
use std::collections::HashMap;
use toolcell_core::{List, Offered, object};
use wasmtime::component::Component;
use wasmtime::component::types::{ComponentFunc, ComponentItem};

/// Adds to `functions` one for each tool offered.
pub(in crate::kinds) fn describe(component: &Component, wasm: &[u8], functions: &mut Vec<Function>) -> Offered {
    let exports = exports(component);
    let mut uses = HashMap::<_, usize>::new();
    for (_, name, _) in &exports {
        *uses.entry(name.as_str()).or_default() += 1;
    }
    let (docs, mut offered) = (Docs::read(wasm), Offered::default());
    for (interface, name, ty) in &exports {
        let short = interface.as_deref().map(short_name);
        let tool =
            short.filter(|_| uses[name.as_str()] > 1).map_or_else(|| name.clone(), |short| format!("{short}_{name}"));
        let function = Function::of(interface.as_deref(), name, ty, check_item)
            .map(|function| Function { tool: tool.clone(), ..function });
        let entry = function.as_ref().map_err(Clone::clone).map(|function| {
            let description = docs.find(short, name).map_or_else(|| function.to_string(), Into::into);
            let mut entry = object([
                ("name", tool.as_str().into()),
                ("description", description.into()),
                ("inputSchema", function.input_schema()),
            ]);
            entry.extend(function.output_schema().map(|schema| ("outputSchema".to_owned(), schema)));
            entry
        });
        offered.add(List::Tools, &tool, entry);
        // Of two functions that come to the same name, the first is listed.
        functions.extend(function.ok().filter(|_| functions.iter().all(|other| other.tool != tool)));
    }
    offered
}

fn exports(component: &Component) -> Vec<(Option<String>, String, ComponentFunc)> {
    let (engine, ty) = (component.engine(), component.component_type());
    let mut found = Vec::new();
    for (outer, item) in ty.exports(engine) {
        match item.ty {
            ComponentItem::ComponentFunc(ty) => found.push((None, outer.to_owned(), ty)),
            // WASI's own exports are entry points for other hosts, and `exports` is componentize-py's start-up.
            ComponentItem::ComponentInstance(interface) if !outer.starts_with("wasi:") && outer != "exports" => {
                for (name, item) in interface.exports(engine) {
                    if let ComponentItem::ComponentFunc(ty) = item.ty {
                        found.push((Some(outer.to_owned()), name.to_owned(), ty));
                    }
                }
            }
            _ => {}
        }
    }
    found
}
