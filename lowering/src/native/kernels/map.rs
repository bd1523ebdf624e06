//! One pass over the elements of a flat view, whose items are those elements.

use mnc_runtime::abi::Service;

use super::body::{Body, Span};
use super::elementwise;
use super::reduce::Reducer;
use crate::native::emit::{Ty, Val};
use crate::native::launch::{Access, Instruction, Program, header};

/// Runs the program on each element, and stores or reduces what it gives. The last word of a
/// reduction is the number of elements.
pub fn map<'b>(body: &Body<'b>, program: &Program) {
    let reducer = program.reduction.map(|kind| Reducer::new(body, kind));
    let lanes = body.lanes;
    // Loaded ahead, because LLVM cannot tell that the stores leave them alone.
    let invariant = |instruction: &Instruction| match *instruction {
        Instruction::Word(word) => Some(body.words[word].to_int(32).splat(lanes)),
        Instruction::Load { buffer, access: Access::Only } => {
            Some(body.buffers[buffer].read(Ty::I32).splat(lanes))
        }
        _ => None,
    };
    let invariants: Vec<_> = program.instructions.iter().map(invariant).collect();
    let pass = |row: Option<(Val<'b>, Val<'b>)>, columns: Span<'b>, carried: &[Val<'b>]| {
        let span = row.map_or(columns, |(_, first)| columns.shifted(first));
        let mut values: Vec<Val> = Vec::new();
        for (instruction, &invariant) in program.instructions.iter().zip(&invariants) {
            values.push(invariant.unwrap_or_else(|| match (instruction, row) {
                (Instruction::Apply(kind, operands), _) => elementwise::apply(
                    body,
                    *kind,
                    &Vec::from_iter(operands.iter().map(|&at| values[at])),
                ),
                (&Instruction::Load { buffer, access }, _) => {
                    let buffer = body.buffers[buffer];
                    match (access, row) {
                        (Access::Either(count), _) => {
                            body.load_or_repeat(buffer, body.words[count], span)
                        }
                        (Access::ByRow, Some((row, _))) => {
                            buffer.at(row).read(Ty::I32).splat(lanes)
                        }
                        (Access::ByColumn, _) => columns.load(buffer),
                        _ => span.load(buffer),
                    }
                }
                (Instruction::Word(_), _) => unreachable!("a word is invariant"),
            }));
        }
        let result = values[values.len() - 1];
        let Some(reducer) = &reducer else {
            body.store(span, result);
            return Vec::new();
        };
        vec![reducer.add(carried[0], result, body.positions(span), span)]
    };
    let initial = Vec::from_iter(reducer.iter().map(|reducer| reducer.initial(body, lanes)));
    let carried = match program.row_length.map(|word| body.words[word]) {
        None => {
            body.sweep_with(lanes, body.range, &initial, |span, carried| pass(None, span, carried))
        }
        Some(width) => body.rows_with(width, &initial, |row, columns, carried| {
            body.sweep_with(lanes, columns, carried, |span, carried| {
                pass(Some((row, row * width)), span, carried)
            })
        }),
    };
    if let Some(reducer) = &reducer {
        merge(body, reducer, carried[0], body.words[body.words.len() - 1]);
    }
}

/// Adds this range's part to the shared total. Whichever thread finishes last stores the result,
/// and the order cannot matter, since sums and maxima of integers commute exactly.
fn merge<'b>(body: &Body<'b>, reducer: &Reducer, lanes: Val<'b>, count: Val<'b>) {
    let (total, part) = (body.argument(header::TOTAL), reducer.total(lanes).to_int(64));
    // The total starts as zero, which flipping the sign bit makes the least of all keys.
    let bias = if reducer.is_sum() { 0 } else { i64::MIN };
    if reducer.is_sum() {
        total.fetch_add(part)
    } else {
        total.fetch_unsigned_max(part ^ bias)
    };
    let items = body.range[1] - body.range[0];
    body.b.when((body.argument(header::DONE).fetch_add(items) + items).eq(count), || {
        body.store_one(body.b.index(0), reducer.finish(total.read(Ty::I64) ^ bias, count));
    });
}

/// Refuses the first element of its one buffer that lies outside the bounds in its two words.
pub fn check<'b>(body: &Body<'b>) {
    let (b, [buffer], [low, high]) =
        (body.b, body.buffer_list(), body.word_list().map(|word| word.to_int(32)));
    let is_outside = |element: Val<'b>| element.lt(low) | element.gt(high);
    let none = b.constant(Ty::I32.with_lanes(body.lanes), 0);
    let faults = body.sweep_with(body.lanes, body.range, &[none], |span, faults| {
        vec![faults[0] | span.or_else(is_outside(span.load(buffer)).to_int(32), 0)]
    });
    b.when(faults[0].ne(0).any(), || {
        let first = b.accumulate(body.range, body.range[1], |index, first| {
            is_outside(buffer.at(index).read(Ty::I32)).select(index.min(first), first)
        });
        body.refuse(Service::RefuseElement, first, buffer.at(first).read(Ty::I32));
    });
}
