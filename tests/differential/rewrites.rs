//! Rewrites and narrow paths, each forced and then compared with the interpreter.

use fastrand::Rng;
use mnc_codegen::Build;
use mnc_dialect::FlowView;
use mnc_graph::Tensor;
use mnc_lowering::{Options, Stage};
use mnc_ops::OpKind;

use crate::forms::{Code, agree, compile, source};
use crate::hints::Hints;
use crate::values::Draw;

/// One past what each packed width holds.
const JUST_TOO_WIDE: [Draw; 5] = [
    Draw::Ends(-128, 128),
    Draw::Ends(-129, 127),
    Draw::Ends(0, 256),
    Draw::Ends(-32768, 32768),
    Draw::Ends(-32769, 32767),
];

fn products_left(text: &str, inputs: &[Tensor], code: Code) -> usize {
    let mut program = compile(text);
    Hints::Shapes.apply(&mut program, inputs);
    let (context, options) = (
        mnc_dialect::new_context(),
        Options { optimise: code != Code::Unoptimised, ..Options::default() },
    );
    let module = Build { flows: &program.flows, overflow: code.overflow(), options: &options }
        .lower(&context, Stage::Fused)
        .unwrap();
    FlowView::all(&context, &module)[0].nodes.iter().filter(|node| node.is(OpKind::Matmul)).count()
}

#[test]
fn chains_shrink_and_keep_their_bits() {
    let chains = [
        ("repeat(12):\na b matmul a =\nend", [[21, 21], [21, 21]], 12, 5),
        ("repeat(256):\nb a matmul a =\nend", [[17, 17], [17, 17]], 256, 9),
        ("a c =\nrepeat(8):\nc b matmul a matmul c =\nend\nc a =", [[19, 23], [23, 19]], 16, 5),
        // One row is cheaper to multiply again and again than a square is to raise.
        ("repeat(12):\na b matmul a =\nend", [[1, 40], [40, 40]], 12, 12),
    ];
    let mut rng = Rng::with_seed(2);
    for (body, shapes, written, rewritten) in chains {
        let text = source(0, "a, b", body, "a");
        let sets =
            Draw::ALL.map(|draw| Vec::from(shapes.map(|shape| draw.tensor(&mut rng, &shape))));
        assert_eq!(products_left(&text, &sets[0], Code::AnyCpu), rewritten, "{body}");
        for code in [Code::Unoptimised, Code::Trap, Code::Saturate] {
            assert_eq!(products_left(&text, &sets[0], code), written, "{code:?}: {body}");
        }
        assert_eq!(agree(&text, Code::AnyCpu, Hints::Shapes, &sets), sets.len());
    }
}

#[test]
fn random_chains_keep_their_bits() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..12 {
        let (rows, columns) = (rng.i64(1..40), rng.i64(1..40));
        let shapes = [[rows, rows], [rows, columns], [columns, rows], [columns, columns]];
        // Each factor starts on the side that the last one ended on, and some steps are returned.
        let (mut body, mut side) = ("a y =\na z =\n".to_owned(), 0);
        for _ in 0..rng.usize(3..30) {
            let factor = 2 * side + rng.usize(..2);
            body += &format!(
                "y {} matmul {} =\n",
                ["a", "b", "c", "d"][factor],
                if rng.u8(..8) == 0 { "y, z" } else { "y" }
            );
            side = factor % 2;
        }
        let sets = [Draw::Within(i32::MIN, i32::MAX), Draw::Edges]
            .map(|draw| Vec::from(shapes.map(|shape| draw.tensor(&mut rng, &shape))));
        assert_eq!(
            agree(&source(0, "a, b, c, d", &body, "y, z"), Code::NoReuse, Hints::Shapes, &sets),
            2
        );
    }
}

#[test]
fn narrow_and_frozen_products_hold_when_the_guess_is_right_and_when_it_is_wrong() {
    let products: [(&str, [&[i64]; 2]); 5] = [
        ("a b matmul", [&[67, 131], &[131, 45]]),
        ("a b matmul relu 3 div", [&[1, 257], &[257, 70]]),
        ("b a matmul", [&[131, 45], &[67, 131]]),
        ("a b transpose matmul", [&[35, 66], &[51, 66]]),
        ("a b {padding: 1} conv2d", [&[5, 13, 18], &[9, 5, 3, 3]]),
    ];
    let mut rng = Rng::with_seed(4);
    for (expression, [first, second]) in products {
        let text = source(0, "a, b", &format!("{expression} y ="), "y");
        for draw in [
            Draw::Within(-128, 127),
            Draw::Within(0, 255),
            Draw::Within(-32768, 32767),
            Draw::Edges,
        ] {
            // The hints come from the first set, and the others break the range of `a`.
            let weights = draw.tensor(&mut rng, second);
            let sets: Vec<_> = [draw]
                .iter()
                .chain(&Draw::ALL)
                .chain(&JUST_TOO_WIDE)
                .map(|draw| vec![draw.tensor(&mut rng, first), weights.clone()])
                .collect();
            for (code, hints) in [
                (Code::AnyCpu, Hints::Frozen),
                (Code::NoReuse, Hints::Frozen),
                (Code::NoReuse, Hints::Ranges),
            ] {
                assert_eq!(agree(&text, code, hints, &sets), sets.len());
            }
        }
    }
}

#[test]
fn a_shortcut_never_hides_a_refusal() {
    let vector =
        |elements: &[i32]| Tensor::new(vec![elements.len() as i64], elements.to_vec()).unwrap();
    let (negative, empty) =
        (vec![vector(&[4, -4]), vector(&[1, 2, 3])], vec![Tensor::scalar(-4), vector(&[])]);
    let hidden = [
        ("a sqrt 0 mul", &negative),
        ("a isqrt dup ==", &negative),
        ("a b add dup sub", &negative),
        ("a transpose transpose", &negative),
        ("a sqrt b add", &empty),
        ("b tensor_max 0 mul", &empty),
        ("b eye", &empty),
    ];
    for (expression, inputs) in hidden {
        let text = source(0, "a, b", &format!("{expression} y ="), "y");
        for hints in [Hints::None, Hints::Shapes, Hints::WrongRanges, Hints::Frozen] {
            assert_eq!(
                agree(&text, Code::NoReuse, hints, std::slice::from_ref(inputs)),
                0,
                "{expression}"
            );
        }
    }
}

#[test]
fn a_flow_past_the_budgets_for_kernels_keeps_its_bits() {
    let mut rng = Rng::with_seed(5);
    let mut op = || {
        format!(
            "{} {}",
            ["b", "3", "-77", "a"][rng.usize(..4)],
            ["add", "sub", "mul", "xor b add", "div a add"][rng.usize(..5)]
        )
    };
    let body: String = (0..160)
        .map(|_| format!("y {} {} {} {} transpose y =\n", op(), op(), op(), op()))
        .collect();
    let text = source(0, "a, b", &format!("a y =\n{body}"), "y");
    let inputs =
        vec![Draw::AnySize.tensor(&mut rng, &[9, 9]), Draw::AnySize.tensor(&mut rng, &[9, 9])];
    assert_eq!(agree(&text, Code::NoReuse, Hints::None, &[inputs]), 1);
}

#[test]
fn each_kind_of_product_fuses_with_each_change_of_shape_and_each_reduction() {
    // Outer, generated and tuned products of 6 by 20, and one of a single element.
    let products = ["a b matmul", "c d matmul", "e g matmul", "b b transpose matmul h scalar_mul"];
    let changes = ["", "{rows: 20, cols: -1} reshape", "h add", "s scalar_mul"];
    let ends = ["3 div", "tensor_mean", "{axis: 0} tensor_sum", "{axis: 1} argmax"];
    let shapes = [[6, 1], [1, 20], [6, 3], [3, 20], [6, 200], [200, 20], [6, 20], [1, 1]];
    let mut rng = Rng::with_seed(7);
    let sets = [Draw::AnySize, Draw::Within(-9, 9)]
        .map(|draw| Vec::from(shapes.map(|shape| draw.tensor(&mut rng, &shape))));
    for (product, change) in
        products.iter().flat_map(|product| changes.map(|change| (product, change)))
    {
        // Equal products would be merged, and then stored for their several users.
        let line = |(at, end)| {
            format!("{} {change} {end} y{at} =\n", product.replacen(' ', &format!(" {at} add "), 1))
        };
        let body = String::from_iter(ends.iter().enumerate().map(line));
        let text = source(0, "a, b, c, d, e, g, h, s", &body, "y0, y1, y2, y3");
        for hints in [Hints::Shapes, Hints::Ranks] {
            assert_eq!(agree(&text, Code::NoReuse, hints, &sets), sets.len(), "{text}");
        }
    }
}
