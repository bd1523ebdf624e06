//! `packed_matmul` beside the plain 8-bit product of the same shape, on one thread.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mnc_descriptors::packed::{Layout, Width};
use mnc_packed::{Isa, Matmul, pack_rows};
use mnc_product::{Operand, Product, Side, Workers};

const DEPTH: usize = 1024;
const COLUMNS: usize = 1024;

struct OneThread;

impl Workers for OneThread {
    fn threads(&self) -> usize {
        1
    }

    fn run(&self, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        (0..tasks).for_each(|index| task(index, 0));
    }
}

fn aligned(buffer: &mut Vec<u8>, bytes: usize) -> &mut [u8] {
    buffer.resize(bytes + 64, 0);
    let offset = buffer.as_ptr().align_offset(64);
    &mut buffer[offset..offset + bytes]
}

fn integers(count: usize, limit: i32) -> Vec<i32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(|_| rng.i32(-limit..=limit)).collect()
}

/// Exponents that differ from block to block, as those of trained weights do.
fn weight(width: Width) -> Vec<i32> {
    let layout = Layout { width, is_transposed: true, rows: COLUMNS, depth: DEPTH };
    let (mut slots, mut rng) = (vec![0; layout.slots()], fastrand::Rng::with_seed(2));
    for (exponents, mantissas) in layout.start(&mut slots) {
        exponents.fill_with(|| rng.i32(1..=4));
        rng.fill(mantissas);
    }
    slots
}

fn measure(criterion: &mut Criterion, rows: usize) {
    let mut group = criterion.benchmark_group(format!("{rows}x{DEPTH}x{COLUMNS}"));
    group.throughput(Throughput::Elements((rows * DEPTH * COLUMNS) as u64)).sample_size(20);
    let (isa, mut result, mut scratch) = (Isa::best(), vec![0; rows * COLUMNS], Vec::new());

    // The plain product at its best: the range is known, and the weight is packed ahead.
    let (bytes, right) = (integers(rows * DEPTH, 127), integers(DEPTH * COLUMNS, 127));
    let layout = mnc_product::Layout::Rows;
    let [left, right] =
        [&bytes, &right].map(|data| Operand { data, layout, range: (-127, 127), packed: None });
    let mut product =
        Product { rows, depth: DEPTH, columns: COLUMNS, left, right, may_use_strassen: true };
    let mut ahead = Vec::new();
    let ahead = aligned(&mut ahead, mnc_product::prepacked_bytes(&product, Side::Right));
    mnc_product::prepack(&product, Side::Right, ahead);
    product.right.packed = Some(ahead);
    group.bench_function("plain_8", |bencher| {
        let scratch = aligned(&mut scratch, mnc_product::scratch_bytes(&product, 1));
        bencher
            .iter(|| mnc_product::multiply(&product, &mut result, scratch, isa, &OneThread, None));
    });

    let shape = [rows as i64, DEPTH as i64];
    let halves = integers(rows * DEPTH, 30_000);
    let layout = Layout::of_rows(&shape, 8).unwrap();
    let mut packed_rows = vec![0; layout.slots()];
    group.bench_function("pack_rows", |bencher| {
        bencher.iter(|| pack_rows(layout, &halves, &mut packed_rows));
    });
    pack_rows(layout, &halves, &mut packed_rows);
    for (name, width, shape, left) in [
        ("packed_8", Width::Bits8, &shape[..], &bytes),
        ("packed_8_by_packed_rows", Width::Bits8, &[layout.slots() as i64], &packed_rows),
        ("packed_8_by_16_bit_rows", Width::Bits8, &shape, &halves),
        ("packed_16", Width::Bits16, &shape, &bytes),
        ("packed_16_by_16_bit_rows", Width::Bits16, &shape, &halves),
    ] {
        let weight = weight(width);
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let matmul = Matmul::new(shape, left, &[weight.len() as i64], &weight).unwrap();
                let scratch = aligned(&mut scratch, matmul.scratch_bytes());
                matmul.fill(0..rows, &mut result, scratch, isa);
            });
        });
    }
    group.finish();
}

fn matmul(criterion: &mut Criterion) {
    measure(criterion, 256);
    measure(criterion, 1);
}

criterion_group!(benches, matmul);
criterion_main!(benches);
