use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset, field_index_to_field_offset};
use mnc_graph::Failure;
use mnc_language::Script;

use crate::{codes, import, names};

/// A table is a list of fields, each with its number.
#[derive(Clone)]
enum Field {
    Number(i32),
    Bytes(Vec<u8>),
    Integers(Vec<i32>),
    Longs(Vec<i64>),
    Floats(Vec<f32>),
    Table(Table),
    Tables(Vec<Table>),
}
use Field::{Bytes, Floats, Integers, Longs, Number, Tables};

type Table = Vec<(u16, Field)>;

fn write(to: &mut FlatBufferBuilder, table: &Table) -> WIPOffset<UnionWIPOffset> {
    let mut part = |field: &Field| match field {
        Number(_) => None,
        Bytes(all) => Some(to.create_vector(all).as_union_value()),
        Integers(all) => Some(to.create_vector(all).as_union_value()),
        Longs(all) => Some(to.create_vector(all).as_union_value()),
        Floats(all) => Some(to.create_vector(all).as_union_value()),
        Field::Table(table) => Some(write(to, table)),
        Tables(all) => {
            let all = Vec::from_iter(all.iter().map(|table| write(to, table)));
            Some(to.create_vector(&all).as_union_value())
        }
    };
    let parts = Vec::from_iter(table.iter().map(|(_, field)| part(field)));
    let start = to.start_table();
    for ((number, field), part) in table.iter().zip(parts) {
        let slot = field_index_to_field_offset(*number);
        match (field, part) {
            (Number(value), _) => to.push_slot_always(slot, *value),
            (_, part) => to.push_slot_always(slot, part.unwrap()),
        }
    }
    to.end_table(start).as_union_value()
}

#[derive(Clone, Default)]
struct Net {
    tensors: Vec<Table>,
    buffers: Vec<Table>,
    codes: Vec<Table>,
    operators: Vec<Table>,
}

const INT8: i32 = 9;
const INT32: i32 = 2;

impl Net {
    fn tensor(&mut self, kind: i32, shape: &[i32], data: Vec<u8>) -> i32 {
        let index = self.tensors.len() as i32;
        self.buffers.push(vec![(0, Bytes(data))]);
        self.tensors.push(vec![
            (0, Integers(shape.into())),
            (1, Number(kind)),
            (2, Number(index)),
            (3, Bytes(format!("net/layer_{index}/Op").into())),
            (4, Field::Table(vec![(2, Floats(vec![0.0625]))])),
        ]);
        index
    }

    fn weights(&mut self, shape: &[i32]) -> i32 {
        self.tensor(
            INT8,
            shape,
            (0..shape.iter().product()).map(|at: i32| (at * 37) as u8).collect(),
        )
    }

    fn list(&mut self, all: &[i32]) -> i32 {
        self.tensor(
            INT32,
            &[all.len() as i32],
            all.iter().flat_map(|it| it.to_le_bytes()).collect(),
        )
    }

    fn op(&mut self, title: &str, inputs: &[i32], shape: &[i32], options: &[i32]) -> i32 {
        let code = (0..).find(|&code| codes::title(code) == Some(title)).unwrap();
        let output = self.tensor(INT8, shape, Vec::new());
        self.operators.push(vec![
            (0, Number(self.codes.len() as i32)),
            (1, Integers(inputs.into())),
            (2, Integers(vec![output])),
            (3, Number(codes::Op::titled(title).unwrap().options_kind().into())),
            (4, Field::Table((0..).zip(options.iter().copied().map(Number)).collect())),
        ]);
        self.codes.push(vec![(3, Number(code as i32))]);
        output
    }

    fn sample() -> Net {
        let mut net = Net::default();
        let x = net.tensor(INT8, &[1, 6, 6, 3], Vec::new());
        net.tensors[0].push((7, Integers(vec![-1, 6, 6, 3])));
        let operands = [x, net.weights(&[4, 3, 3, 3]), net.list(&[1, -2, 3, -4])];
        let x = net.op("CONV_2D", &operands, &[1, 3, 3, 4], &[0, 2, 2, 1]);
        let operands = [x, net.weights(&[1, 2, 2, 4])];
        let y = net.op("DEPTHWISE_CONV_2D", &operands, &[1, 3, 3, 4], &[0, 1, 1, 1]);
        let x = net.op("ADD", &[x, y], &[1, 3, 3, 4], &[0]);
        let operands = [x, net.list(&[0, 0, 1, 0, 0, 1, 0, 0])];
        let x = net.op("PAD", &operands, &[1, 4, 4, 4], &[]);
        let x = net.op("AVERAGE_POOL_2D", &[x], &[1, 2, 2, 4], &[1, 2, 2, 2, 2]);
        let y = net.op("HARD_SWISH", &[x], &[1, 2, 2, 4], &[]);
        let x = net.op("CONCATENATION", &[x, y], &[1, 2, 2, 8], &[3]);
        let operands =
            [x, net.list(&[0, 0, 0, 1]), net.list(&[1, 2, 2, 8]), net.list(&[1, 1, 1, 2])];
        let x = net.op("STRIDED_SLICE", &operands, &[1, 2, 2, 4], &[]);
        let operands = [x, net.list(&[1])];
        let x = net.op("MEAN", &operands, &[1, 2, 4], &[0]);
        let x = net.op("RESHAPE", &[x], &[1, 8], &[]);
        let operands = [x, net.weights(&[5, 8])];
        let x = net.op("FULLY_CONNECTED", &operands, &[1, 5], &[0]);
        let y = net.op("SOFTMAX", &[x], &[1, 5], &[1_f32.to_bits() as i32]);
        let levels = vec![(2, Floats(vec![1.0 / 256.0])), (3, Longs(vec![-128]))];
        net.tensors[y as usize][4].1 = Field::Table(levels);
        net
    }

    fn bytes(self) -> Vec<u8> {
        let output = self.tensors.len() as i32 - 1;
        let graph = [
            Tables(self.tensors),
            Integers(vec![0]),
            Integers(vec![output]),
            Tables(self.operators),
        ];
        let graphs = Tables(vec![(0..).zip(graph).collect()]);
        let model =
            vec![(0, Number(3)), (1, Tables(self.codes)), (2, graphs), (4, Tables(self.buffers))];
        let mut builder = FlatBufferBuilder::new();
        let root = write(&mut builder, &model);
        builder.finish(root, Some("TFL3"));
        builder.finished_data().into()
    }
}

fn refusal(change: impl Fn(&mut Net)) -> String {
    let mut net = Net::sample();
    change(&mut net);
    match import("net", &net.bytes()) {
        Err(Failure::Refused(text)) => text,
        other => panic!("not refused: {:?}", other.map(|it| it.source)),
    }
}

#[test]
fn a_network_keeps_its_batch_open_and_moves_its_axes_once() {
    let imported = import("net", &Net::sample().bytes()).unwrap();
    let source = &imported.source;
    assert_eq!(Script::check("model.mnd", source).render(false), "", "{source}");
    assert_eq!(imported.outputs[0].shape, [None, Some(5)]);
    assert_eq!(source.matches("permute").count(), 1, "{source}");
    let first = &imported.layers[0];
    assert_eq!((&*first.name, first.op, first.sum_bits), ("layer_3", "CONV_2D", Some(19)));
}

#[test]
fn the_fuzzers_seed_is_the_sample() {
    assert_eq!(Net::sample().bytes(), include_bytes!("../golden/sample.tflite"));
}

#[test]
fn a_refusal_names_the_damage() {
    let said = |text: String, cause: &str| assert!(text.contains(cause), "{text}");
    said(refusal(|net| net.operators[2][1].1 = Integers(vec![3, 8])), "cyclic");
    said(refusal(|net| net.operators[2][2].1 = Integers(vec![3])), "gets its value twice");
    said(refusal(|net| net.operators[0][1].1 = Integers(vec![0, 99])), "names tensor 99");
    said(refusal(|net| net.operators[0][0].1 = Number(99)), "names op code 99");
    said(refusal(|net| net.tensors[1][2].1 = Number(99)), "names buffer 99");
    said(refusal(|net| net.tensors[1][0].1 = Integers(vec![4, 3, 3, 4])), "has 108 bytes");
    said(refusal(|net| net.tensors[0][0].1 = Integers(vec![i32::MAX; 4])), "claims the shape");
    said(
        refusal(|net| net.tensors[3][0].1 = Integers(vec![1, 3, 4, 4])),
        "the file says [1, 3, 4, 4]",
    );
    let nan = Field::Table(vec![(2, Floats(vec![f32::NAN]))]);
    said(refusal(|net| net.tensors[3][4].1 = nan.clone()), "has the scale NaN");
}

#[test]
fn a_small_file_cannot_ask_for_a_huge_table() {
    let resize =
        |net: &mut Net| _ = net.op("RESIZE_NEAREST_NEIGHBOR", &[0], &[1, 1, 1 << 29, 3], &[]);
    assert!(refusal(resize).contains("far more constants than the file holds"));
}

#[test]
fn every_truncation_is_refused() {
    let bytes = Net::sample().bytes();
    for length in 0..bytes.len() {
        assert!(matches!(import("net", &bytes[..length]), Err(Failure::Refused(_))), "{length}");
    }
}

#[test]
fn a_mutated_file_is_refused_or_gives_a_valid_program() {
    const WORDS: [i32; 10] = [0, 1, 2, 3, 7, -1, -2, 1 << 16, i32::MAX, i32::MIN];
    let (sound, mut random, mut imported) = (Net::sample().bytes(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..10_000 {
        let mut bytes = sound.clone();
        for _ in 0..random.usize(1..4) {
            let (at, word) = (random.usize(..bytes.len()), WORDS[random.usize(..WORDS.len())]);
            match random.bool() {
                true => bytes[at] = random.u8(..),
                false => bytes[at & !3..][..4].copy_from_slice(&word.to_le_bytes()),
            }
        }
        let Ok(program) = import("net", &bytes) else { continue };
        imported += 1;
        if imported % 20 == 0 {
            let report = Script::check("model.mnd", &program.source).render(false);
            assert!(!report.contains("error["), "{report}");
        }
    }
    assert!((500..5000).contains(&imported), "{imported}");
}

#[test]
fn a_layer_is_named_after_its_own_scope() {
    let cases = [
        ("net/relu/Relu;net/conv_1/BiasAdd/Read;net/conv_2/Conv2D", None, "conv_1"),
        ("net/relu/Relu;net/add_2/add", None, "add_2"),
        ("StatefulPartitionedCall:0", Some("net/head/MatMul"), "head"),
        ("nets.Net/torch.nn.modules.conv.Conv2d_stem;1", None, "Conv2d_stem"),
        ("Identity_1", Some("arith.constant3"), "conv_2d"),
        ("", None, "conv_2d"),
    ];
    for (result, weights, name) in cases {
        assert_eq!(names::layer(result, weights, "CONV_2D"), name);
    }
}
