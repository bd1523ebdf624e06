//! `mnc lsp`, under a real editor and under a client that can also misbehave.

mod client;
mod neovim;
mod queries;
mod renaming;
mod robustness;

use crate::folder::Folder;

const LIBRARY: &str = "\
const::gain = 2.0;

# The sum of each line.
calc::lambda_flow total(rows, {axis: 1}) {
    rows {axis: axis} tensor_sum gain qmul sums =
} return sums;
";

const PROGRAM: &str = "\
use \"lib.mnd\";
use std::nn;
in::x: [?, 3] in 0..100 = csv();
const::w = [[1.0], [-1.0], [0.5]];

calc::lambda_flow layer(x) {
    x w linear hidden =
    x {axis: 1} total spare =
    hidden relu spare add y =
} return y;

calc::lambda_flow last(y) { y {hi: 1.0} clip z = } return z;
out::z = csv(\"z.csv\");
";

/// Holds `p.mnd`, and the library that it uses.
fn project() -> Folder {
    let folder = Folder::with_program(2, PROGRAM);
    folder.write("lib.mnd", LIBRARY);
    folder
}
