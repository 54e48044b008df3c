//! Takes exception handling out of a module, as the Wasmtime inside componentize-py does not have it.
//!
//! Instructions are overwritten where they stand, so each function keeps its size and its number.

use super::sections::{TAGS, map_sections};
use anyhow::Result;
use std::ops::Range;
use wasmparser::{FunctionBody, Operator, Parser, Payload};

const NO_LOCALS: u8 = 0;
const UNREACHABLE: u8 = 0x00;
const NOP: u8 = 0x01;
const BLOCK: u8 = 0x02;
const END: u8 = 0x0b;

/// A range of the module, which is to begin with this byte and have only `nop` after it.
type Overwrite = (Range<usize>, u8);

/// Each `try` of the older proposal becomes a plain block, and each `throw` a trap. So no handler could ever run.
pub(super) fn without_handlers(module: &[u8]) -> Result<Vec<u8>> {
    overwritten(module, |body| {
        // For each open block, this has where its first handler began.
        let (mut blocks, mut overwrites) = (Vec::<Option<usize>>::new(), Vec::new());
        let mut reader = body.get_operators_reader()?;
        while !reader.eof() {
            let (operator, start) = reader.read_with_offset()?;
            let whole = start..reader.original_position();
            match operator {
                Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } => blocks.push(None),
                Operator::Try { .. } => {
                    blocks.push(None);
                    overwrites.push((start..start + 1, BLOCK));
                }
                Operator::Catch { .. } | Operator::CatchAll => {
                    blocks.last_mut().map(|handlers| handlers.get_or_insert(start));
                }
                Operator::Delegate { .. } => {
                    blocks.pop();
                    overwrites.push((whole, END));
                }
                Operator::Throw { .. } | Operator::Rethrow { .. } => overwrites.push((whole, UNREACHABLE)),
                Operator::End => overwrites.extend(blocks.pop().flatten().map(|handlers| (handlers..start, NOP))),
                Operator::TryTable { .. } => {
                    anyhow::bail!("it handles exceptions in a way that toolcell cannot remove")
                }
                _ => {}
            }
        }
        Ok(overwrites)
    })
}

/// Each function that throws or catches traps instead. The builder links this copy, and then puts the real code back.
pub(crate) fn without_throwing_functions(module: &[u8]) -> Result<Vec<u8>> {
    let module = overwritten(module, |body| {
        let operators = body.get_operators_reader()?.into_iter().collect::<Result<Vec<_>, _>>()?;
        let throws = operators.iter().any(|it| matches!(it, Operator::TryTable { .. } | Operator::Throw { .. }));
        // Its locals go too, as one may hold an exception. Its last `end` stays.
        let Range { start, end } = body.range();
        Ok(if throws { vec![(start..start + 1, NO_LOCALS), (start + 1..end - 1, UNREACHABLE)] } else { Vec::new() })
    })?;
    map_sections(&module, |_, id, content| Ok((id != TAGS).then(|| content.to_vec())))
}

fn overwritten(module: &[u8], plan: impl Fn(&FunctionBody) -> Result<Vec<Overwrite>>) -> Result<Vec<u8>> {
    let mut changed = module.to_vec();
    for payload in Parser::new(0).parse_all(module) {
        let Payload::CodeSectionEntry(body) = payload? else { continue };
        for (range, opcode) in plan(&body)? {
            changed[range.clone()].fill(NOP);
            changed[range.start] = opcode;
        }
    }
    Ok(changed)
}
