//! Runs a routine symbolically. Calls live on a stack of its own, so depth costs no native stack.

use std::collections::HashMap;
use std::ops::Range;

use mnc_ops::OpKind;

use super::{Applied, Expansion, Value};
use crate::routine::{Instruction, Local, Module, Routine};
use crate::trail::Trail;

/// Marks a local that nothing has assigned yet.
const UNSET: usize = usize::MAX;

struct Frame<'m> {
    routine: &'m Routine,
    /// The value that each local holds.
    locals: Vec<usize>,
    next: usize,
    /// The finished passes of the current loop. Loops do not nest, so one counter serves.
    passes: u32,
    /// 1, plus the number of self-calls that led here.
    depth: u32,
    /// The caller's locals that take the returns.
    results: Range<Local>,
    trail: Trail,
}

impl<'m> Frame<'m> {
    fn new(
        routine: &'m Routine,
        mut arguments: Vec<usize>,
        depth: u32,
        results: Range<Local>,
        trail: Trail,
    ) -> Self {
        arguments.resize(routine.locals, UNSET);
        Frame { routine, locals: arguments, next: 0, passes: 0, depth, results, trail }
    }

    fn assign(&mut self, locals: impl Iterator<Item = Local>, values: Vec<usize>) {
        locals.zip(values).for_each(|(local, value)| self.locals[local] = value);
    }
}

/// Gives `None` if the steps run out. `wired_inputs` holds the `in::` name that each parameter is
/// wired to, if it is, so that a direct read of that name finds the parameter.
pub fn inline<'m>(
    module: &'m Module,
    routine: &'m Routine,
    wired_inputs: &[Option<usize>],
    steps_left: &mut usize,
) -> Option<Expansion<'m>> {
    let mut spend = |steps: usize| steps_left.checked_sub(steps).map(|left| *steps_left = left);
    let parameters = 0..routine.parameters.len();
    let mut values: Vec<Value> = parameters.clone().map(Value::Parameter).collect();
    let mut inputs: HashMap<usize, usize> =
        wired_inputs.iter().zip(0..).filter_map(|(&input, value)| Some((input?, value))).collect();
    let (mut literals, mut probed) = (HashMap::new(), Vec::new());
    let mut draws: HashMap<&str, usize> = HashMap::new();
    let mut routes = vec![None; routine.instructions.len()];
    routine.routes.iter().for_each(|route| routes[route.instructions.clone()].fill(Some(route)));

    let mut callers: Vec<Frame> = Vec::new();
    let mut frame = Frame::new(routine, parameters.collect(), 1, 0..0, Trail::default());
    loop {
        let Some(instruction) = frame.routine.instructions.get(frame.next) else {
            let returns =
                frame.routine.returns.iter().map(|&(_, local)| frame.locals[local]).collect();
            probed.extend(
                frame.routine.probed.map(|local| frame.locals[local]).filter(|&it| it != UNSET),
            );
            let Some(mut caller) = callers.pop() else {
                return Some(Expansion { values, returns, probed, decimals: Vec::new() });
            };
            caller.assign(frame.results, returns);
            frame = caller;
            continue;
        };
        frame.next += 1;
        spend(1)?;
        let mut define = |value| {
            values.push(value);
            values.len() - 1
        };
        match instruction {
            Instruction::Input { result, input, span } => {
                if frame.locals[*result] == UNSET {
                    let read = || define(Value::Input(*input, *span));
                    frame.locals[*result] = *inputs.entry(*input).or_insert_with(read);
                }
            }
            Instruction::Literal { result, literal, site } => {
                let write = || define(Value::Literal(*literal, site));
                frame.locals[*result] = *literals.entry(*literal).or_insert_with(write);
            }
            Instruction::Apply { result, operation, operands: written, site } => {
                spend(written.len())?;
                let operands = written.iter().map(|operand| frame.locals[operand.local]).collect();
                let mut draw = 0;
                if operation.kind() == Some(OpKind::Random) {
                    draw = *draws.entry(&site.binding).and_modify(|count| *count += 1).or_default();
                }
                // An inlined op runs where the outermost statement does.
                let route = routes[callers.first().unwrap_or(&frame).next - 1];
                let trail = if frame.routine.shows_calls { frame.trail } else { Trail::default() };
                let applied = Applied { operation, operands, written, site, draw, route, trail };
                frame.locals[*result] = define(Value::Apply(Box::new(applied)));
            }
            Instruction::Call { results, callee, arguments, span } => {
                spend(arguments.len() + results.len())?;
                let arguments = arguments.iter().map(|&local| frame.locals[local]).collect();
                let callee = &module.routines[*callee];
                let depth =
                    if callee.definition == frame.routine.definition { frame.depth + 1 } else { 1 };
                if depth > callee.depth {
                    frame.assign(results.clone(), arguments);
                } else {
                    spend(callee.locals)?;
                    let trail = frame.trail.entering(*span);
                    let entered = Frame::new(callee, arguments, depth, results.clone(), trail);
                    callers.push(std::mem::replace(&mut frame, entered));
                }
            }
            Instruction::Assign(assignments) => {
                spend(assignments.len())?;
                let moved =
                    assignments.iter().map(|assignment| frame.locals[assignment.from]).collect();
                frame.assign(assignments.iter().map(|assignment| assignment.to), moved);
            }
            Instruction::Repeat { start, count } => {
                frame.passes = (frame.passes + 1) % count;
                if frame.passes != 0 {
                    frame.next = *start;
                }
            }
        }
    }
}
