//! Runs a flow on one worker: as one job if it fits, and otherwise as a chain of them.
//!
//! Each job is cut only when the values before it have come back, because their size on the wire
//! depends on what they hold.

use std::borrow::Cow;

use mnc_bark_wire::{
    Abi, Action, Dtype, Job, MAX_TENSORS, Module, Quantization, Reply, WIDE_VERSION, entry_bytes,
};
use mnc_graph::{Failure, Flow, NodeKind, Tensor, ValueId};
use mnc_ops::{Op, OpKind};

use crate::assemble::{Assembler, Feed};
use crate::source::unsendable;
use crate::standalone::{quantization, read_reply};
use crate::{Link, Source, Style};

/// An op of the flow, with its operands.
type Pending<'a> = (ValueId, &'a Op, &'a [ValueId]);

struct Chain<'a> {
    source: &'a Source<'a>,
    style: Style,
    link: &'a mut Link,
    /// The values that the coordinator holds.
    known: Vec<Option<Cow<'a, Tensor>>>,
    /// How many returns and pending ops still need each value.
    uses: Vec<usize>,
    pending: Vec<Pending<'a>>,
}

pub fn run(
    flow: &Flow,
    arguments: &[&Tensor],
    link: &mut Link,
    most: Style,
) -> Result<Vec<Tensor>, Failure> {
    // A job has at least one output.
    if flow.returns.is_empty() {
        return Ok(Vec::new());
    }
    let source = Source::for_arguments(flow, arguments)?;
    let abi = most.abi.min(link.status.widest_abi());
    let can_spread = [OpKind::Eq, OpKind::ScalarMul].map(|kind| link.status.offers(kind, abi));
    let is_current = abi == Abi::Wide && link.status.mnc_wide >= Some(WIDE_VERSION.into());
    let style = Style { abi, can_spread: can_spread == [true; 2], is_current, ..most };
    let known = flow.nodes.iter().map(|node| match &node.kind {
        NodeKind::Parameter(position) => Some(Cow::Borrowed(arguments[*position])),
        NodeKind::Literal(value) => Some(Cow::Borrowed(&**value)),
        NodeKind::Apply { .. } => None,
    });
    let returns: Vec<_> = flow.returns.iter().map(|result| result.value).collect();
    let mut uses = vec![0; flow.nodes.len()];
    flow.ops().flat_map(|(.., operands)| operands).chain(&returns).for_each(|&id| uses[id] += 1);
    let (known, pending) = (known.collect(), flow.ops().collect());
    let mut chain = Chain { source: &source, style, link, known, uses, pending };

    chain.check_ops()?;
    let mut whole = Assembler::new(&source, style);
    // What stops the whole, such as an unused parameter that cannot travel, may not stop a chain.
    if whole.add_all().is_ok()
        && let Ok(outputs) =
            returns.iter().map(|&id| whole.value(id)).collect::<Result<Vec<_>, _>>()
        && whole.values() <= chain.registers()
        && whole.feeds.len().max(outputs.len()) <= MAX_TENSORS
    {
        let job = chain.encode(&whole, whole.finish(&outputs), quantization(flow, style));
        if job.len() <= chain.link.status.max_payload {
            return chain.send(&whole, job, &returns);
        }
    }
    while chain.rearrange()? {
        chain.run_next_job()?;
    }
    Ok(returns.iter().map(|&id| chain.held(id).clone()).collect())
}

impl<'a> Chain<'a> {
    fn registers(&self) -> usize {
        let offered = self.link.status.rf_slots.filter(|_| self.style.abi == Abi::V1);
        offered.unwrap_or(usize::MAX).min(self.style.abi.registers())
    }

    /// Without an opcode, an op that only moves elements is done between two jobs.
    fn stays_here(&self, op: &Op) -> bool {
        !self.style.abi.has(op.kind) && [OpKind::Reshape, OpKind::Split].contains(&op.kind)
    }

    /// Refuses, before the first job, every op that no job to this worker could hold.
    fn check_ops(&self) -> Result<(), Failure> {
        let mut trial = Assembler::new(self.source, self.style);
        for &(id, op, operands) in self.pending.iter().filter(|(_, op, _)| !self.stays_here(op)) {
            let first = trial.values();
            trial.add(id, op, operands)?;
            let lacks = |action: &Action| match action {
                Action::Apply { op, .. } => {
                    (!self.link.status.offers(op.kind, self.style.abi)).then_some(op.kind)
                }
                _ => None,
            };
            if let Some(kind) = trial.actions_from(first).find_map(lacks) {
                let reason = format!("{} does not offer {}", self.link.name, kind.name());
                return Err(unsendable(self.source.flow, id, reason));
            }
        }
        Ok(())
    }

    /// Does the ops that stay here and are ready. Says whether any op is left.
    fn rearrange(&mut self) -> Result<bool, Failure> {
        for (id, op, operands) in std::mem::take(&mut self.pending) {
            match &self.known[operands[0]] {
                Some(operand) if self.stays_here(op) => {
                    let shape = self.source.shape(id).unwrap_or_default();
                    self.known[id] = Some(Cow::Owned(operand.rearranged(op, shape)?));
                    self.release(operands);
                }
                _ => self.pending.push((id, op, operands)),
            }
        }
        Ok(!self.pending.is_empty())
    }

    fn run_next_job(&mut self) -> Result<(), Failure> {
        let ops = self.longest_job()?;
        let mut job = Assembler::new(self.source, self.style);
        ops.iter().try_for_each(|&(id, op, operands)| job.add(id, op, operands))?;
        let mut uses = self.uses.clone();
        ops.iter().flat_map(|(.., operands)| *operands).for_each(|&id| uses[id] -= 1);
        let needed: Vec<_> = ops.iter().map(|&(id, ..)| id).filter(|&id| uses[id] > 0).collect();
        let outputs = needed.iter().map(|&id| job.value(id)).collect::<Result<Vec<_>, _>>()?;
        // A value between two jobs may be far outside the declared range.
        let quantization = Quantization::for_any_result(self.source.flow.scale);
        let tensors =
            self.send(&job, self.encode(&job, job.finish(&outputs), quantization), &needed)?;
        needed
            .iter()
            .zip(tensors)
            .for_each(|(&id, value)| self.known[id] = Some(Cow::Owned(value)));
        ops.iter().for_each(|(.., operands)| self.release(operands));
        self.pending.retain(|(id, ..)| ops.binary_search_by_key(id, |&(id, ..)| id).is_err());
        Ok(())
    }

    /// The most pending ops, in order, that one job can take and give back the results of.
    fn longest_job(&self) -> Result<Vec<Pending<'a>>, Failure> {
        let (mut job, mut uses) = (Assembler::new(self.source, self.style), self.uses.clone());
        let (mut ops, mut best, mut outputs) = (Vec::new(), 0, 0);
        let mut tensor_bytes = Job::HEADER_BYTES + Module::FRAME_BYTES;
        for &(id, op, operands) in &self.pending {
            let is_there = |&operand: &ValueId| job.holds(operand) || self.known[operand].is_some();
            if self.stays_here(op) || !operands.iter().all(is_there) {
                continue;
            }
            let fed = job.feeds.len();
            job.add(id, op, operands)?;
            for value in job.feeds[fed..].iter().map(|feed| self.fed(feed)) {
                tensor_bytes += entry_bytes(value.shape(), Dtype::narrowest_for(value.data()));
            }
            let figures = [
                ("bytes", tensor_bytes + job.bytes, self.link.status.max_payload),
                ("values", job.values(), self.registers()),
                ("input tensors", job.feeds.len(), MAX_TENSORS),
            ];
            match figures.into_iter().find(|(_, needed, most)| needed > most) {
                None => ops.push((id, op, operands)),
                Some(_) if best > 0 => break,
                Some((what, needed, most)) => {
                    let name = &self.link.name;
                    let reason = format!("alone it needs {needed} {what}, and {name} takes {most}");
                    return Err(unsendable(self.source.flow, id, reason));
                }
            }
            outputs += 1;
            for &operand in operands {
                uses[operand] -= 1;
                outputs -= usize::from(uses[operand] == 0 && self.known[operand].is_none());
            }
            if outputs <= MAX_TENSORS {
                best = ops.len();
            }
        }
        ops.truncate(best);
        Ok(ops)
    }

    fn encode(&self, job: &Assembler, module: Module, quantization: Quantization) -> Vec<u8> {
        let tensors = job.feeds.iter().map(|feed| self.fed(feed)).collect();
        Job { quantization, module, tensors }.encode()
    }

    fn send(
        &mut self,
        ops: &Assembler,
        job: Vec<u8>,
        outputs: &[ValueId],
    ) -> Result<Vec<Tensor>, Failure> {
        let size = |&id| entry_bytes(self.source.shape(id).unwrap_or_default(), Dtype::Int32);
        let reply_bytes = Reply::HEADER_BYTES + outputs.iter().map(size).sum::<usize>();
        let reply = self.link.worker.exchange(job, reply_bytes);
        reply.and_then(|reply| read_reply(self.source, outputs, &reply)).map_err(|reason| {
            let (flow, worker) = (&self.source.flow.name, &self.link.name);
            let reason = self.in_source_terms(ops, &reason).unwrap_or(reason);
            Failure::Device(format!("flow '{flow}' failed on {worker}: {reason}"))
        })
    }

    /// A worker knows only instructions. Gives its refusal of one the names and the line.
    fn in_source_terms(&self, ops: &Assembler, reason: &str) -> Option<String> {
        let position = reason.split_once("instruction ")?.1.split_once(':')?.0.parse().ok()?;
        let origin = &self.source.flow.nodes[ops.op_at(position)?].origin;
        let names = ["dst", "src0", "src1", "src2"]
            .into_iter()
            .zip([&origin.binding].into_iter().chain(&origin.operands));
        let named = names.fold(reason.to_owned(), |text, (theirs, ours)| {
            text.replace(&format!("'{theirs}'"), &format!("'{ours}'"))
        });
        Some(format!("{named}\n{}", origin.place.excerpt))
    }

    fn fed<'b>(&'b self, feed: &'b Feed) -> &'b Tensor {
        match feed {
            Feed::Value(id) => self.held(*id),
            Feed::Constant(value) => value,
        }
    }

    fn held(&self, id: ValueId) -> &Tensor {
        self.known[id].as_deref().expect("a value is kept until its last use")
    }

    fn release(&mut self, operands: &[ValueId]) {
        for &operand in operands {
            self.uses[operand] -= 1;
            if self.uses[operand] == 0 {
                self.known[operand] = None;
            }
        }
    }
}
