//! `frame::` lines, and the inputs that project them.

use mnc_graph::{Frame, Operand, Projection, Rows, Source, Verb};

use super::Checker;
use super::forms::{FRAME_SOURCES, FRAME_VERBS, PROJECTIONS};
use crate::diagnostic::{Counted, Problem};
use crate::syntax::{self, Application, Spanned, Value, Word};

const COMPARISONS: [&str; 6] = ["eq", "ne", "lt", "le", "gt", "ge"];
const AGGREGATES: [&str; 5] = ["sum", "mean", "count", "min", "max"];
const CASTS: [&str; 2] = ["number", "code"];
const PROPERTIES: [(&str, Projection); 4] = [
    ("values", Projection::Values),
    ("present", Projection::Present),
    ("shape", Projection::Shape),
    ("missing", Projection::Missing),
];

impl<'a> Checker<'a> {
    pub(super) fn frame(&mut self, frame: &'a syntax::Frame, has_profiles: bool) {
        let bases: Vec<_> = frame.bases.iter().filter_map(|base| self.frame_above(base)).collect();
        let mut is_late = bases.iter().any(|&base| self.data.frames[base].is_late);
        let (mut rows, mut steps) = (Rows::Frames(bases), frame.steps.as_slice());
        if let ([], [source, verbs @ ..]) = (frame.bases.as_slice(), steps) {
            (rows, steps) = (self.rows(source).unwrap_or(rows), verbs);
            is_late = rows == Rows::Profiles;
            if is_late && !has_profiles {
                self.report.add(source.name.span, Problem::NothingProfiled);
            }
        }
        let verbs: Vec<_> = steps.iter().filter_map(|step| self.verb(step)).collect();
        let mut depth = frame.bases.len().max(1);
        for merge in steps.iter().map(|step| &step.name).filter(|name| name.text == "merge") {
            if depth == 1 {
                let (name, needed) = (merge.text.clone(), Counted(2, "frame"));
                self.report.add(merge.span, Problem::Underflow { name, needed, found: depth });
            }
            depth = (depth - 1).max(1);
        }
        // A misspelt verb may have been the merge.
        if depth > 1 && verbs.len() == steps.len() {
            let count = Counted(depth, "frame");
            self.report.add(frame.name.span, Problem::UnmergedFrames { count });
        }
        self.frames.insert(&frame.name.text, self.data.frames.len());
        self.data.frames.push(Frame {
            name: frame.name.text.clone(),
            rows,
            verbs,
            is_late,
            is_projected: false,
            is_mask_read: false,
        });
    }

    fn rows(&mut self, source: &Application) -> Option<Rows> {
        let (form, strings) = self.application(source, &FRAME_SOURCES)?;
        let path = strings.first().map(|&path| path.to_owned());
        Some(match form.name() {
            "jsonl" => Rows::Jsonl(path),
            "images" => Rows::Images(path?),
            _ => path.map_or(Rows::Profiles, Rows::SavedProfiles),
        })
    }

    fn verb(&mut self, step: &Application) -> Option<Verb> {
        let (form, strings) = self.application(step, &FRAME_VERBS)?;
        let arguments = &step.arguments.positional;
        let first = strings.first().map(|&text| text.to_owned());
        if form.name() == "fill" {
            let operand = self.operand(arguments.last()?)?;
            // A lone string is more likely a column whose value was forgotten.
            if let (None, Operand::Text(_)) = (&first, &operand) {
                let usage = "fill(\"column\", value) or fill(number)";
                self.report.add(step.name.span, Problem::WrongArguments { usage });
            }
            return Some(Verb::Fill { column: first, operand });
        }
        let first = first?;
        let mut second_among = |kind, known: &[&str]| {
            let word = Word { text: strings[1].to_owned(), span: arguments[1].span };
            self.choose(&word, kind, known).map(|_| word.text)
        };
        Some(match form.name() {
            "filter" => {
                let comparison = second_among("a comparison of a filter", &COMPARISONS)?;
                Verb::Filter { column: first, comparison, operand: self.operand(&arguments[2])? }
            }
            "group" => {
                let aggregate = second_among("an aggregate of a group", &AGGREGATES)?;
                Verb::Group { key: first, aggregate, column: strings[2].to_owned() }
            }
            "cast" => {
                Verb::Cast { column: first, target: second_among("a type of a cast", &CASTS)? }
            }
            "merge" => Verb::Merge { key: first },
            "onehot" => Verb::OneHot { column: first },
            _ => Verb::Columns(strings.into_iter().map(str::to_owned).collect()),
        })
    }

    fn operand(&mut self, written: &Spanned<Value>) -> Option<Operand> {
        let operand = match &written.value {
            Value::Integer(digits) | Value::Float(digits) => Some(Operand::Number(digits.clone())),
            Value::String(text) => Some(Operand::Text(text.clone())),
            Value::Name(name) => name.parse().ok().map(Operand::Boolean),
            _ => None,
        };
        operand.or_else(|| {
            let (key, expected) = ("value".to_owned(), "a number, a quoted string, true or false");
            self.report.add(written.span, Problem::BadSetting { key, expected });
            None
        })
    }

    /// `base.values` and its kin.
    pub(super) fn property(&mut self, base: &Word, path: &[Word]) -> Option<Source> {
        let frame = self.projected(base)?;
        let text = Vec::from_iter(path.iter().map(|part| part.text.as_str()).take(2)).join(".");
        let word = Word { text, span: path[0].span };
        let chosen =
            self.choose(&word, "a property of a frame", &PROPERTIES.map(|(name, _)| name))?;
        let projection = PROPERTIES[chosen].1.clone();
        Some(Source::Projection { frame, projection })
    }

    /// `base cols(...)`.
    pub(super) fn columns(&mut self, base: &Word, verb: &Application) -> Option<Source> {
        let frame = self.projected(base);
        let (_, strings) = self.application(verb, &PROJECTIONS)?;
        let projection = Projection::Columns(strings.into_iter().map(str::to_owned).collect());
        Some(Source::Projection { frame: frame?, projection })
    }

    fn projected(&mut self, base: &Word) -> Option<usize> {
        let frame = self.frame_above(base)?;
        self.data.frames[frame].is_projected = true;
        if self.data.frames[frame].is_late {
            self.report.add(base.span, Problem::LateFrame { name: base.text.clone() });
        }
        Some(frame)
    }

    fn frame_above(&mut self, name: &Word) -> Option<usize> {
        let text = name.text.as_str();
        let position = self.frames.get(text).copied();
        if position.is_none() && !self.doubtful.contains(text) {
            let nearest = self.report.suggest(text, self.frames.keys().copied());
            self.report.add(name.span, Problem::UnknownFrame { name: text.to_owned(), nearest });
        }
        position
    }
}
