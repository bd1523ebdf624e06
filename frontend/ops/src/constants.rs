//! The numbers in the definitions of the functions. `docs/functions.md` shows where each is used.

/// The next six have this many binary places, and are rounded down.
pub const PLACES: u32 = 96;
pub const PI: i128 = 0x3_243f_6a88_85a3_08d3_1319_8a2e;
pub const TWO_OVER_PI: i128 = 0xa2f9_836e_4e44_1529_fc27_57d1;
pub const LN_2: i128 = 0xb172_17f7_d1cf_79ab_c9e3_b398;
pub const LOG2_E: i128 = 0x1_7154_7652_b82f_e177_7d0f_fda0;
pub const ROOT_OF_LOG2_E: i128 = 0x1_337c_c218_3b04_fdde_2c69_9fc7;
pub const ROOT_OF_HALF_LOG2_E: i128 = 0xd96d_274c_0452_9621_21e5_94a1;

pub const ERFC_PLACES: u32 = 44;
/// With `z = x·√log₂e` and `t = 1 / (1 + 3z/8)`, `erfc(x)` is `2^(-z²)` times the sum of these
/// times `t`, `t²` and so on. They are a minimax fit, whose error is under 6·10⁻¹¹.
pub const ERFC_SERIES: [i64; 9] = [
    4_476_314_091_176,
    4_444_409_735_623,
    3_879_970_246_067,
    4_547_151_983_156,
    -3_230_709_931_280,
    10_394_167_595_934,
    -10_749_466_513_406,
    4_560_634_793_546,
    -730_285_957_350,
];

/// All that 64 bits hold.
pub const POWERS_OF_TEN: [u64; 20] = {
    let mut powers = [1; 20];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};
