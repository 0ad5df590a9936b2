//! Slips that the format would pass over in silence, leaving a spec without some of its claims or transitions.

use super::cell::{assigned, executable, quint_span};
use super::document::{Document, Row, Section, is_rule, quint_fence, split_cells};
use crate::error::{Diagnostic, nearest};

type Result = std::result::Result<(), Diagnostic>;

const HEADINGS: [&str; 5] = ["## Constraints", "### States", "### Transitions", "## Variables", "## Properties"];

/// Whether a file that turns up in a folder is meant as a spec, however broken.
pub fn looks_like_spec(text: &str) -> bool {
    let mut fenced = false;
    let outside_code = text.lines().map(str::trim).filter(|line| {
        fenced ^= line.starts_with("```");
        !fenced
    });
    let headings = outside_code.filter(|line| HEADINGS[..3].contains(line)).count();
    let Some(rest) = text.trim_start().strip_prefix("---") else { return headings >= 3 };
    let frontmatter = rest.lines().map(str::trim).take_while(|&line| line != "---");
    let keys = frontmatter.filter_map(|line| nearest(line.split(':').next()?.trim(), ["id", "kind", "statement"]));
    headings + keys.count() >= 2
}

/// `line` starts with `#` but opens no section.
pub fn heading(document: &Document, line: &str, rest: &[&str]) -> Result {
    let title = |heading: &'static str| heading.trim_start_matches(['#', ' ']);
    let Some(meant) = nearest(line.trim_matches(|c: char| !c.is_alphabetic()), HEADINGS.map(title)) else {
        return Ok(());
    };
    let mut content = rest.iter().take_while(|line| !line.starts_with('#'));
    let has_ids = |line: &str| split_cells(line).iter().any(|column| column.eq_ignore_ascii_case("id"));
    let hides_something = match meant {
        "States" => document.rows(Section::States).next().is_none() && content.any(|line| line.starts_with("- `")),
        _ => content
            .any(|line| line.starts_with('|') && has_ids(line) || meant == "Variables" && quint_fence(line).is_some()),
    };
    if !hides_something {
        return Ok(());
    }
    let hint = match HEADINGS.iter().find(|heading| title(heading) == meant) {
        Some(&exact) if exact != line => format!("write exactly `{exact}`"),
        _ => "it has to follow `## Model` and its `### States`, with no other heading in between".to_owned(),
    };
    Err(document.error(line, "this heading opens no section, so what follows it would be ignored").with_hint(hint))
}

pub fn columns(document: &Document, section: Section, line: &str, names: &[&str]) -> Result {
    let (needed, optional): (&[&str], &[&str]) = match section {
        Section::Constraints => {
            (&["id", "kind", "expr"], &["traces_to", "supersedes", "satisfies", "observes", "uses"])
        }
        Section::Transitions if document.has_data => (&["id", "from", "to"], &["guard", "inputs", "effect"]),
        Section::Transitions => (&["id", "from", "to"], &["guard"]),
        Section::Variables
            if names.iter().filter_map(|name| nearest(name, ["type", "initial", "init"])).count() >= 2 =>
        {
            (&["id", "type", "initial"], &[])
        }
        Section::Variables | Section::States => return Ok(()),
        Section::Properties => (&["id"], &["kind", "derives_from"]),
    };
    let absent = || needed.iter().chain(optional).copied().filter(|column| !names.contains(column));
    for (index, &name) in names.iter().enumerate() {
        let known = needed.contains(&name) || optional.contains(&name);
        if known && names[..index].contains(&name) {
            return Err(document.error(name, format!("the column `{name}` appears twice")));
        }
        if let Some(meant) = nearest(name.trim_matches(['`', '*']), absent()).filter(|_| !known) {
            return Err(document
                .error(name, format!("the column `{name}` would be ignored"))
                .with_hint(format!("write exactly `{meant}`")));
        }
    }
    match absent().find(|column| needed.contains(column)) {
        Some(column) => Err(document.error(line, format!("this table needs a column `{column}`"))),
        None => Ok(()),
    }
}

/// A second table in a section, whose header and rows the format reads under the `columns` of the first.
pub fn second_table(document: &Document, line: &str, rest: &[&str], columns: &[&str]) -> Result {
    let names = split_cells(line);
    let has = |wanted: &[&str; 3]| wanted.iter().all(|name| names.iter().any(|own| own.eq_ignore_ascii_case(name)));
    let is_header = rest.first().is_some_and(|next| is_rule(next)) && names != columns;
    if is_header && [["id", "kind", "expr"], ["id", "from", "to"], ["id", "type", "initial"]].iter().any(has) {
        return Err(document
            .error(line, "this table would be misread")
            .with_hint("only the first table of a section has its own columns"));
    }
    Ok(())
}

/// An assignment in a cell that is not the `effect`, unless a guard asks whether it is `enabled`.
pub fn stray_effect(document: &Document, section: Section, columns: &[&str], cells: &[&str]) -> Result {
    let is_stray = |&(index, cell): &(usize, &&str)| match columns.get(index) {
        Some(&"effect") => false,
        Some(&"guard") if cell.contains("enabled") => false,
        _ => assigned(cell, &["'"]).next().is_some(),
    };
    match cells.iter().enumerate().find(is_stray).filter(|_| section == Section::Transitions && document.has_data) {
        Some((_, cell)) => Err(document
            .error(cell, "this assignment would be ignored")
            .with_hint("it belongs in a column named `effect`")),
        None => Ok(()),
    }
}

/// Code in a column that is never evaluated.
pub fn stray_span(document: &Document, section: Section, columns: &[&str], cells: &[&str]) -> Result {
    let (read, home): (&[&str], _) = match section {
        Section::Constraints => (&["expr"], "a column named `expr`"),
        Section::Transitions => (&["guard", "inputs", "effect"], "a column named `guard`"),
        Section::Variables => (&["initial"], "the table of `## Constraints`"),
        Section::Properties | Section::States => (&[], "the table of `## Constraints`"),
    };
    let mut unread =
        cells.iter().enumerate().filter(|&(index, _)| columns.get(index).is_none_or(|own| !read.contains(own)));
    // The fragments of properties are the format's own, for its tests.
    let code = if section == Section::Properties { quint_span } else { executable };
    match unread.find_map(|(_, cell)| code(cell)) {
        Some(code) => Err(document.error(code, "this would be ignored").with_hint(format!("it belongs in {home}"))),
        None => Ok(()),
    }
}

/// A row that has fewer cells than a renderer shows.
pub fn hidden_cells(document: &Document, line: &str, columns: &[&str], cells: &[&str]) -> Result {
    let as_rendered = line.replace("\\|", "").split_terminator('|').count() - 1;
    let is_unclosed = line.matches('`').count() % 2 == 1;
    if cells.len() < columns.len() && (as_rendered == columns.len() || is_unclosed && as_rendered > cells.len()) {
        return Err(document
            .error(line, "a backtick in this row hides the `|` between two cells")
            .with_hint("close each code span within its cell"));
    }
    Ok(())
}

/// Whether cells without a header are those of an invariant or a transition.
pub fn is_row(cells: &[&str], is_state: impl Fn(&str) -> bool) -> bool {
    cells.len() >= 3 && (cells[1] == "invariant" || cells.windows(2).any(|ends| ends.iter().all(|end| is_state(end))))
}

pub fn surplus_cells(document: &Document, columns: &[&str], cells: &[&str]) -> Result {
    let surplus: Vec<_> = cells.iter().copied().skip(columns.len()).filter(|cell| !cell.is_empty()).collect();
    match surplus.first() {
        // A `|` in mere prose does no harm.
        Some(first)
            if is_row(&surplus, |cell| document.rows(Section::States).any(|row| row.id == cell))
                || cells.iter().any(|cell| quint_span(cell).is_some()) =>
        {
            Err(document
                .error(first, "this would be ignored, since the row has more cells than the table has columns")
                .with_hint("give each row a line of its own, and keep `|` inside code spans"))
        }
        _ => Ok(()),
    }
}

pub fn kind(document: &Document, row: &Row) -> Result {
    let kind = row.cell("kind");
    let slip = kind.is_empty() || nearest(kind.trim_matches(['`', '*', '_']), ["invariant"]).is_some();
    if row.section == Section::Constraints && kind != "invariant" && slip {
        let message = format!("`{}` has no known kind, so it would not be checked", row.id);
        return Err(document
            .error(if kind.is_empty() { row.id } else { kind }, message)
            .with_hint("write exactly `invariant`"));
    }
    Ok(())
}

/// `line` stands in an open table but does not start with `|`.
pub fn row(document: &Document, line: &str, before: Option<&str>, rest: &[&str]) -> Result {
    let in_table = before.is_some_and(|line| line.starts_with('|'))
        || rest.first().is_some_and(|line| line.contains('|') && is_rule(line));
    let is_code = || line.starts_with('`') && (executable(line).is_some() || assigned(line, &["'"]).next().is_some());
    if in_table && (split_cells(line).len() >= 3 || line.ends_with('|') || is_code()) {
        return Err(document
            .error(line, "this row would be ignored")
            .with_hint("start every row with `|`, and keep it on one line"));
    }
    Ok(())
}

/// The format takes the first item under any `### States` for the initial state. `meant` is the first under `## Model`.
pub fn initial_state(document: &Document, meant: Option<&str>) -> Result {
    let Some(first) = document.rows(Section::States).next() else { return Ok(()) };
    let is_marked = |row: &&Row| {
        let after = document.sources.text(0)[document.span(row.id).end as usize..].lines().next().unwrap_or_default();
        ["(initial)", "(initial state)"].iter().any(|mark| after.to_lowercase().contains(mark))
    };
    let marked = document.rows(Section::States).find(is_marked).filter(|row| row.id != first.id);
    let line = document.sources.place(document.span(first.id)).text;
    let is_remark = !line.contains('`') && line.split_whitespace().count() > 2;
    let mut sources = document.rows(Section::Transitions).map(|row| row.cell("from")).peekable();
    let hint = match meant {
        Some(meant) if meant != first.id => "only the list of `## Model` should have the heading `### States`",
        _ if marked.is_some() => "the first state is initial, so list the one that is marked `(initial)` first",
        _ if is_remark && sources.peek().is_some() && sources.all(|from| from != first.id) => {
            "write a remark without `- `, and a state between backticks"
        }
        _ => return Ok(()),
    };
    Err(document.error(first.id, format!("`{}` would be the initial state", first.id)).with_hint(hint))
}
