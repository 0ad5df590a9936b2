//! The structure of a spec file: frontmatter, tables, states and code. The format goes line by line and is not
//! Markdown-aware, so a Markdown parser would read it differently.

use std::path::Path;

use serde_json::{Map, Value};

use super::unread::{self, Unread};
use super::{cell, near_miss};
use crate::error::Diagnostic;
use crate::source::{Sources, Span};

/// The YAML parser takes time quadratic in the nesting.
const MAX_FRONTMATTER: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Constraints,
    States,
    Transitions,
    Variables,
    Properties,
}

pub struct Row<'t> {
    pub section: Section,
    /// Column names and cells, sorted by name.
    pub cells: Vec<(&'t str, &'t str)>,
    pub id: &'t str,
}

impl<'t> Row<'t> {
    /// A cell that the row lacks reads as empty.
    pub fn cell(&self, column: &str) -> &'t str {
        self.cells.iter().rfind(|cell| cell.0 == column).map_or(&self.id[..0], |cell| cell.1)
    }
}

/// Every `&str` in it is a slice of the file, which is how [`Document::span`] finds positions.
pub struct Document<'t> {
    pub sources: &'t Sources,
    pub frontmatter: &'t str,
    pub id: String,
    pub kind: String,
    pub statement: String,
    pub extra: Map<String, Value>,
    /// In file order.
    pub rows: Vec<Row<'t>>,
    /// The `quint` fences under `## Variables`.
    pub code: Vec<&'t str>,
    /// Whether the spec has a section for data. Without one, columns named like ours may hold prose.
    pub has_data: bool,
    /// The warnings about lines that gave no row.
    strays: Vec<String>,
}

type Result<T> = std::result::Result<T, Diagnostic>;

impl<'t> Document<'t> {
    pub fn parse(sources: &'t Sources) -> Result<Document<'t>> {
        let text = sources.text(0);
        let (id, kind, statement) = Default::default();
        let mut document = Document {
            sources,
            frontmatter: "",
            id,
            kind,
            statement,
            extra: Map::new(),
            rows: vec![],
            code: vec![],
            has_data: text.contains("## Variables"),
            strays: vec![],
        };
        let lines: Vec<_> = text.lines().map(str::trim).skip_while(|line| line.is_empty()).collect();
        let opening = lines.first().copied().unwrap_or(text);
        let closing = lines.iter().skip(1).position(|&line| line == "---").filter(|_| opening == "---");
        let Some(closing) = closing.map(|index| index + 1) else {
            return Err(document.error(opening, "a spec starts with YAML frontmatter between two `---` lines"));
        };
        document.frontmatter = document.between(opening, lines[closing]);
        document.read_frontmatter(opening)?;
        document.read_body(&lines[closing + 1..])?;
        Ok(document)
    }

    pub fn path(&self) -> &Path {
        self.sources.path(0)
    }

    pub fn span(&self, part: &str) -> Span {
        let start = part.as_ptr() as usize - self.sources.text(0).as_ptr() as usize;
        Span::new(0, start..start + part.len())
    }

    pub fn rows(&self, section: Section) -> impl Iterator<Item = &Row<'t>> {
        self.rows.iter().filter(move |row| row.section == section)
    }

    pub fn error(&self, at: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new("parse", self.span(at), message)
    }

    /// What the format reads as prose, although it was probably meant to run.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let variables: Vec<_> = self.rows(Section::Variables).map(|row| row.id.trim_matches('`')).collect();
        let cells = self.rows.iter().filter_map(move |row| {
            let cell = match row.section {
                Section::Constraints if row.cell("kind") == "invariant" => row.cell("expr"),
                Section::Transitions => row.cell("guard"),
                _ => return None,
            };
            let marker = cell::miswritten_marker(cell).filter(|_| row.section == Section::Constraints);
            let (what, remedy) = match marker {
                Some(tag) => (row.id, format!("write `**{tag}:**` exactly")),
                None => (cell::unmarked_code(cell, &variables)?, "put it in the cell's one `quint:` span".into()),
            };
            let place = self.sources.place(self.span(row.id));
            Some(format!("{place}: `{what}` is read as prose; to have it checked, {remedy}"))
        });
        cells.chain(self.strays.iter().cloned())
    }

    fn between(&self, before: &str, after: &str) -> &'t str {
        &self.sources.text(0)[self.span(before).end as usize..self.span(after).start as usize]
    }

    fn read_frontmatter(&mut self, opening: &str) -> Result<()> {
        if self.frontmatter.len() > MAX_FRONTMATTER {
            return Err(Diagnostic::new(
                "limit",
                self.span(opening),
                format!("the frontmatter has more than {MAX_FRONTMATTER} bytes"),
            ));
        }
        self.extra = serde_norway::from_str(self.frontmatter).map_err(|error| {
            let at = error.location().and_then(|at| self.frontmatter.get(at.index()..)).unwrap_or(opening);
            let error = self.error(at, format!("the frontmatter is not a YAML mapping: {error}"));
            if self.frontmatter.contains('\u{a0}') {
                error.with_hint("it has a no-break space, which YAML does not take for a space")
            } else {
                error
            }
        })?;
        let mut text = |key: &str| match self.extra.remove(key) {
            Some(Value::String(text)) if !text.is_empty() => Ok(text),
            _ => Err(self.error(opening, format!("the frontmatter needs `{key}` with a text as its value"))),
        };
        (self.id, self.kind, self.statement) = (text("id")?, text("kind")?, text("statement")?);
        Ok(())
    }

    fn read_body(&mut self, lines: &[&'t str]) -> Result<()> {
        let (mut section, mut columns, mut in_model) = (None, None::<Vec<&str>>, false);
        let (mut next, mut fenced, mut commented) = (0usize, false, false);
        let (mut chapter, mut unread, mut initial) = ("", Vec::new(), None);
        while let Some(&line) = lines.get(next) {
            let before = next.checked_sub(1).map(|before| lines[before]);
            next += 1;
            let (rest, known) = (&lines[next..], self.rows.len() + self.code.len());
            if line.starts_with('#') {
                let opened = match line {
                    "## Constraints" => Some(Section::Constraints),
                    "## Properties" => Some(Section::Properties),
                    "## Variables" => Some(Section::Variables),
                    "### States" => Some(Section::States),
                    "### Transitions" if in_model => Some(Section::Transitions),
                    _ => near_miss::heading(self, line, rest).map(|()| None)?,
                };
                chapter = if line.starts_with("## ") { line } else { chapter };
                if line.starts_with("## ") || line.starts_with("### ") {
                    in_model = line == "## Model" || in_model && opened == Some(Section::States);
                    (section, columns) = (opened, None);
                }
            } else if section == Some(Section::States) {
                if let Some(item) = line.strip_prefix("- ") {
                    let state = self.state(item)?;
                    near_miss::stray_span(self, Section::States, &[], &[item])?;
                    initial = initial.or(in_model.then_some(state.id));
                    self.rows.push(state);
                }
            } else if let (Some(Section::Variables), Some(fence)) = (section, quint_fence(line)) {
                let length = rest.iter().position(|line| line.starts_with(fence));
                let length = length.ok_or_else(|| self.error(line, "this code fence is never closed"))?;
                self.code.push(self.between(line, rest[length]));
                next += length + 1;
            } else if let Some(section) = section {
                if !line.starts_with('|') {
                    near_miss::row(self, line, before, rest)?;
                } else if !is_rule(line) {
                    let is_header = !before.is_some_and(|line| line.starts_with('|'))
                        && rest.first().is_some_and(|next| next.starts_with('|') && is_rule(next));
                    // The format does not read this section, so here each table can have its own columns.
                    columns.take_if(|_| is_header && section == Section::Variables);
                    self.table_line(section, line, rest, &mut columns)?;
                }
            }
            commented |= !fenced && line.starts_with("<!--");
            match (commented, known < self.rows.len() + self.code.len()) {
                (true, true) => {
                    return Err(self
                        .error(line, "the format reads this, although it stands in a comment")
                        .with_hint("remove it"));
                }
                (false, false) => unread.push(Unread { text: line, number: next, chapter, section, fenced }),
                _ => {}
            }
            commented &= !line.contains("-->");
            fenced ^= line.starts_with("```") && quint_fence(line).is_none_or(|_| section != Some(Section::Variables));
        }
        self.strays = unread::check(self, &unread)?;
        near_miss::initial_state(self, initial)
    }

    fn table_line(
        &mut self,
        section: Section,
        line: &'t str,
        rest: &[&str],
        columns: &mut Option<Vec<&'t str>>,
    ) -> Result<()> {
        let cells = split_cells(line);
        let Some(columns) = columns else { return near_miss::columns(self, section, line, columns.insert(cells)) };
        near_miss::second_table(self, line, rest, columns)?;
        // A table that merely describes variables is prose.
        if section == Section::Variables && !(columns.contains(&"initial") && columns.contains(&"type")) {
            return Ok(());
        }
        near_miss::hidden_cells(self, line, columns, &cells)?;
        near_miss::stray_effect(self, section, columns, &cells)?;
        near_miss::stray_span(self, section, columns, &cells)?;
        near_miss::surplus_cells(self, columns, &cells)?;
        let mut row = Row { section, cells: columns.iter().copied().zip(cells).collect(), id: line };
        row.cells.sort_by_key(|cell| cell.0);
        row.id =
            Some(row.cell("id")).filter(|id| !id.is_empty()).ok_or_else(|| self.error(line, "this row has no id"))?;
        near_miss::kind(self, &row)?;
        self.rows.push(row);
        Ok(())
    }

    fn state(&self, item: &'t str) -> Result<Row<'t>> {
        let (word, rest) = item.trim().split_once(char::is_whitespace).unwrap_or((item.trim(), ""));
        let id = Some(word.trim_matches('`')).filter(|id| !id.is_empty() && !id.contains('`'));
        let id =
            id.ok_or_else(|| self.error(item, "a state is written as - `name`, with a space before anything more"))?;
        let rest = ['(', '—', '-', ':'].iter().fold(rest.trim(), |rest, &sign| rest.trim_start_matches(sign).trim());
        let announced = rest.strip_prefix("emits:").or(rest.strip_prefix("emits"));
        let emits = announced.unwrap_or(rest).trim().trim_end_matches(')').trim().trim_matches('`').trim();
        // A mere description is prose, and must not reach the digest.
        let emits = (!emits.is_empty() && (announced.is_some() || emits.contains("[["))).then_some(("emits", emits));
        Ok(Row { section: Section::States, cells: emits.into_iter().chain([("id", id)]).collect(), id })
    }
}

/// The fence that closes the block, if this line opens one of Quint.
pub fn quint_fence(line: &str) -> Option<&str> {
    let language = line.trim_start_matches(['`', '~']);
    let fence = &line[..line.len() - language.len()];
    (fence.len() >= 3 && language.split_whitespace().next()?.eq_ignore_ascii_case("quint")).then_some(fence)
}

/// The line between a table's header and its rows.
pub fn is_rule(line: &str) -> bool {
    line.contains('-') && line.chars().all(|c| matches!(c, '|' | '-' | ':') || c.is_whitespace())
}

/// Splits on `|` outside code spans.
pub fn split_cells(line: &str) -> Vec<&str> {
    let mut in_code = false;
    let inner = line.strip_prefix('|').unwrap_or(line);
    let cells = inner.split_terminator(|c| {
        in_code ^= c == '`';
        c == '|' && !in_code
    });
    cells.map(str::trim).collect()
}
