//! `const::` lines: where their paths start, and the files that they bring in whole.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use mnc_graph::{Format, Source};

use super::Checker;
use super::names::Global;
use crate::diagnostic::Problem;
use crate::routine::{DeclaredInput, Initial};
use crate::syntax::{Application, Arguments, Input, InputValue, Span, Spanned, Value, Word};

/// Gives the format that reads the tensor of this name.
type Reader = fn(String) -> Format;

/// A file of named tensors. It is never listed: a tensor becomes a constant when a flow names it.
struct Archive {
    name: Word,
    path: String,
    format: Reader,
    /// Positions in [`Module::inputs`](crate::routine::Module::inputs).
    tensors: HashMap<String, usize>,
}

#[derive(Default)]
pub struct Constants<'a> {
    archives: Vec<Archive>,
    /// The constants of libraries that nothing has read yet, by position among the inputs. Such a
    /// one may not suit the program's scale.
    unread: BTreeMap<usize, &'a Input>,
    /// What stands before the names of each library's constants.
    prefixes: HashMap<usize, String>,
    /// How many of those come from each file name.
    stems: HashMap<String, usize>,
}

impl Constants<'_> {
    pub fn archive_span(&self, archive: usize) -> Span {
        self.archives[archive].name.span
    }
}

/// The format and the path of a line that names a file and no tensor in it.
pub fn whole_file(input: &Input) -> Option<(Reader, &str)> {
    let InputValue::Source(Application { name, arguments }, None) = &input.value.value else {
        return None;
    };
    let format: Reader = match name.text.as_str() {
        "dqt" => |tensor| Format::Dqt { tensor },
        "safetensors" => |tensor| Format::Safetensors { tensor },
        "packed" => |tensor| Format::Packed { tensor },
        _ => return None,
    };
    let Arguments { positional, named } = arguments;
    let [Spanned { value: Value::String(path), .. }] = positional.as_slice() else { return None };
    (input.is_constant && named.is_empty()).then_some((format, path))
}

impl<'a> Checker<'a> {
    pub(super) fn declare_archive(&mut self, input: &Input) -> Option<usize> {
        let (format, path) = whole_file(input)?;
        if let Some(declaration) = &input.declaration {
            self.report.add(declaration.span, Problem::DeclarationOnFile);
        }
        let (name, path) = (self.qualified(&input.name), self.beside_source(path));
        self.constants.archives.push(Archive { name, path, format, tensors: HashMap::new() });
        Some(self.constants.archives.len() - 1)
    }

    pub(super) fn declare_in_library(&mut self, input: &'a Input) {
        self.constants.unread.insert(self.inputs.len(), input);
        let name = self.qualified(&input.name);
        let trail = self.report.trail;
        self.inputs.push(DeclaredInput {
            name,
            value: Initial::NONE,
            is_constant: true,
            declared: None,
            trail,
        });
    }

    /// A name that no other file's constant has. It seeds `random`, so it ignores the folders.
    pub(super) fn qualified(&mut self, name: &Word) -> Word {
        let file = self.source.file(name.span);
        if file == 0 {
            return name.clone();
        }
        let Constants { prefixes, stems, .. } = &mut self.constants;
        let prefix = prefixes.entry(file).or_insert_with(|| {
            let stem = Path::new(&**self.source.name(file)).file_stem().unwrap_or_default();
            let stem = stem.to_string_lossy().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            match *stems.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => stem,
                count => format!("{stem}::{count}"),
            }
        });
        Word { text: format!("{prefix}::{}", name.text), span: name.span }
    }

    pub(super) fn beside_source(&self, path: &str) -> String {
        self.units[self.file].resolve(path).display().to_string()
    }

    /// Starts the paths of a constant's value at the source file.
    pub(super) fn constant(&mut self, input: &Input, mut value: Initial) -> Initial {
        let Initial::Loaded(format, source) = &mut value else { return value };
        let mut paths = Vec::new();
        match source {
            Some(Source::File(path)) => paths.push(path),
            Some(Source::Embedding(embedding)) => {
                paths.push(&mut embedding.path);
                paths.extend(&mut embedding.model);
            }
            Some(_) => {}
            None => self.report.add(input.value.span, Problem::ConstantWithoutPath),
        }
        if let Format::Tokens { vocabulary: Some(path), .. } | Format::Spm { model: path, .. } =
            format
        {
            paths.push(path);
        }
        paths.into_iter().for_each(|path| *path = self.beside_source(path));
        value
    }

    /// The input that a name of `file` means, if the file has that name. `path` may go on after a
    /// dot. The `Err` has been reported.
    pub(super) fn global(
        &mut self,
        file: usize,
        path: &str,
        span: Span,
    ) -> Option<Result<usize, ()>> {
        let (name, tensor) =
            path.split_once('.').map_or((path, None), |(it, rest)| (it, Some(rest)));
        let problem = match (self.names[file].global(name)?, tensor) {
            (Global::Input(input), None) => {
                self.settle(input);
                return Some(Ok(input));
            }
            (Global::Input(_), Some(_)) => return None,
            (Global::Archive(archive), Some(tensor)) => {
                return Some(Ok(self.tensor_in(archive, tensor, span)));
            }
            (Global::Archive(_), None) => Problem::WholeFile { name: name.to_owned() },
            (Global::Ambiguous, _) => Problem::AmbiguousConstant { name: name.to_owned() },
        };
        self.report.add(span, problem);
        Some(Err(()))
    }

    fn tensor_in(&mut self, archive: usize, tensor: &str, span: Span) -> usize {
        let Archive { name, path, format, tensors } = &mut self.constants.archives[archive];
        let position = *tensors.entry(tensor.to_owned()).or_insert(self.inputs.len());
        if position == self.inputs.len() {
            let name = Word { text: format!("{}.{tensor}", name.text), span };
            let (format, path) = (format(tensor.to_owned()), std::mem::take(path));
            let source = Source::File(self.copy(&path, span));
            self.constants.archives[archive].path = path;
            let (value, trail) = (Initial::Loaded(format, Some(source)), self.report.trail);
            self.inputs.push(DeclaredInput {
                name,
                value,
                is_constant: true,
                declared: None,
                trail,
            });
        }
        position
    }

    /// Gives a library's constant its value, if it has none yet.
    fn settle(&mut self, mut position: usize) {
        while let Some(input) = self.constants.unread.remove(&position) {
            let reader = std::mem::replace(&mut self.file, self.source.file(input.name.span));
            self.inputs[position].value = self.value_of(input);
            self.inputs[position].declared =
                input.declaration.as_ref().map(|it| self.declaration(it));
            self.file = reader;
            if let Initial::Loaded(_, Some(Source::Field { input, .. })) =
                self.inputs[position].value
            {
                position = input;
            }
        }
    }

    /// Reports the mistakes of the constants that nothing reads, and leaves them without a value.
    pub(super) fn check_unread(&mut self) {
        for input in std::mem::take(&mut self.constants.unread).into_values() {
            self.file = self.source.file(input.name.span);
            self.value_of(input);
            input.declaration.iter().for_each(|it| drop(self.declaration(it)));
        }
        self.file = 0;
    }
}
