//! Gives a module a function that says how many parameters the function behind a pointer has.
//!
//! Many modules register a method or a getter that has fewer parameters than Python passes. Other processors let that
//! go, and WebAssembly traps. The shim asks this function, and puts an adapter before each such method.

use super::sections::{CODE, EXPORTS, FUNCTIONS, TYPES, map_sections, number, with_length};
use anyhow::{Context, Result};
use wasmparser::{BinaryReader, ElementItems, FuncType, Parser, Payload, TypeRef, ValType};

/// builders/python/shim/adapters.c looks for this name.
const EXPORTED_AS: &[u8] = b"toolcell_arity";
/// It is the answer for a pointer into another module, and for a function that no adapter could call.
const UNKNOWN: u8 = 4;

pub(crate) fn with_arities(module: &[u8]) -> Result<Vec<u8>> {
    let (mut types, mut functions, mut table) = (Vec::new(), Vec::new(), Vec::new());
    let mut globals = Vec::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::TypeSection(section) => types = section.into_iter_err_on_gc_types().collect::<Result<_, _>>()?,
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    match import? {
                        wasmparser::Import { ty: TypeRef::Func(ty), .. } => functions.push(ty),
                        wasmparser::Import { ty: TypeRef::Global(_), name, .. } => globals.push(name),
                        _ => {}
                    }
                }
            }
            Payload::FunctionSection(section) => functions.extend(section.into_iter().collect::<Result<Vec<_>, _>>()?),
            // A linker writes one segment, which begins at `__table_base`.
            Payload::ElementSection(section) => {
                if let Some(ElementItems::Functions(items)) = section.into_iter().next().transpose()?.map(|it| it.items)
                {
                    table = items.into_iter().collect::<Result<_, _>>()?;
                }
            }
            _ => {}
        }
    }
    let type_of = |function: &u32| types.get(*functions.get(*function as usize)? as usize);
    let arities: Vec<_> = table.iter().map(|function| type_of(function).map_or(UNKNOWN, arity)).collect();
    let table_base = globals.iter().position(|name| *name == "__table_base").context("it has no table of functions")?;
    map_sections(module, |_, id, content| {
        let entry = match id {
            // This is a function from one `i32` to another.
            TYPES => vec![0x60, 1, 0x7f, 1, 0x7f],
            FUNCTIONS => number(types.len()),
            EXPORTS => [with_length(EXPORTED_AS), vec![0], number(functions.len())].concat(),
            CODE => with_length(&body(table_base, &arities)),
            _ => return Ok(Some(content.to_vec())),
        };
        let mut reader = BinaryReader::new(content, 0);
        let count = number(reader.read_var_u32()? as usize + 1);
        Ok(Some([&count, &content[reader.current_position()..], &entry].concat()))
    })
}

fn arity(ty: &FuncType) -> u8 {
    let takes_pointers = ty.params().iter().all(|it| *it == ValType::I32) && ty.results() == [ValType::I32];
    if takes_pointers { ty.params().len().min(UNKNOWN.into()) as u8 } else { UNKNOWN }
}

/// A `br_table` leaves as many blocks as the answer is, and that number is returned after each of them.
fn body(table_base: usize, arities: &[u8]) -> Vec<u8> {
    let [no_locals, block, no_result, local_get, global_get, i32_sub] = [0, 0x02, 0x40, 0x20, 0x23, 0x6b];
    let [br_table, end, i32_const, give] = [0x0e, 0x0b, 0x41, 0x0f];
    let mut code = vec![no_locals];
    code.extend((0..=UNKNOWN).flat_map(|_| [block, no_result]));
    code.extend(
        [vec![local_get, 0, global_get], number(table_base), vec![i32_sub, br_table], with_length(arities)].concat(),
    );
    code.push(UNKNOWN);
    code.extend((0..=UNKNOWN).flat_map(|answer| [end, i32_const, answer, give]));
    code.push(end);
    code
}
