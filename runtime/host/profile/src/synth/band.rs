//! Where a synthesised matrix may have elements that are not zero.

use super::request::Request;

const DIAGONAL_KEYS: [&str; 4] = ["is_diagonal", "is_scalar_matrix", "is_identity", "is_zero"];
/// The keys that are easiest to meet on or next to the diagonal.
const SPECTRAL_KEYS: [&str; 3] = ["is_orthogonal", "is_idempotent", "is_involutory"];

#[derive(Clone, Copy)]
pub struct Band {
    pub lower: usize,
    pub upper: usize,
    /// Whether a key asks for elements on the band's edge, and not only for none outside it.
    pub is_demanded: bool,
}

impl Band {
    pub fn of(request: &Request) -> Band {
        let (mut lower, mut upper) =
            (demanded(request, Side::LOWER), demanded(request, Side::UPPER));
        if request.wants("is_bidiagonal") {
            let is_lower =
                lower == Some(1) || upper == Some(0) || request.forbids("is_upper_bidiagonal");
            (lower, upper) = (Some(is_lower.into()), Some((!is_lower).into()));
        }
        if request.wants_symmetric() {
            (lower, upper) = (lower.or(upper), upper.or(lower));
        }
        let is_demanded = lower.max(upper) > Some(0);

        let is_spectral = request.wants_any(&SPECTRAL_KEYS)
            || request.wants_defective()
            || request.eigenvalues.is_some();
        let free = match request.wants("is_band_matrix") {
            _ if is_spectral => 0,
            true => usize::from(request.rows > 2 + lower.or(upper).unwrap_or(1)),
            false => usize::MAX,
        };
        let mut band =
            Band { lower: lower.unwrap_or(free), upper: upper.unwrap_or(free), is_demanded };
        let needs_more = request.wants_defective()
            || request.off_diagonal_value.is_some_and(|value| value != 0)
            || request.forbids("is_diagonal")
            || request.forbids("is_symmetric");
        if needs_more && band.lower.max(band.upper) == 0 {
            match (lower, upper) {
                (_, None) => band.upper = 1,
                (None, _) => band.lower = 1,
                _ => {}
            }
        }
        band.lower = band.lower.max(request.forbids("is_upper_triangular").into());
        band.upper = band.upper.max(request.forbids("is_lower_triangular").into());
        if request.wants_symmetric() || request.wants("is_orthogonal") {
            let width = band.lower.max(band.upper);
            (band.lower, band.upper) = (width, width);
        }
        Band {
            lower: band.lower.min(request.rows - 1),
            upper: band.upper.min(request.cols - 1),
            ..band
        }
    }

    pub fn holds(self, row: usize, col: usize) -> bool {
        row <= col + self.lower && col <= row + self.upper
    }

    pub fn is_triangular(self) -> bool {
        self.lower.min(self.upper) == 0
    }
}

/// The keys that settle one bandwidth.
struct Side {
    width: &'static str,
    none: [&'static str; 2],
    one: &'static str,
}

impl Side {
    const LOWER: Side = Side {
        width: "bandwidth_lower",
        none: ["is_upper_triangular", "is_upper_bidiagonal"],
        one: "is_lower_bidiagonal",
    };
    const UPPER: Side = Side {
        width: "bandwidth_upper",
        none: ["is_lower_triangular", "is_lower_bidiagonal"],
        one: "is_upper_bidiagonal",
    };
}

fn demanded(request: &Request, side: Side) -> Option<usize> {
    let is_none = request.wants_any(&DIAGONAL_KEYS) || request.wants_any(&side.none);
    let is_one = request.wants_any(&["is_tridiagonal", side.one]);
    request.count(side.width).or(is_none.then_some(0)).or(is_one.then_some(1))
}
