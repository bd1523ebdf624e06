//! When a frame's mask lets absent cells reach a flow.

use crate::compile;

#[test]
fn a_mask_counts_only_if_a_flow_or_an_output_uses_it() {
    let plain = "calc::lambda_flow f(x) { x y = } return y;";
    for (rest, counts) in [
        (plain, false),
        (&format!("in::m = 1; {plain} out::m = csv(\"m\");"), false),
        ("calc::lambda_flow f(x) { x m = } return m; out::m = csv(\"m\");", false),
        (&format!("{plain} out::m = csv(\"m\");"), true),
        ("calc::lambda_flow f(x, m) { x m mul y = } return y;", true),
        ("calc::lambda_flow f(x) { x m mul y = } return y;", true),
    ] {
        for mask in ["present", "missing"] {
            let items = format!("frame::t = jsonl(); in::x = t.values; in::m = t.{mask}; {rest}");
            assert_eq!(compile(&items).plan.frames[0].is_mask_read, counts, "{items}");
        }
    }
}
