//! The scale check: follows each value's decimal places, by the `places` of each op's row.

use mnc_graph::{Decimals, Projection, Source};
use mnc_ops::{Family, Key, Op, OpKind, Places};

use super::{Applied, Value};
use crate::diagnostic::{Counted, Problem};
use crate::routine::{Initial, Module, Stored};
use crate::source::Sources;

/// More places than any int32 could use.
const MOST_PLACES: i32 = 99;

/// The places of the ops at which Maned's own check loses track, in place of their rows'. A
/// program that runs there has to run here, so whatever is found by way of these is a warning.
#[rustfmt::skip]
const PAST_MANED: &[(Places, &[OpKind])] = {
    use OpKind::*;
    &[
        (Places::Kept, &[Mean, Maxpool2d, Avgpool2d, Diag]),
        (Places::KeptOf(&[]), &[Zeros, Ones, Eye, Range, Random]),
        (Places::KeptOf(&[2]), &[Full]),
        (Places::KeptOf(&[3]), &[Band]),
        (Places::KeptOf(&[1, 2, 3]), &[Tridiag]),
        (Places::KeptOf(&[3, 4]), &[Batchnorm]),
        (Places::Added, &[ScalarMul, Conv2d]),
        (Places::Divided, &[Div]),
        (Places::Normalized, &[Layernorm]),
        (Places::Raw, &[Gt, Lt, Eq, Ge, Le, Ne, And, Or, Xor, Not, Sign, Argmax, Argmin]),
        // These refuse a plain product, but take labels, models or any scale besides.
        (Places::Unknown, &[Isqrt, MlPredict, Kmeans, Knn, NaiveBayes, DecisionTree, IsolationForest, Pca]),
        (Places::Unknown, &[LinearRegression, LogisticRegression, Svm, Xgboost]),
    ]
};

/// Maned's own, coarser account of a value, which decides what is an error.
#[derive(Clone, Copy, PartialEq)]
enum Tag {
    Plain,
    Squared,
    Lost,
}

#[derive(Clone, Copy)]
struct Fact {
    decimals: Decimals,
    tag: Tag,
    /// The value of a whole scalar literal.
    literal: Option<i64>,
}

/// Takes the values of one expansion in order.
pub struct Scales<'s> {
    module: &'s Module,
    source: &'s Sources,
    /// One for each parameter. The rest are unknown.
    parameters: Vec<Decimals>,
    facts: Vec<Fact>,
}

/// Bytes, ids, flags and the fields of a profile are not scaled.
pub fn of_input(module: &Module, input: usize) -> Decimals {
    let is_raw = match &module.inputs[input].value {
        Initial::Loaded(_, Some(Source::Field { .. })) => true,
        Initial::Loaded(_, Some(Source::Projection { projection, .. })) => {
            matches!(projection, Projection::Present | Projection::Missing | Projection::Shape)
        }
        Initial::Loaded(format, _) => format.scale(module.scale).places != module.scale.places,
        Initial::Constructor(_) => false,
    };
    if is_raw { Decimals::Any } else { Decimals::Known(module.scale.places as i32) }
}

impl<'s> Scales<'s> {
    pub fn new(module: &'s Module, source: &'s Sources, parameters: Vec<Decimals>) -> Self {
        Scales { module, source, parameters, facts: Vec::new() }
    }

    pub fn finish(self) -> Vec<Decimals> {
        self.facts.into_iter().map(|fact| fact.decimals).collect()
    }

    /// What is wrong with the scales of the value's operands.
    pub fn next(&mut self, value: &Value) -> Option<Problem> {
        let plain = |decimals| Fact { decimals, tag: Tag::Plain, literal: None };
        let (fact, problem) = match value {
            Value::Parameter(at) => {
                (plain(self.parameters.get(*at).copied().unwrap_or_default()), None)
            }
            Value::Input(input, _) => (plain(of_input(self.module, *input)), None),
            Value::Literal(literal, _) => match &self.module.literals[*literal] {
                Stored { is_real: true, .. } => (plain(Decimals::Known(self.places())), None),
                Stored { tensor, .. } => {
                    let literal = tensor.shape().is_empty().then(|| tensor.data()[0].into());
                    (Fact { literal, ..plain(Decimals::Any) }, None)
                }
            },
            Value::Apply(applied) => self.apply(applied),
        };
        self.facts.push(fact);
        problem.filter(|_| self.places() > 0)
    }

    fn places(&self) -> i32 {
        self.module.scale.places as i32
    }

    fn apply(&self, applied: &Applied) -> (Fact, Option<Problem>) {
        let mut fact = Fact { decimals: Decimals::Unknown, tag: Tag::Lost, literal: None };
        let Some(op) = applied.operation.op() else { return (fact, None) };
        let operands = Vec::from_iter(applied.operands.iter().map(|&operand| self.facts[operand]));
        let of_row = match op.kind.places() {
            Places::Each(each) => each[op.get(Key::Output) as usize],
            places => places,
        };
        let past_maned = PAST_MANED.iter().find(|(_, kinds)| kinds.contains(&op.kind));
        let places = past_maned.map_or(of_row, |&(places, _)| places);
        fact.decimals = match scaled(op, places, self.decimals(places, &operands, self.unit(op))) {
            // A state that starts as a plain 0 may become a count or a real number.
            Decimals::Any if op.kind == OpKind::ScanState => Decimals::Unknown,
            Decimals::Known(places) if places.abs() > MOST_PLACES => Decimals::Unknown,
            decimals => decimals,
        };
        if past_maned.is_none() {
            fact.tag = self.tag(places, &operands, fact.decimals);
        }
        let problem = self.misread_product(applied, op, of_row, &operands);
        (fact, problem.or_else(|| self.mismatch(applied, op, places, &operands)))
    }

    /// The places of the op's unit, if that is a power of ten.
    fn unit(&self, op: &Op) -> Option<i32> {
        op.given(Key::Unit).map_or(Some(self.places()), exponent)
    }

    fn decimals(&self, places: Places, operands: &[Fact], unit: Option<i32>) -> Decimals {
        // Beside a unit, a whole literal is a stored integer at that unit.
        let real = |position: usize| match operands[position].decimals {
            Decimals::Unknown => None,
            Decimals::Any => unit,
            Decimals::Known(places) => Some(places),
        };
        let known = |places: Option<i32>| places.map_or(Decimals::Unknown, Decimals::Known);
        let rescaled = |sign: i32| known((|| Some(real(0)? + sign * (real(1)? - unit?)))());
        match places {
            Places::Kept | Places::KeptOf(_) => {
                chosen(places, operands).map(|(_, fact)| fact.decimals).fold(Decimals::Any, shared)
            }
            Places::Added => self.product(operands),
            Places::Divided => match operands {
                [factors @ .., divisor] => self.quotient(self.product(factors), divisor),
                [] => Decimals::Unknown,
            },
            Places::AddedLessUnit => rescaled(1),
            Places::DividedPlusUnit => rescaled(-1),
            Places::Decoded | Places::DecodedOf(_) | Places::Normalized => known(unit),
            Places::Raw => Decimals::Known(0),
            Places::Unknown | Places::Each(_) => Decimals::Unknown,
        }
    }

    /// A multiple of `10^quantres` may be meant as a number, or as a change of scale.
    fn may_rescale(&self, literal: i64) -> bool {
        self.places() > 0 && literal != 0 && literal % self.module.scale.unit() == 0
    }

    fn product(&self, factors: &[Fact]) -> Decimals {
        if factors.len() > 1
            && factors.iter().flat_map(|it| it.literal).any(|it| self.may_rescale(it))
        {
            return Decimals::Unknown;
        }
        factors.iter().fold(Decimals::Any, |product, factor| match (product, factor.decimals) {
            (Decimals::Unknown, _) | (_, Decimals::Unknown) => Decimals::Unknown,
            (Decimals::Any, other) | (other, Decimals::Any) => other,
            (Decimals::Known(left), Decimals::Known(right)) => Decimals::Known(left + right),
        })
    }

    fn quotient(&self, dividend: Decimals, divisor: &Fact) -> Decimals {
        let places = match (dividend, divisor.decimals) {
            (Decimals::Known(left), Decimals::Known(right)) => {
                return Decimals::Known(left - right);
            }
            (Decimals::Known(places), Decimals::Any) => places,
            (Decimals::Any, Decimals::Any) => return Decimals::Any,
            _ => return Decimals::Unknown,
        };
        // Only the places that products have added are there to be divided away.
        let surplus = places - self.places();
        let zeros =
            |number: i64| (1..10).take_while(|&n| number % 10_i64.pow(n) == 0).count() as i32;
        match divisor.literal {
            Some(number) if surplus <= 0 && self.may_rescale(number) => Decimals::Unknown,
            _ if surplus <= 0 => dividend,
            Some(number) if number.abs() < 10 => dividend,
            Some(number) if zeros(number) >= surplus => Decimals::Known(self.places()),
            Some(number) => {
                exponent(number.abs()).map_or(Decimals::Unknown, |it| Decimals::Known(places - it))
            }
            None => Decimals::Unknown,
        }
    }

    fn tag(&self, places: Places, operands: &[Fact], result: Decimals) -> Tag {
        let is_plain = |fact: &Fact| fact.tag == Tag::Plain && fact.decimals != Decimals::Any;
        match places {
            Places::Added if operands.iter().all(is_plain) => Tag::Squared,
            Places::Kept | Places::KeptOf(_) => {
                let tags = chosen(places, operands).map(|(_, fact)| fact.tag);
                tags.reduce(|left, right| if left == right { left } else { Tag::Lost })
                    .unwrap_or(Tag::Lost)
            }
            Places::AddedLessUnit | Places::DividedPlusUnit
                if result == Decimals::Known(self.places()) =>
            {
                Tag::Plain
            }
            _ => Tag::Lost,
        }
    }

    /// Whether the op reads real numbers at the program's own scale.
    fn decodes(&self, op: &Op, places: Places) -> bool {
        matches!(places, Places::Decoded | Places::DecodedOf(_))
            && self.unit(op) == Some(self.places())
    }

    fn misread_product(
        &self,
        applied: &Applied,
        op: &Op,
        places: Places,
        operands: &[Fact],
    ) -> Option<Problem> {
        let is_square = |fact: &Fact| {
            fact.tag == Tag::Squared
                && [Decimals::Unknown, Decimals::Known(2 * self.places())].contains(&fact.decimals)
        };
        let found = chosen(places, operands).find(|(_, fact)| is_square(fact));
        let (position, _) = found.filter(|_| self.decodes(op, places))?;
        let operand = self.source.quote(applied.written[position].span);
        Some(Problem::SquaredScale { op: op.kind.name(), operand })
    }

    fn mismatch(
        &self,
        applied: &Applied,
        op: &Op,
        places: Places,
        operands: &[Fact],
    ) -> Option<Problem> {
        let mut known =
            chosen(places, operands).filter_map(|(position, fact)| match fact.decimals {
                Decimals::Known(places) => Some((position, places)),
                Decimals::Unknown | Decimals::Any => None,
            });
        let described = |(position, places): (usize, i32)| {
            let sign = if places < 0 { "-" } else { "" };
            let places = Counted(places.unsigned_abs() as usize, "decimal place");
            format!("'{}' has {sign}{places}", self.source.quote(applied.written[position].span))
        };
        let name = op.kind.name();
        if self.decodes(op, places) {
            let operand = described(known.find(|&(_, places)| places != self.places())?);
            return Some(Problem::MisreadScale { op: name, operand, places: self.places() });
        }
        // Values of several scales may well be joined in one tensor.
        let mixes = matches!(places, Places::Kept | Places::KeptOf(_))
            && matches!(op.kind.family(), Family::Elementwise(_));
        let first = known.next().filter(|_| mixes)?;
        let second = known.find(|&(_, places)| places != first.1)?;
        Some(Problem::MixedScales { op: name, first: described(first), second: described(second) })
    }
}

/// A `scale` key takes the place of the result's unit, or multiplies a result that keeps its places.
fn scaled(op: &Op, places: Places, plain: Decimals) -> Decimals {
    let scale = op.given(Key::Scale).or(op.default_of(Key::Scale));
    match (places, plain, scale.map(exponent)) {
        (Places::KeptOf(_), ..) | (.., None) => plain,
        (Places::Kept, _, Some(Some(0))) => plain,
        (Places::Kept, Decimals::Known(own), Some(Some(more))) => Decimals::Known(own + more),
        (Places::Decoded | Places::Normalized, _, Some(Some(all))) => Decimals::Known(all),
        _ => Decimals::Unknown,
    }
}

/// The operands that the rule is about, with their positions.
fn chosen(places: Places, operands: &[Fact]) -> impl Iterator<Item = (usize, &Fact)> {
    operands.iter().enumerate().filter(move |(position, _)| match places {
        Places::KeptOf(some) | Places::DecodedOf(some) => some.contains(position),
        _ => true,
    })
}

fn shared(left: Decimals, right: Decimals) -> Decimals {
    match (left, right) {
        (Decimals::Any, other) | (other, Decimals::Any) => other,
        _ if left == right => left,
        _ => Decimals::Unknown,
    }
}

/// `n`, for `10^n`.
fn exponent(number: i64) -> Option<i32> {
    number.checked_ilog10().filter(|&n| 10_i64.pow(n) == number).map(|n| n as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rescaling_op_counts_the_places_of_its_unit() {
        let text = "mnd::quantmax=1; mnd::quantmin=0; mnd::quantres=2; calc::lambda_flow f() { }";
        let (mut source, mut report) = Default::default();
        let units =
            crate::library::load("p.mnd", text, false, None, &mut source, &mut report).unwrap();
        let (module, _) = crate::check::check(&units, false, None, &source, &mut report);
        let scales = Scales::new(&module, &source, Vec::new());
        let (any, unknown, known) = (Decimals::Any, Decimals::Unknown, Decimals::Known);
        for (places, operands, unit, result) in [
            (Places::AddedLessUnit, [known(2), known(2)], Some(2), known(2)),
            (Places::AddedLessUnit, [known(2), known(6)], Some(6), known(2)),
            (Places::AddedLessUnit, [known(4), any], Some(2), known(4)),
            (Places::AddedLessUnit, [known(2), known(2)], exponent(256), unknown),
            (Places::DividedPlusUnit, [known(4), known(2)], Some(2), known(4)),
            (Places::DividedPlusUnit, [known(2), known(2)], exponent(1000), known(3)),
            (Places::DecodedOf(&[0]), [known(6), known(0)], Some(6), known(6)),
            (Places::KeptOf(&[1]), [known(0), known(4)], Some(2), known(4)),
        ] {
            let operands =
                operands.map(|decimals| Fact { decimals, tag: Tag::Plain, literal: None });
            assert_eq!(scales.decimals(places, &operands, unit), result, "{places:?}");
        }
    }
}
