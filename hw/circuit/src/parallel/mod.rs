//! The parallel style: one pipeline that takes a whole input, and gives a whole result, at each
//! clock edge. It stalls as one when a result is not taken.

mod adders;
mod unroll;

use mnc_netlist::{Netlist, balanced};

use crate::design::{Design, Timing};
use crate::port;
use unroll::Unroller;

/// Each input has a register for a beat that the pipeline cannot take yet, so `tready` depends on
/// no other port within a cycle.
pub fn build(net: &Netlist, design: &Design) -> Timing {
    let Design { staged, inputs, outputs, .. } = design;
    net.section("control", "Every stage moves on unless a result is waiting.");
    let is_offered = net.flag("offering", false);
    let sinks = Vec::from_iter(inputs.iter().map(|port| port.sink(net)));
    let readies = Vec::from_iter(outputs.iter().map(|port| port.ready(net)));
    let taken = Vec::from_iter(outputs.iter().map(|port| net.flag(&port.local("taken"), false)));
    let is_done = readies.iter().zip(&taken).map(|(&ready, &taken)| ready | *taken);
    let advance = (!*is_offered | net.all(is_done)).named("advance");
    let holding = Vec::from_iter(inputs.iter().map(|port| net.flag(&port.local("holding"), false)));
    let is_present =
        sinks.iter().zip(&holding).map(|(sink, &held)| *held | (sink.valid & sink.last));
    let is_present = Vec::from_iter(is_present);
    let is_complete = net.all(is_present.iter().copied()).named("complete");
    let starts = (is_complete & advance).named("starting");

    let mut unroller = Unroller::new(net, staged);
    let mut refusals = Vec::new();
    for (position, port) in inputs.iter().enumerate() {
        let (sink, holding) = (&sinks[position], holding[position]);
        net.section(&port.name, &format!("The input {}.", port.name));
        holding.set(is_present[position] & !starts);
        let is_ready = !*holding;
        port.accept(is_ready);
        // A tensor is one beat, so a beat without `tlast` is dropped and spoils the next.
        let is_overlong = net.flag(&port.local("overlong"), false);
        is_overlong.latch(sink.valid & is_ready & !sink.last, starts);
        let element = |index| {
            let arriving = port.element(sink.data, index);
            let held = arriving.sampled(is_ready).named(&port.local(&format!("held_{index}")));
            holding.select(held, arriving).named(&port.local(&index.to_string()))
        };
        let elements = Vec::from_iter((0..port.per_beat).map(element));
        let is_outside = net.any(elements.iter().map(|element| element.is_outside(&port.bounds)));
        refusals.extend(port.refusals(*is_overlong, is_outside));
        let promised = elements.iter().map(|element| element.assume(&port.bounds));
        unroller.supply(staged.inputs[position], promised.collect());
    }
    for stage in &staged.stages {
        net.section(&staged.tensors[stage.result].name, &design.heading(stage));
        let refuses = unroller.unroll(stage);
        refusals.extend(design.code(stage).map(|code| (refuses, net.constant(code))));
    }

    net.section("result", "The results.");
    let mut results = vec![port::first_code(net, refusals).named("refusal")];
    results.extend(staged.outputs.iter().flat_map(|&output| unroller.elements(output)));
    let (results, latency) = net.pipeline(&results, design.settings.depth, advance);
    is_offered.set_when(advance, is_complete.followed(latency - 1, advance));
    let mut elements = results[1..].iter();
    for ((port, ready), taken) in outputs.iter().zip(readies).zip(taken) {
        let fields = elements.by_ref().take(port.per_beat).map(|&element| (element, port.bits));
        let packed = balanced(fields, |low, high| (high.0.above(low.0, low.1), low.1 + high.1));
        taken.latch(*is_offered & ready, advance);
        port.offer(packed.expect("no tensor is empty").0, *is_offered & !*taken, net.constant(1));
    }
    port::report_error(*is_offered, results[0], design.code_bits());
    Timing { latency: latency.into(), interval: 1, reload: 0, array: None }
}
