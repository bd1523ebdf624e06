//! Real eigenvalues with their Jordan blocks.
//!
//! The characteristic polynomial gives the integer eigenvalues exactly, and says how many distinct
//! values the others are (`roots`). Only those others come from an iteration (`qr`, or Jacobi's),
//! so rounding can neither split a repeated eigenvalue nor invent one.

mod jordan;
mod polynomial;
mod qr;
mod roots;

use std::iter;

use mnc_linalg::Properties;
use mnc_linalg::matrix::Matrix;
use num_complex::Complex64;

use self::roots::Roots;
use crate::determinant::{self, Product};
use crate::singular::singular_values;

/// How far, relatively, approximate values may miss the trace and the determinant.
const TOLERANCE: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Triangular,
    Certified,
    Jacobi,
    Qr,
    Complex,
    Inconsistent,
    NotComputed,
}

#[derive(Debug)]
pub struct Eigenvalue {
    pub value: f64,
    pub is_exact: bool,
    /// The sizes of its Jordan blocks, largest first.
    pub blocks: Vec<usize>,
}

impl Eigenvalue {
    pub fn algebraic(&self) -> usize {
        self.blocks.iter().sum()
    }

    pub fn geometric(&self) -> usize {
        self.blocks.len()
    }
}

#[derive(Debug)]
pub struct Spectrum {
    pub method: Method,
    /// Ascending, and empty unless the spectrum is determined.
    pub distinct: Vec<Eigenvalue>,
}

impl Spectrum {
    pub fn of(matrix: Matrix, properties: &Properties) -> Spectrum {
        find(matrix, properties).unwrap_or_else(|method| Spectrum { method, distinct: Vec::new() })
    }

    pub fn is_determined(&self) -> bool {
        !self.distinct.is_empty()
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.method, Method::Triangular | Method::Certified)
    }

    pub fn is_defective(&self) -> bool {
        self.blocks().any(|(_, size)| size > 1)
    }

    pub fn is_diagonalizable(&self) -> bool {
        self.is_determined() && !self.is_defective()
    }

    /// With repeats.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.distinct.iter().flat_map(|each| iter::repeat_n(each.value, each.algebraic()))
    }

    /// Each Jordan block's eigenvalue and size.
    pub fn blocks(&self) -> impl Iterator<Item = (f64, usize)> {
        self.distinct.iter().flat_map(|each| each.blocks.iter().map(|&size| (each.value, size)))
    }
}

fn find(matrix: Matrix, properties: &Properties) -> Result<Spectrum, Method> {
    let rank = properties.rank.filter(|_| properties.structure.is_square());
    let rank = rank.ok_or(Method::NotComputed)?;
    let structure = &properties.structure;
    let (roots, method) = if structure.is_triangular() {
        (Roots::of_triangular(matrix), Method::Triangular)
    } else {
        match Roots::of(matrix, matrix.rows - rank) {
            roots if roots.distinct_others == 0 => (roots, Method::Certified),
            roots if structure.is_symmetric => (roots, Method::Jacobi),
            roots => (roots, Method::Qr),
        }
    };
    let others = match method {
        Method::Jacobi => without_known(symmetric_eigenvalues(matrix), &roots),
        Method::Qr => without_known(qr::eigenvalues(matrix).ok_or(Method::Complex)?, &roots),
        _ => Vec::new(),
    };
    if !are_real(&others) {
        return Err(Method::Complex);
    }

    // A normal matrix has no block larger than 1.
    let blocks = |count, general: &dyn Fn() -> Vec<usize>| {
        if count == 1 || properties.is_normal { vec![1; count] } else { general() }
    };
    let exact = roots.integers.iter().map(|&(value, count)| Eigenvalue {
        value: value as f64,
        is_exact: true,
        blocks: blocks(count, &|| jordan::of_integer(matrix, value, count)),
    });
    let approximate = others.iter().map(|&(value, count)| Eigenvalue {
        value: value.re,
        is_exact: false,
        blocks: blocks(count, &|| jordan::of_real(matrix, value.re, count)),
    });
    let mut distinct = Vec::from_iter(exact.chain(approximate));
    distinct.sort_by(|a, b| a.value.total_cmp(&b.value));
    let spectrum = Spectrum { method, distinct };
    if method == Method::Qr && !is_consistent(&spectrum, matrix, properties) {
        return Err(Method::Inconsistent);
    }
    Ok(spectrum)
}

/// No eigenvalue is larger in magnitude.
fn radius_bound(matrix: Matrix) -> i64 {
    let sum = |row: &[i32]| row.iter().map(|&value| i64::from(value).abs()).sum();
    matrix.each_row().map(sum).max().unwrap_or(0)
}

/// Shifted until none is negative, they are the singular values.
fn symmetric_eigenvalues(matrix: Matrix) -> Vec<Complex64> {
    let shift = radius_bound(matrix) as f64;
    singular_values(matrix, shift).into_iter().map(|value| (value - shift).into()).collect()
}

/// Drops the approximations of the integer roots, and joins the nearest of the rest until as many
/// are left as there are distinct roots. Rounding scatters a repeated root, but keeps its mean.
fn without_known(mut values: Vec<Complex64>, roots: &Roots) -> Vec<(Complex64, usize)> {
    for &(root, count) in &roots.integers {
        let distance = |value: &Complex64| (value - root as f64).norm_sqr();
        values.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        values.truncate(values.len() - count);
    }
    let mut clusters = Vec::from_iter(values.into_iter().map(|value| (value, 1)));
    while clusters.len() > roots.distinct_others {
        let pairs =
            (0..clusters.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        let gap =
            |&(first, second): &(usize, usize)| (clusters[first].0 - clusters[second].0).norm_sqr();
        let Some((first, second)) = pairs.min_by(|a, b| gap(a).total_cmp(&gap(b))) else { break };
        let ((a, m), (b, n)) = (clusters[first], clusters.swap_remove(second));
        clusters[first] = ((a * m as f64 + b * n as f64) / (m + n) as f64, m + n);
    }
    clusters
}

/// A complex eigenvalue has a partner nearer to its conjugate than it is itself, whatever the scale.
fn are_real(values: &[(Complex64, usize)]) -> bool {
    values.iter().all(|(value, _)| {
        let distance = |other: &Complex64| (other - value.conj()).norm_sqr();
        values.iter().all(|(other, _)| distance(other) >= distance(value))
    })
}

fn is_consistent(spectrum: &Spectrum, matrix: Matrix, properties: &Properties) -> bool {
    let miss = spectrum.values().sum::<f64>() - properties.structure.trace as f64;
    let has_trace = miss.abs() <= TOLERANCE * spectrum.values().map(f64::abs).sum::<f64>();
    let ratio = || Product::of(spectrum.values()).over(determinant::of(matrix, properties));
    has_trace && (properties.is_singular() || (ratio() - 1.0).abs() <= TOLERANCE)
}
