use std::io::Cursor;

use mnc_formats::Loaded;
use mnc_graph::Tensor;

use super::{assert_refused, bytes_of, flips, scale};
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
