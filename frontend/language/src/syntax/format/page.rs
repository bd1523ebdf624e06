//! The lines that the formatter has written, and the comments that wait for their place.

pub const INDENT: usize = 4;
/// A longer line does not push its neighbours' comments to the right.
const WIDTH: usize = 100;

#[derive(Default)]
pub struct Page<'s> {
    lines: Vec<Line<'s>>,
    /// The comments that have lines of their own, each with whether an empty line is above it.
    waiting: Vec<(bool, &'s str)>,
    /// How many the source has had since the last token or comment.
    line_ends: usize,
    /// How the next line is indented, if the next token starts one.
    next: Option<Start>,
    is_at_block_start: bool,
    is_separated: bool,
}

#[derive(Default)]
struct Line<'s> {
    indent: usize,
    code: String,
    comment: Option<&'s str>,
}

#[derive(Clone, Copy)]
struct Start {
    indent: usize,
    /// That of the comments above it, if it ends a block.
    inner: Option<usize>,
}

impl<'s> Page<'s> {
    pub fn saw_line_end(&mut self) {
        self.line_ends += 1;
    }

    pub fn has_line_end(&self) -> bool {
        self.line_ends > 0
    }

    pub fn comment(&mut self, text: &'s str) {
        match self.lines.last_mut() {
            Some(line) if self.line_ends == 0 => line.comment = Some(text),
            _ => self.waiting.push((self.line_ends > 1, text)),
        }
        self.line_ends = 0;
    }

    /// Whether a comment stands between the last token and the next.
    pub fn has_comments(&self) -> bool {
        !self.waiting.is_empty() || self.lines.last().is_some_and(|line| line.comment.is_some())
    }

    /// The next token starts a line.
    pub fn line(&mut self, indent: usize) {
        self.next = Some(Start { indent, inner: None });
    }

    /// The same for a token that ends a block, above which no line is empty.
    pub fn closing_line(&mut self, indent: usize, inner: usize) {
        self.next = Some(Start { indent, inner: Some(inner) });
    }

    /// No empty line follows.
    pub fn opens_block(&mut self) {
        self.is_at_block_start = true;
    }

    /// An empty line follows.
    pub fn separate(&mut self) {
        self.is_separated = true;
    }

    /// The token starts a line at `indent` if a comment keeps it off this one.
    pub fn write(&mut self, token: &str, is_apart: bool, indent: usize) {
        let forced = self.has_comments().then_some(Start { indent, inner: None });
        if let Some(Start { indent, inner }) = self.next.take().or(forced) {
            self.place_comments(inner.unwrap_or(indent));
            self.push(self.line_ends > 1 && inner.is_none(), Line { indent, ..Line::default() });
        } else if is_apart {
            self.append(" ");
        }
        self.append(token);
        (self.line_ends, self.is_at_block_start) = (0, false);
    }

    pub fn append(&mut self, text: &str) {
        self.lines.last_mut().expect("each item starts a line").code += text;
    }

    pub fn indent(&self) -> usize {
        self.lines.last().map_or(0, |line| line.indent)
    }

    pub fn column(&self) -> usize {
        self.lines.last().map_or(0, Line::width)
    }

    fn place_comments(&mut self, indent: usize) {
        for (has_gap, text) in std::mem::take(&mut self.waiting) {
            self.push(has_gap, Line { indent, code: String::new(), comment: Some(text) });
        }
    }

    fn push(&mut self, has_gap: bool, line: Line<'s>) {
        if (has_gap || self.is_separated) && !self.is_at_block_start && !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
        (self.is_separated, self.is_at_block_start) = (false, false);
        self.lines.push(line);
    }

    /// Comments at the ends of neighbouring lines start in one column.
    pub fn finish(mut self) -> String {
        self.place_comments(0);
        let is_aligned =
            |line: &Line| !line.code.is_empty() && line.comment.is_some() && line.width() <= WIDTH;
        let mut text = String::new();
        for run in self.lines.chunk_by(|above, below| is_aligned(above) && is_aligned(below)) {
            let widest = run.iter().map(Line::width).max().unwrap_or(0);
            for line in run {
                text += &" ".repeat(line.indent);
                text += &line.code;
                if let Some(comment) = line.comment {
                    text += &" ".repeat(if line.code.is_empty() {
                        0
                    } else {
                        widest + 2 - line.width()
                    });
                    text += comment;
                }
                text.push('\n');
            }
        }
        text
    }
}

impl Line<'_> {
    /// In characters, up to a little past what any rule asks about.
    fn width(&self) -> usize {
        self.indent + self.code.chars().take(WIDTH + 1).count()
    }
}
