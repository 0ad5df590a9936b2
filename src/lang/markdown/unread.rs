//! The lines that the format takes for prose. One that would change the model or add a claim, had it been read, is
//! refused, or gets a warning if it may just as well be documentation. One that repeats what was read passes.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cell::{assigned, executable, names, quint_span};
use super::document::{Document, Section, is_rule, quint_fence, split_cells};
use super::near_miss;
use crate::error::Diagnostic;

const UPDATE_COLUMNS: [&str; 7] = ["action", "update", "assign", "assignment", "do", "then", "postcondition"];

/// A line outside comments that gave no row.
pub struct Unread<'t> {
    pub text: &'t str,
    pub number: usize,
    /// The last heading of level two.
    pub chapter: &'t str,
    pub section: Option<Section>,
    pub fenced: bool,
}

impl Unread<'_> {
    fn is_in_model(&self) -> bool {
        let chapter = self.chapter.to_lowercase();
        ["constraint", "invariant", "model", "transition", "variable"].iter().any(|word| chapter.contains(word))
    }
}

/// Something that looks like a part of the spec.
struct Stray<'t> {
    at: &'t str,
    what: &'static str,
    hint: String,
    /// Whether it can hardly be documentation.
    meant: bool,
}

/// What was read.
struct Known<'d, 't> {
    document: &'d Document<'t>,
    states: FxHashSet<&'t str>,
    variables: FxHashSet<&'t str>,
    arrows: FxHashSet<[&'t str; 2]>,
    /// That of claims, guards and effects, [`squeezed`].
    code: FxHashSet<String>,
}

/// Gives the warnings.
pub fn check<'t>(document: &Document<'t>, lines: &[Unread<'t>]) -> Result<Vec<String>, Diagnostic> {
    let ids = |section| document.rows(section).map(|row| bare(row.id)).collect();
    let code = document.rows.iter().flat_map(|row| {
        [executable(row.cell("expr")), executable(row.cell("guard")), Some(row.cell("effect"))].into_iter().flatten()
    });
    let known = Known {
        document,
        states: ids(Section::States),
        variables: ids(Section::Variables),
        arrows: document.rows(Section::Transitions).map(|row| [row.cell("from"), row.cell("to")]).collect(),
        code: code.map(squeezed).collect(),
    };
    let mut strays = lines.iter().filter_map(|line| known.definition(line)).collect_vec();
    let has_cells = |line: &Unread| !line.fenced && line.text.contains('|');
    for block in lines.chunk_by(|a, b| has_cells(a) && has_cells(b) && a.number + 1 == b.number) {
        let header = block.iter().skip(1).position(|line| is_rule(line.text));
        let (orphans, table) = block.split_at(header.unwrap_or(block.len()));
        strays.extend(orphans.iter().filter_map(|row| known.orphan(row)));
        if let [header, _rule, rows @ ..] = table {
            strays.extend(known.table(header, rows));
        }
    }
    let prose = lines.iter().filter(|line| !line.fenced);
    strays.extend(prose.flat_map(|line| [known.claim(line), known.state(line)]).flatten().chain(known.update()));
    let judge = |Stray { at, what, hint, meant }| match meant {
        true => Err(document.error(at, format!("{what} would be ignored")).with_hint(hint)),
        false => {
            let place = document.sources.place(document.span(at));
            Ok(format!("{place}: {what} is read as prose; to have it count, {hint}"))
        }
    };
    strays.into_iter().map(judge).collect()
}

fn stray<'t>(at: &'t str, what: &'static str, hint: &str, meant: bool) -> Stray<'t> {
    Stray { at, what, hint: hint.into(), meant }
}

fn bare(text: &str) -> &str {
    text.trim_matches(['`', ' '])
}

fn squeezed(code: &str) -> String {
    code.replace(['`', ' '], "")
}

/// What follows the sign or number of a list item.
fn bullet(line: &str) -> Option<&str> {
    line.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(['*', '+', '-', '.'])
}

impl<'t> Known<'_, 't> {
    fn definition(&self, line: &Unread<'t>) -> Option<Stray<'t>> {
        let declared = line.text.trim_start_matches(['>', ' ']).strip_prefix("invariant ");
        let name = declared.and_then(|rest| rest.split_once('=')?.0.split(':').next());
        if self.document.has_data && name.is_some_and(|name| name.split_whitespace().count() == 1) {
            let hint = "its fence belongs directly under `## Variables`, opened by a line ```quint";
            return Some(stray(line.text, "this invariant", hint, true));
        }
        (line.chapter == "## Variables" && quint_fence(line.text).is_some())
            .then(|| stray(line.text, "this fence", "put it before any subheading of `## Variables`", false))
    }

    fn table(&self, header: &Unread<'t>, rows: &[Unread]) -> Option<Stray<'t>> {
        let columns = split_cells(header.text);
        let position = |name: &str| {
            columns.iter().position(|column| names(column).next().is_some_and(|own| own.eq_ignore_ascii_case(name)))
        };
        let has = |names: &[&str]| names.iter().all(|name| position(name).is_some());
        let rows = rows.iter().map(|row| split_cells(row.text)).collect_vec();
        let ends = position("from").zip(position("to")).or(position("source").zip(position("target")));
        let is_new_arrow = |cells: &Vec<&str>| {
            let arrow = ends.and_then(|(from, to)| Some([bare(cells.get(from)?), bare(cells.get(to)?)]));
            let is_state = |end: &str| self.states.contains(end) || names(end).any(|name| self.states.contains(name));
            arrow.is_some_and(|arrow| arrow.into_iter().any(is_state) && !self.arrows.contains(&arrow))
        };
        let is_new_effect = |cell: &&str| {
            assigned(cell, &["'"]).any(|name| self.variables.contains(name)) && !self.code.contains(&squeezed(cell))
        };
        let lacks_data = || {
            let mut cells = self.document.rows.iter().flat_map(|row| &row.cells);
            self.variables.is_empty() && cells.any(|cell| quint_span(cell.1).is_some())
        };
        let (home, meant) = match () {
            () if rows.is_empty() => return None,
            () if has(&["id", "kind", "expr"]) => {
                ("`## Constraints`", rows.iter().flatten().any(|cell| bare(cell).eq_ignore_ascii_case("invariant")))
            }
            () if rows.iter().any(is_new_arrow) || rows.iter().flatten().any(is_new_effect) => {
                // Examples and test cases have other columns.
                let is_ours = |column| position(column).is_some();
                let is_named = ["id", "name"].into_iter().any(is_ours) && ends.is_some() && columns.len() == 3;
                let home = "`### Transitions`, which follows `## Model` and `### States`";
                (home, is_named || ["guard", "effect"].into_iter().any(is_ours))
            }
            () if has(&["id", "type", "initial"]) && lacks_data() => ("`## Variables`", true),
            () => return None,
        };
        let hint = format!("put its rows in the first table directly under {home}");
        Some(stray(header.text, "this table", &hint, meant || header.is_in_model()))
    }

    /// A row without a header.
    fn orphan(&self, row: &Unread<'t>) -> Option<Stray<'t>> {
        let hint = "a line that starts with `## ` or `### ` ends the table above, even in a comment or a fence";
        let is_row = || near_miss::is_row(&split_cells(row.text), |cell| self.states.contains(cell));
        (!row.fenced && row.text.starts_with('|') && is_row()).then(|| stray(row.text, "this row", hint, true))
    }

    /// Code that is set apart, in a row, a list item or a line of its own. A paragraph may mention any.
    fn claim(&self, line: &Unread<'t>) -> Option<Stray<'t>> {
        let text = line.text.trim_start_matches(['>', ' ']);
        let is_apart = text.starts_with('|')
            || bullet(text).is_some_and(|item| item.starts_with(' '))
            || text.starts_with('`') && !bare(text).contains('`') && text.ends_with('`');
        // Specs about the format itself quote fragments in their other chapters.
        let code = if line.chapter == "## Constraints" { executable(text) } else { quint_span(text) };
        let code = code.filter(|code| is_apart && !self.code.contains(&squeezed(code)))?;
        let is_alone = |part: &str| part.contains(code) && part.split('`').step_by(2).flat_map(names).count() <= 2;
        let meant = line.is_in_model() || split_cells(text).into_iter().any(is_alone);
        Some(stray(code, "this", "put it in a row of `## Constraints` or `### Transitions`", meant))
    }

    /// An item under `### States` with another bullet than `- `.
    fn state(&self, line: &Unread<'t>) -> Option<Stray<'t>> {
        let item = bullet(line.text).filter(|_| line.section == Some(Section::States))?;
        let name = match item.trim_start().strip_prefix('`') {
            Some(quoted) => quoted.split('`').next()?,
            None => Some(item.trim()).filter(|word| item.starts_with(' ') && !word.contains([' ', '.']))?,
        };
        let start = |text| self.document.span(text).start;
        let is_first =
            self.document.rows(Section::States).next().is_none_or(|first| start(line.text) < start(first.id));
        let is_lost = match self.states.contains(name) {
            true => is_first,
            false => bare(item) == name || self.arrows.iter().flatten().contains(&name),
        };
        is_lost.then(|| stray(line.text, "this state", "start each state with `- `", true))
    }

    /// An update in the style of another language, or in a column of another name, by a transition that has no effect.
    fn update(&self) -> Option<Stray<'t>> {
        let rows = self.document.rows(Section::Transitions).filter(|row| !row.cell("effect").contains('\''));
        let has_effects = self.document.rows(Section::Transitions).any(|row| !row.cell("effect").is_empty());
        let is_variable = |name| self.variables.contains(name);
        let is_update = |&&(column, cell): &&(&str, &'t str)| {
            let mut spans = cell.split('`').skip(1).step_by(2);
            let is_for_updates = || UPDATE_COLUMNS.contains(&column.to_lowercase().trim_end_matches('s'));
            !matches!(column, "guard" | "effect" | "inputs")
                && (assigned(cell, &[":", "+", "-"]).any(is_variable)
                    || spans.any(|span| assigned(span, &[""]).any(is_variable))
                    || !has_effects
                        && is_for_updates()
                        && names(cell).any(|name| is_variable(name) || self.is_action(name)))
        };
        let (_, cell) = rows.flat_map(|row| &row.cells).find(is_update)?;
        Some(stray(cell, "this update", "write it as `x' = ..` in a column named `effect`", true))
    }

    fn is_action(&self, name: &str) -> bool {
        self.document.code.iter().any(|fence| names(fence).tuple_windows().any(|pair: (_, _)| pair == ("action", name)))
    }
}
