//! A sound file that memory cannot hold is an error. Without a check, these readers would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Cursor;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use mnc_bark_wire::{Dtype, Reply};
use mnc_graph::{Scale, Tensor};
use mnc_tokens::{Document, Vocabulary};
use mnc_weights::{dqt, inspect, npy, safetensors};

/// More than any buffer of a fixed size.
const LARGE: usize = 1 << 17;

/// The large blocks to grant before one is refused. No other is.
static GRANTS: AtomicIsize = AtomicIsize::new(-1);

struct Failing;

#[global_allocator]
static ALLOCATOR: Failing = Failing;

// SAFETY: A call goes to `System` unchanged, or reports failure as any allocator may.
#[allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
unsafe impl GlobalAlloc for Failing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let is_refused = layout.size() >= LARGE && GRANTS.fetch_sub(1, Relaxed) == 0;
        if is_refused { null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// Refuses each large block in turn, until the reader needs no more.
#[track_caller]
fn survives<T, E: ToString>(read: impl Fn() -> Result<T, E>) {
    for grants in 0.. {
        GRANTS.store(grants, Relaxed);
        let outcome = read();
        GRANTS.store(-1, Relaxed);
        let Err(error) = outcome else { return assert!(grants > 0, "no block was large") };
        assert!(error.to_string().contains("out of memory"), "{}", error.to_string());
    }
}

#[test]
fn a_refused_block_is_an_error() {
    let tensor = Tensor::new(vec![LARGE as i64], vec![1; LARGE]).unwrap();
    let scale = Scale { places: 0, lowest: -9, highest: 9 };

    let reply = Reply::encode(&[&tensor], Dtype::Int8);
    survives(|| Reply::decode(&reply));

    let (mut array, mut tiled) = (Vec::new(), Vec::new());
    npy::write(&tensor, &mut array).unwrap();
    survives(|| npy::read(&mut Cursor::new(&array), scale));
    dqt::write(&[("t", &tensor)], 0, &mut tiled).unwrap();
    survives(|| dqt::Reader::open(Box::new(Cursor::new(&tiled)))?.read("t", 0));

    let vocabulary = Document::read(&mut &[b'w'; LARGE][..], None).unwrap().vocabulary();
    let vocabulary = vocabulary.to_bytes().unwrap();
    survives(|| Vocabulary::read(&mut vocabulary.as_slice()));

    let entry = |start| {
        let end = start + LARGE;
        format!(r#"{{"dtype": "I8", "shape": [{LARGE}, 1], "data_offsets": [{start}, {end}]}}"#)
    };
    let (mantissas, exponents, padding) = (entry(0), entry(LARGE), " ".repeat(LARGE));
    let header = format!(
        r#"{{"__metadata__": {{"mnc.tensor.t": "bits=8 transpose=0"}},
            "t": {mantissas}, "t.pack_scale": {exponents}}}{padding}"#
    );
    let packed = [&header.len().to_le_bytes(), header.as_bytes(), &[0; 2 * LARGE]].concat();
    survives(|| inspect(&mut Cursor::new(&packed)));
    survives(|| safetensors::read(&mut Cursor::new(&packed), "t", scale));
    survives(|| safetensors::read_packed(&mut Cursor::new(&packed), "t"));
}
