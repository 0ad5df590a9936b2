//! Source texts and positions in them.

use std::ops::Range;
use std::path::{Path, PathBuf};

/// A range of bytes in one file of a [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: u32, range: Range<usize>) -> Span {
        Span { file, start: range.start as u32, end: range.end as u32 }
    }

    /// From the start of this span to the end of a later one.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A position that can be shown without the file at hand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub path: String,
    /// Counted from 1.
    pub line: usize,
    pub text: String,
    /// The bytes of `text` that are meant.
    pub marked: Range<usize>,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

/// The texts that one spec was made from: its file, what that imports, and expressions from the command line.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<(PathBuf, std::sync::Arc<str>)>,
}

impl Sources {
    pub fn add(&mut self, path: impl Into<PathBuf>, text: impl Into<std::sync::Arc<str>>) -> u32 {
        self.files.push((path.into(), text.into()));
        self.files.len() as u32 - 1
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.files.iter().map(|(path, text)| (&**path, &**text))
    }

    pub fn path(&self, file: u32) -> &Path {
        &self.files[file as usize].0
    }

    pub fn text(&self, file: u32) -> &str {
        &self.files[file as usize].1
    }

    pub fn whole(&self, file: u32) -> Span {
        Span::new(file, 0..self.text(file).len())
    }

    pub fn place(&self, span: Span) -> Place {
        let text = self.text(span.file);
        let start = span.start as usize;
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line = text[line_start..].lines().next().unwrap_or("");
        let clip = |at: u32| (at as usize).saturating_sub(line_start).min(line.len());
        Place {
            path: self.path(span.file).display().to_string(),
            line: text[..start].matches('\n').count() + 1,
            text: line.to_owned(),
            marked: clip(span.start)..clip(span.end.max(span.start)),
        }
    }
}
