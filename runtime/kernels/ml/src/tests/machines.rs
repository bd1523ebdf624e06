//! No instruction set, number of threads or lack of memory changes a result.

use super::*;

#[test]
fn every_instruction_set_and_team_gives_the_same_bits() {
    let mut rng = Rng::with_seed(2);
    for (count, features, reach) in [(900, 37, 500), (3000, 9, i32::MAX)] {
        let (elements, labels) =
            (draw(&mut rng, count * features, reach), draw(&mut rng, count, 2));
        let rows = Rows { elements: &elements, features };
        for algorithm in NATIVE {
            let slots = PLAIN.fit(algorithm, rows, &labels, reach == 500).unwrap();
            let model = Model::parse(&slots).unwrap();
            let answers = PLAIN.predict(&model, rows);
            for isa in Isa::ALL.into_iter().filter(|isa| isa.is_available()) {
                let setup = Setup { isa, threads: 3, ..PLAIN };
                assert_eq!(setup.fit(algorithm, rows, &labels, reach == 500).unwrap(), slots);
                assert_eq!(setup.predict(&model, rows), answers, "{algorithm:?} on {isa:?}");
            }
        }
    }
}

#[test]
fn a_lack_of_any_block_is_reported() {
    let (elements, labels) = (draw(&mut Rng::with_seed(3), 60, 99), [1, 2, 3, 4].repeat(5));
    let rows = Rows { elements: &elements, features: 3 };
    for algorithm in NATIVE {
        let slots = PLAIN.fit(algorithm, rows, &labels, true).unwrap();
        let model = Model::parse(&slots).unwrap();
        let answers = PLAIN.predict(&model, rows).unwrap();
        for setup in (0..MOST_BLOCKS).map(|blocks| Setup { blocks, ..PLAIN }) {
            let fitted = setup.fit(algorithm, rows, &labels, true);
            assert!(fitted.is_none_or(|fitted| setup.blocks > 0 && fitted == slots));
            assert!(setup.predict(&model, rows).is_none_or(|found| found == answers));
        }
    }
}
