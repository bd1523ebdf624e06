use mnc_graph::Tensor;

use super::{assert_refused, square};
use crate::field;

fn parts(path: &str) -> Vec<String> {
    path.split('.').map(String::from).collect()
}

#[test]
fn a_field_is_a_scalar_or_a_vector() {
    let matrix = square(&[4, 0, 0, 1, 4, 0, 0, 0, 9]);
    for (path, value) in [
        ("linear_algebra.determinant", 144),
        ("properties.linear_algebra.trace", 17),
        ("properties.is_defective", 1),
        ("is_symmetric", 0),
        ("structure.sparsity_num", 5),
        ("spectral_radius", 9),
        ("jordan_block_count", 2),
        ("spectral.eigenvalues_exact", 1),
    ] {
        assert_eq!(field(&matrix, &parts(path)), Ok(Tensor::scalar(value)), "{path}");
    }
    for (path, values) in [
        ("shape", &[3, 3][..]),
        ("eigenvalues", &[4, 4, 9]),
        ("distinct_eigenvalues", &[4, 9]),
        ("algebraic_multiplicities", &[2, 1]),
        ("geometric_multiplicities", &[1, 1]),
        ("jordan_block_sizes", &[2, 1]),
    ] {
        let found = field(&matrix, &parts(path)).unwrap();
        assert_eq!((found.shape().len(), found.data()), (1, values), "{path}");
    }
}

#[test]
fn a_path_that_no_matrix_has_is_refused() {
    let read = |path| field(&square(&[1]), &parts(path));
    for path in ["note", "condition_number", "computed", "sparsity_ratio", "taxonomy.inherits"] {
        assert_refused(read(path), "is not an integer field");
    }
    assert_refused(read("determinent"), "did you mean 'determinant'?");
    assert_refused(read("structure.rank"), "in the group linear_algebra");
    assert_refused(read("dimensions.shape.0"), "not a field");
}

#[test]
fn a_field_that_this_matrix_lacks_is_refused() {
    let read = |data: &[i32], path| field(&square(data), &parts(path));
    assert_refused(read(&[1, 2, 3, 4], "eigenvalues"), "[-0.3723, 5.372]");
    assert_refused(read(&[0, -1, 1, 0], "jordan_block_count"), "undetermined");
    assert_refused(
        read(&[100_000, 0, 0, 100_000], "determinant"),
        "10000000000, which does not fit",
    );
    let huge = i32::MAX;
    assert_refused(
        read(&[huge, 0, 0, 0, huge, 0, 0, 0, huge], "determinant"),
        "too large to be exact",
    );
    let stack = Tensor::new(vec![2, 1, 2], vec![1, 0, 1, 2]).unwrap();
    assert_refused(field(&stack, &parts("order")), "not square");
    assert_refused(field(&stack, &parts("zero_elements")), "the planes differ");
    assert_eq!(field(&stack, &parts("rank")), Ok(Tensor::scalar(1)));
}
