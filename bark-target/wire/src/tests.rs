use std::sync::Arc;

use mnc_graph::{Scale, Tensor};
use mnc_ops::{Holds, Key, Op, OpKind};

use crate::*;

fn module_of(abi: Abi, op: Op) -> Module {
    let at = |action, target| Instruction { action, target, level: 0 };
    let instructions = vec![
        at(Action::Parameter { is_scalar: false }, 0),
        at(Action::Apply { op, sources: vec![0; op.kind.arity()] }, 1),
        at(Action::Return, 1),
    ];
    Module { abi, instructions, outputs: vec![1] }
}

#[test]
fn the_wide_encoding_keeps_every_op_with_any_parameters() {
    for &kind in OpKind::ALL.iter().filter(|&&kind| Abi::Wide.has(kind)) {
        for mask in 0..1 << kind.keys().len() {
            let keys = kind.keys().zip(0..).filter(|(_, bit)| mask >> bit & 1 == 1);
            let op = keys.fold(Op::from(kind), |op, (key, bit)| match key.holds() {
                Holds::Whole | Holds::Value => op.with(key, -70_000 + bit),
                Holds::List | Holds::Sizes => {
                    op.with_list(key, &[-70_000, 3][..1 + bit as usize % 2])
                }
                Holds::Switch | Holds::Word(_) | Holds::Internal => op.with(key, 1),
            });
            let module = module_of(Abi::Wide, op);
            assert_eq!(Module::decode(&module.encode()), Ok(module));
        }
    }
}

#[test]
fn an_immediate_of_v1_comes_back_whole_or_is_refused() {
    let cases = [
        (OpKind::Conv2d, Key::Stride, 1..=255),
        (OpKind::Conv2d, Key::Padding, 0..=255),
        (OpKind::Maxpool2d, Key::KernelSize, 1..=255),
        (OpKind::Concat, Key::Axis, 0..=0xff_fffe),
    ];
    for (kind, key, fitting) in cases {
        for value in [-1, 0, 1, 2, 255, 256, 258, 0xff_fffe, 0xff_ffff] {
            let op = Op::from(kind).with(key, value);
            assert_eq!(Abi::V1.misfit(&op).is_none(), fitting.contains(&value), "{op:?}");
            if fitting.contains(&value) {
                let decoded = Module::decode(&module_of(Abi::V1, op).encode()).unwrap();
                let Action::Apply { op: found, .. } = decoded.instructions[1].action else {
                    panic!()
                };
                assert_eq!(found.get(key), value);
            }
        }
    }
    assert!(Abi::V1.misfit(&Op::from(OpKind::Sum).with(Key::Axis, 0)).is_some());
}

#[test]
fn an_immediate_that_v1_does_not_define_is_not_ignored() {
    let bytes = module_of(Abi::V1, OpKind::Sum.into()).encode();
    for offset in [16 + 4, 24 + 4, 24 + 7] {
        let mut bytes = bytes.clone();
        bytes[offset] = 1;
        assert!(Module::decode(&bytes).unwrap_err().is(Code::BadEnvelope));
    }
}

#[test]
fn every_truncation_and_extension_of_a_job_or_reply_is_refused() {
    let tensor = Tensor::shaped(&[2, 1], vec![1, 1000]).unwrap();
    let mut module = module_of(Abi::Wide, OpKind::Relu.into());
    let constant = Action::Constant(Arc::new(tensor.clone()));
    module.instructions.insert(1, Instruction { action: constant, target: 2, level: 0 });
    let quantization = Quantization::as_declared(Scale { places: 1, lowest: -10, highest: 10 });
    let job = Job { quantization, module, tensors: vec![&tensor] }.encode();
    for bytes in [job, Reply::encode(&[&tensor], Dtype::Int8)] {
        assert!(listing(&bytes).unwrap().contains("tensor 0: [2x1] = [1, 1000]"));
        assert!((0..bytes.len()).all(|length| listing(&bytes[..length]).is_err()));
        assert!(listing(&[&bytes[..], &[0]].concat()).is_err());
    }
}

#[test]
fn a_range_beyond_the_envelope_is_sent_as_its_widest() {
    let found =
        Quantization::as_declared(Scale { places: 2, lowest: i64::MIN, highest: 4_000_000 });
    assert_eq!(found, Quantization { places: 2, dtype: Dtype::Int32, range: [-32767, 32767] });
}
