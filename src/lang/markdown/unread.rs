//! The lines that the format takes for prose. One that would change the model or add a claim, had it been read, is
//! refused; one that only describes or repeats what was read is not.

use rustc_hash::FxHashSet;

use super::cell::{assigned, executable, quint_span};
use super::document::{Document, Section, is_rule, split_cells};
use super::near_miss;
use crate::error::Diagnostic;

type Result = std::result::Result<(), Diagnostic>;

/// A line outside comments that gave no row.
pub struct Unread<'t> {
    pub text: &'t str,
    pub number: usize,
    /// The last heading of level two.
    pub chapter: &'t str,
    pub section: Option<Section>,
    pub fenced: bool,
}

/// What was read.
struct Known<'d, 't> {
    document: &'d Document<'t>,
    states: FxHashSet<&'t str>,
    variables: FxHashSet<&'t str>,
    arrows: FxHashSet<[&'t str; 2]>,
    /// That of claims, guards and effects.
    code: FxHashSet<&'t str>,
}

pub fn check<'t>(document: &Document<'t>, lines: &[Unread<'t>]) -> Result {
    let ids = |section| document.rows(section).map(|row| bare(row.id)).collect();
    let code = document.rows.iter().flat_map(|row| {
        [executable(row.cell("expr")), executable(row.cell("guard")), Some(row.cell("effect"))].into_iter().flatten()
    });
    let known = Known {
        document,
        states: ids(Section::States),
        variables: ids(Section::Variables),
        arrows: document.rows(Section::Transitions).map(|row| [row.cell("from"), row.cell("to")]).collect(),
        code: code.map(bare).collect(),
    };
    lines.iter().try_for_each(|line| known.invariant(line.text))?;
    let is_row = |line: &Unread| !line.fenced && line.text.starts_with('|');
    for block in lines.chunk_by(|a, b| is_row(a) && is_row(b) && a.number + 1 == b.number) {
        match block {
            // Its rows were read, or it has none.
            [_, rule] if is_rule(rule.text) => {}
            [header, rule, rows @ ..] if is_rule(rule.text) => known.table(header.text, rows)?,
            _ => block.iter().filter(|line| is_row(line)).try_for_each(|row| known.orphan(row))?,
        }
    }
    for line in lines.iter().filter(|line| !line.fenced) {
        known.claim(line)?;
        known.state(line)?;
    }
    known.updates()
}

fn bare(text: &str) -> &str {
    text.trim_matches(['`', ' '])
}

/// What follows the sign or number of a list item.
fn bullet(line: &str) -> Option<&str> {
    line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['*', '+', '-', '.'])
}

impl Known<'_, '_> {
    fn refuse(&self, at: &str, what: &str, hint: &str) -> Result {
        Err(self.document.error(at, format!("{what} would be ignored")).with_hint(hint))
    }

    fn invariant(&self, line: &str) -> Result {
        let declared = line.trim_start_matches(['>', ' ']).strip_prefix("invariant ");
        let name = declared.and_then(|rest| rest.split_once('=')?.0.split(':').next());
        if self.document.has_data && name.is_some_and(|name| name.split_whitespace().count() == 1) {
            let hint = "its fence belongs directly under `## Variables`, opened by a line ```quint";
            return self.refuse(line, "this invariant", hint);
        }
        Ok(())
    }

    fn table(&self, header: &str, rows: &[Unread]) -> Result {
        let columns = split_cells(header);
        let position = |name: &str| columns.iter().position(|column| bare(column).eq_ignore_ascii_case(name));
        let has = |names: [&str; 3]| names.into_iter().all(|name| position(name).is_some());
        let ends = position("from").zip(position("to")).or(position("source").zip(position("target")));
        let is_news = |row: &Unread| {
            let cells = split_cells(row.text);
            let arrow = ends.and_then(|(from, to)| Some([bare(cells.get(from)?), bare(cells.get(to)?)]));
            let is_effect = |cell: &&str| {
                assigned(cell, &["'"]).any(|name| self.variables.contains(name)) && !self.code.contains(bare(cell))
            };
            arrow.is_some_and(|arrow| self.states.contains(arrow[0]) && !self.arrows.contains(&arrow))
                || cells.iter().any(is_effect)
        };
        let lacks_data = || {
            let mut cells = self.document.rows.iter().flat_map(|row| &row.cells);
            self.variables.is_empty() && cells.any(|cell| quint_span(cell.1).is_some())
        };
        let home = match () {
            () if has(["id", "kind", "expr"]) => "`## Constraints`",
            () if rows.iter().any(is_news) => "`### Transitions`, which follows `## Model` and `### States`",
            () if has(["id", "type", "initial"]) && lacks_data() => "`## Variables`",
            () => return Ok(()),
        };
        self.refuse(header, "this table", &format!("its rows belong in the first table directly under {home}"))
    }

    /// A row without a header.
    fn orphan(&self, row: &Unread) -> Result {
        if near_miss::is_row(&split_cells(row.text), |cell| self.states.contains(cell)) {
            let hint = "a line that starts with `## ` or `### ` ends the table above, even in a comment or a fence";
            return self.refuse(row.text, "this row", hint);
        }
        Ok(())
    }

    /// Code that is set apart, in a row, a list item or a line of its own. A paragraph may mention any.
    fn claim(&self, line: &Unread) -> Result {
        let text = line.text.trim_start_matches(['>', ' ']);
        let is_apart = text.starts_with('|')
            || bullet(text).is_some_and(|item| item.starts_with(' '))
            || text.starts_with('`') && !bare(text).contains('`') && text.ends_with('`');
        // Specs about the format itself quote fragments in their other chapters.
        let code = if line.chapter == "## Constraints" { executable(text) } else { quint_span(text) };
        match code.filter(|code| is_apart && !self.code.contains(bare(code))) {
            Some(code) => self.refuse(code, "this", "it belongs in a row of `## Constraints` or `### Transitions`"),
            None => Ok(()),
        }
    }

    /// An item under `### States` with another bullet than `- `.
    fn state(&self, line: &Unread) -> Result {
        let item = bullet(line.text).filter(|_| line.section == Some(Section::States));
        let name = item.and_then(|item| match item.trim_start().strip_prefix('`') {
            Some(quoted) => quoted.split('`').next(),
            None => Some(item.trim()).filter(|word| item.starts_with(' ') && !word.contains(' ')),
        });
        let start = |text| self.document.span(text).start;
        let is_first =
            || self.document.rows(Section::States).next().is_none_or(|first| start(line.text) < start(first.id));
        match name.filter(|name| is_first() || !self.states.contains(name)) {
            Some(_) => self.refuse(line.text, "this state", "start each state with `- `"),
            None => Ok(()),
        }
    }

    /// An update in the style of another language, by a transition that has no effect.
    fn updates(&self) -> Result {
        let rows = self.document.rows(Section::Transitions).filter(|row| !row.cell("effect").contains('\''));
        let is_update = |&&(column, cell): &&(&str, &str)| {
            let mut spans = cell.split('`').skip(1).step_by(2);
            !matches!(column, "guard" | "effect" | "inputs")
                && spans.any(|span| assigned(span, &["", ":", "+", "-"]).any(|name| self.variables.contains(name)))
        };
        match rows.flat_map(|row| &row.cells).find(is_update) {
            Some((_, cell)) => self.refuse(cell, "this update", "write it as `x' = ..` in a column named `effect`"),
            None => Ok(()),
        }
    }
}
