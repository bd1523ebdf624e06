use std::io::Cursor;

use mnc_formats::Loaded;
use mnc_graph::Tensor;

use super::{Folder, assert_refused, bytes_of, flips, scale};
use crate::actions::{Container, ingest};
use crate::npy::{read, write};

pub fn array(dtype: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let text = format!("{{'descr': {dtype}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x02\0", &(text.len() as u32).to_le_bytes()[..], text.as_bytes(), data].concat()
}

fn load(bytes: &[u8]) -> Result<Loaded, String> {
    read(&mut Cursor::new(bytes), scale(2))
}

#[test]
fn what_is_written_reads_back_and_is_aligned() {
    for (shape, data) in [(vec![], vec![-7]), (vec![2], vec![1, i32::MIN]), (vec![2, 0, 3], vec![])]
    {
        let (tensor, mut bytes) = (Tensor::new(shape, data).unwrap(), Vec::new());
        write(&tensor, &mut bytes).unwrap();
        assert_eq!(bytes.len(), 128 + 4 * tensor.data().len());
        assert_eq!(load(&bytes), Ok(tensor.into()));
    }
}

#[test]
fn any_order_of_bytes_or_dimensions_gives_the_same_tensor() {
    let wanted = Tensor::new(vec![2, 3, 2], (0..12).map(|n| n * 25).collect()).unwrap();
    let rows: Vec<_> = (0..12).map(|n| f64::from(n) / 4.0).collect();
    let columns = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11].map(|index| rows[index]);
    let big: Vec<_> = rows.iter().flat_map(|&real| (real as f32).to_be_bytes()).collect();
    for bytes in [
        array("'<f8'", false, "(2, 3, 2)", &bytes_of(&rows)),
        array("\"<f8\"", true, "(2L,3L,2L)", &bytes_of(&columns)),
        array("'>f4'", false, "(2, 3, 2)", &big),
    ] {
        assert_eq!(load(&bytes), Ok(wanted.clone().into()));
    }
}

/// The row-major index of each element of a column-major array, in the array's order.
fn fortran_indices(shape: &[usize]) -> Vec<usize> {
    shape.iter().fold(vec![0], |earlier, &length| {
        (0..length).flat_map(|at| earlier.iter().map(move |index| index * length + at)).collect()
    })
}

#[test]
fn ingestion_takes_every_array_that_reading_does() {
    type Encode = fn(u8) -> Vec<u8>;
    let types: [(&str, i32, Encode); 7] = [
        ("b1", 2, |value| vec![value]),
        ("u1", 251, |value| vec![value]),
        ("i2", 251, |value| i16::from(value).to_le_bytes().into()),
        ("u8", 251, |value| u64::from(value).to_le_bytes().into()),
        ("f2", 251, |value| half::f16::from(value).to_le_bytes().into()),
        ("f4", 251, |value| f32::from(value).to_le_bytes().into()),
        ("f8", 251, |value| f64::from(value).to_le_bytes().into()),
    ];
    // The last two are read in several bands.
    let shapes: [&[usize]; 7] =
        [&[], &[5], &[3, 0], &[3, 2], &[2, 1, 3, 4], &[37, 70], &[35, 9, 5]];
    for ((kind, modulus, encode), shape) in types.iter().flat_map(|it| shapes.map(|s| (it, s))) {
        let count = shape.iter().product();
        let wanted = Vec::from_iter((0..count).map(|index: usize| index as i32 % modulus));
        let wanted = Tensor::new(shape.iter().map(|&it| it as i64).collect(), wanted).unwrap();
        let lengths = String::from_iter(shape.iter().map(|length| format!("{length},")));
        for (mark, is_fortran) in [('<', false), ('<', true), ('>', false), ('>', true)] {
            let indices = if is_fortran { fortran_indices(shape) } else { (0..count).collect() };
            let mut data =
                Vec::from_iter(indices.iter().map(|&at| encode(wanted.data()[at] as u8)));
            data.iter_mut().filter(|_| mark == '>').for_each(|bytes| bytes.reverse());
            let (dtype, lengths) = (format!("'{mark}{kind}'"), format!("({lengths})"));
            let folder =
                Folder::with(&[("w.npy", &array(&dtype, is_fortran, &lengths, &data.concat()))]);
            let case = format!("{dtype} {lengths} {is_fortran}");
            assert_eq!(read(&mut folder.open("w.npy"), scale(0)).unwrap().tensor, wanted, "{case}");
            for (target, container) in [("w.dqt", Container::Dqt), ("w", Container::Safetensors)] {
                ingest(&folder.path("w.npy"), &folder.path(target), 0, container).unwrap();
                assert_eq!(folder.load(target, "w", 0).tensor, wanted, "{case}");
            }
        }
    }
}

#[test]
fn a_refusal_counts_elements_in_row_major_order() {
    let data = bytes_of(&[0.0, f32::INFINITY, 0.0, 0.0, 0.0, 0.0]);
    assert_refused(load(&array("'<f4'", false, "(2, 3)", &data)), "element 1 is NaN or infinite");
    assert_refused(load(&array("'<f4'", true, "(2, 3)", &data)), "element 3 is NaN or infinite");
}

#[test]
fn other_files_are_refused_with_the_cause() {
    for (bytes, words) in [
        (array("'|O'", false, "(1,)", &[0; 8]), "object dtype"),
        (array("'<c8'", false, "(1,)", &[0; 8]), "dtype '<c8'"),
        (array("[('a', '<i4')]", false, "(1,)", &[0; 4]), "structured"),
        (array("'<i4'", false, "(-1,)", &[]), "damaged"),
        (array("'<i4'", false, "(2000000000,)", &[]), "cut short"),
        (array("'<i4'", false, "(99999, 99999)", &[]), "passes the limit"),
        (array("'<i4'", false, "(1,)", &[0; 4]).repeat(2), "one array in each file"),
        (b"\x93NUMPY\x02\0\xff\xff\xff\xff".to_vec(), "passes the limit"),
        (b"PK\x03\x04".to_vec(), "unzip"),
        (b"1,2\n".to_vec(), "not an .npy file"),
    ] {
        assert_refused(load(&bytes), words);
    }
}

#[test]
fn damage_never_panics() {
    let bytes = array("'<i2'", true, "(2, 3)", &[1; 12]);
    assert!((0..bytes.len()).all(|length| load(&bytes[..length]).is_err()));
    assert!(flips(&bytes).filter(|bytes| load(bytes).is_err()).count() > bytes.len());
}
