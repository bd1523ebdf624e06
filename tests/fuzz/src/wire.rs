//! Binary IR in both encodings, and the envelopes of a job and of its reply.

use mnc_bark_wire::{Abi, Action, Dtype, Job, Module, Reply, listing};

use crate::repository;

pub fn envelope_seeds() -> Vec<Vec<u8>> {
    let texts = ["job", "reply"].map(|it| repository::fields("tests/bark/*.toml", "vector", it));
    let from_hex = |text: &String| {
        let byte = |at: usize| u8::from_str_radix(&text[at..at + 2], 16).unwrap();
        (0..text.len()).step_by(2).map(byte).collect()
    };
    let golden = ["tests/bark/*.mnpk", "tests/bark/*.mnrs"].map(repository::files).concat();
    texts.iter().flatten().map(from_hex).chain(golden).collect()
}

pub fn module_seeds() -> Vec<Vec<u8>> {
    let jobs = envelope_seeds().into_iter().filter_map(|bytes| Job::decode(&bytes).ok());
    jobs.flat_map(|Job { module, .. }| [module.encode(), widened(module).encode()]).collect()
}

/// The wide encoding says whatever v1 does, and has one opcode for both ways to take a tensor.
fn widened(mut module: Module) -> Module {
    for instruction in &mut module.instructions {
        if instruction.action == Action::Input {
            instruction.action = Action::Parameter { is_scalar: false };
        }
    }
    Module { abi: Abi::Wide, ..module }
}

/// Gives every parameter its value, since v1 may write a default where it read none.
fn spelt_out(mut module: Module) -> Module {
    for instruction in &mut module.instructions {
        if let (Abi::V1, Action::Apply { op, .. }) = (module.abi, &mut instruction.action) {
            let early = op.kind.keys().filter(|&key| op.with(key, 0).has_early_form());
            *op = early.fold(*op, |all, key| all.with(key, op.get(key)));
        }
    }
    module
}

pub fn run_module(bytes: &[u8]) -> bool {
    let Ok(module) = Module::decode(bytes) else { return false };
    listing(bytes).unwrap();
    for module in [widened(module.clone()), module] {
        let encoded = module.encode();
        let actions = module.instructions.iter().map(|it| module.abi.action_bytes(&it.action));
        assert!(encoded.len() <= Module::FRAME_BYTES + actions.sum::<usize>());
        assert_eq!(Module::decode(&encoded).map(spelt_out), Ok(spelt_out(module)));
    }
    true
}

pub fn run_envelope(bytes: &[u8]) -> bool {
    let is_listed = listing(bytes).is_ok();
    if let Ok(job) = Job::decode(bytes) {
        let (quantization, module) = (job.quantization, job.module.clone());
        let encoded = Job { quantization, module, tensors: job.tensors.iter().collect() }.encode();
        let meaning = |job: Job| Job { module: spelt_out(job.module), ..job };
        assert_eq!(Job::decode(&encoded).map(meaning), Ok(meaning(job)));
    } else if let Ok(tensors) = Reply::decode(bytes) {
        for dtype in [Dtype::Int8, Dtype::Int32] {
            let encoded = Reply::encode(&Vec::from_iter(&tensors), dtype);
            assert_eq!(Reply::decode(&encoded).as_ref(), Ok(&tensors));
        }
    } else {
        return false;
    }
    assert!(is_listed);
    true
}
