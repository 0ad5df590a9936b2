//! What a table cell holds besides prose: fragments, Quint, citations and links.

use super::document::{Document, Row, Section};
use super::{kernel, prose};
use crate::claims::{citation, rust};
use crate::error::Diagnostic;
use crate::spec::Check;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The executable part of an invariant's `expr`.
pub enum Executable<'t> {
    Quint(&'t str),
    Other(Check),
}

/// The start of the cell, and the inside of each code span: where a marker counts.
fn positions(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('`').enumerate().filter(|(index, _)| *index == 0 || index % 2 == 1).map(|(_, part)| part)
}

/// Each `**tag:**` in fragment position, and the text after it.
fn fragments(cell: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_tag =
        |tag: &str| !tag.is_empty() && tag.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'));
    let marked = positions(cell).filter_map(|part| part.strip_prefix("**")?.split_once(":**"));
    marked.filter(move |(tag, _)| is_tag(tag)).map(|(tag, text)| (tag, text.trim()))
}

/// The code of the cell's first `quint:` span, or of its first Rust or kernel fragment.
pub fn executable(cell: &str) -> Option<&str> {
    let fragment = fragments(cell).find(|(tag, _)| matches!(*tag, "rust" | "kernel")).map(|fragment| fragment.1);
    quint_span(cell).or(fragment.filter(|text| !text.is_empty()))
}

/// The code of the first `quint:` span that has any.
pub fn quint_span(text: &str) -> Option<&str> {
    text.split('`').skip(1).filter_map(quint_code).find(|code| !matches!(code.trim(), "" | ".." | "..." | "…"))
}

/// The words of a text that could be identifiers.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Each name that is assigned in the style that `marks` the `=`: `'` in Quint, and `:`, `+`, `-` or none elsewhere.
pub fn assigned<'t>(text: &'t str, marks: &'t [&str]) -> impl Iterator<Item = &'t str> {
    let signs = text.match_indices('=').filter(|(at, _)| !text[at + 1..].starts_with(['=', '>']));
    let targets =
        signs.flat_map(move |(at, _)| marks.iter().filter_map(move |mark| text[..at].trim_end().strip_suffix(mark)));
    targets.filter_map(|target| target.trim_end().rsplit(|c: char| !c.is_alphanumeric() && c != '_').next())
}

/// The marker that was probably meant by one in the wrong case or shape.
pub fn miswritten_marker(cell: &str) -> Option<&'static str> {
    let tags = cell.split('`').filter_map(|part| Some(part.split_once(':')?.0.trim_matches(['*', '_', ' '])));
    let mut meant = tags.filter_map(|tag| ["rust", "kernel"].into_iter().find(|known| known.eq_ignore_ascii_case(tag)));
    meant.find(|&known| fragments(cell).all(|(tag, _)| tag != known))
}

/// A code span without a marker that compares one of the `variables`, or calls an operator on it.
pub fn unmarked_code<'t>(cell: &'t str, variables: &[&str]) -> Option<&'t str> {
    let reads = |span: &str| names(span).any(|word| variables.contains(&word));
    let is_marked = |span: &str| span.starts_with("**") || quint_code(span).is_some();
    let mut spans = cell.split('`').skip(1).step_by(2);
    spans.find(|span| !is_marked(span) && span.contains(['<', '>', '=', '(']) && reads(span))
}

/// What follows the marker, if the text starts with `quint:` in any case or spacing.
pub fn quint_code(text: &str) -> Option<&str> {
    let (tag, code) = text.split_once(':')?;
    (tag.trim_matches([' ', '*']).eq_ignore_ascii_case("quint") && !text.starts_with("**quint:**")).then_some(code)
}

/// The cell's `quint:` span, without that prefix.
fn quint<'t>(document: &Document, cell: &'t str) -> Result<Option<&'t str>> {
    if quint_code(cell.split('`').next().unwrap_or(cell)).is_some() {
        return Err(refusal(document, cell, "Quint has to stand in a code span")
            .with_hint("write `quint: ..` between backticks"));
    }
    // Runs of backticks open a span in Markdown too, so every part that follows one is looked at.
    let mut spans = cell.split('`').skip(1).filter_map(quint_code);
    match (spans.next(), spans.next()) {
        (_, Some(second)) => {
            Err(refusal(document, second, "a cell can have only one `quint:` span").with_hint("join them with `and`"))
        }
        (first, None) => Ok(first),
    }
}

/// The cell's `quint:` span. The rest of the cell is not evaluated, so it must only be able to add to it.
pub fn conjunct<'t>(document: &Document, cell: &'t str) -> Result<Option<&'t str>> {
    quint(document, cell)?.map(|code| prose::beside_quint(document, cell, code).map(|()| code)).transpose()
}

pub fn refusal(document: &Document, at: &str, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("fragment_extraction", document.span(at), message)
}

/// Refuses markers that are unknown, reserved or out of place, in any row.
pub fn vet(document: &Document, row: &Row) -> Result<()> {
    let (column, kind) = match row.section {
        Section::Constraints => ("expr", row.cell("kind")),
        Section::Properties => ("predicate", row.cell("kind")),
        Section::Transitions => ("guard", ""),
        Section::States | Section::Variables => return Ok(()),
    };
    if let (Section::Constraints, false, Ok(Some(code))) =
        (row.section, kind == "invariant", quint(document, row.cell(column)))
    {
        return Err(refusal(document, code, "only an invariant can hold a `quint:` span"));
    }
    for (index, (tag, text)) in fragments(row.cell(column)).enumerate() {
        let refuse = |message: String| refusal(document, tag, message);
        let kernel = |message: &str| Diagnostic::new("kernel_grammar", document.span(tag), message);
        let mut earlier = fragments(row.cell(column)).take(index).map(|fragment| fragment.0);
        return Err(match tag {
            "quint" => refuse("`**quint:**` is not a marker".into()).with_hint("write `quint: ..` without the stars"),
            _ if column == "guard" => refuse(format!("a guard cannot hold a `**{tag}:**` fragment"))
                .with_hint("a `quint: ..` span makes a guard executable"),
            "rust" if kind == "law" => refuse("a law cannot hold a Rust fragment".into()),
            _ if kind == "law" => continue,
            "rust" | "kernel" if column == "expr" && kind != "invariant" => {
                refuse(format!("only an invariant can hold a `**{tag}:**` fragment"))
            }
            "kernel" if index > 0 => {
                kernel("a kernel fragment cannot share its cell").with_hint("join formulas with `∧`")
            }
            "kernel" => continue,
            "rust" | "py" | "ts" if earlier.any(|tag| tag == "kernel") => {
                kernel("a kernel fragment cannot share its cell")
            }
            "rust" | "py" | "ts" if index > 0 => refuse("a cell can have only one fragment".into()),
            "rust" | "py" | "ts" if text.is_empty() => refuse("this fragment is empty".into())
                .with_hint("the marker and the code go inside the same backticks"),
            "py" | "ts" => Diagnostic::new(
                "compile.emission_failure",
                document.span(tag),
                format!("`**{tag}:**` is reserved and cannot run"),
            ),
            "rust" => match rust::vet(text) {
                Err(why) if column == "expr" => refusal(document, text, why),
                _ => continue,
            },
            _ => refuse(format!("`**{tag}:**` is not a known marker")).suggesting(tag, ["rust", "kernel"]),
        });
    }
    Ok(())
}

/// The class of an invariant that has passed [`vet`]; `None` for prose.
pub fn classify<'t>(document: &Document, cell: &'t str) -> Result<Option<Executable<'t>>> {
    if let Some((_, text)) = fragments(cell).next() {
        prose::beside_fragment(document, cell, text)?;
    }
    if let Some(at) = cell.find("¬[[").filter(|_| executable(cell).is_some()) {
        return Err(refusal(document, &cell[at..], "a citation beside code would not be evaluated")
            .with_hint("give it a row of its own"));
    }
    let quint = conjunct(document, cell)?;
    executable(cell).map(|code| prose::beside_claim(document, cell, code)).transpose()?;
    let check = match (fragments(cell).next(), quint) {
        (Some(_), Some(code)) => {
            return Err(refusal(document, code, "a cell cannot have both a fragment and a `quint:` span"));
        }
        (None, Some(code)) => return Ok(Some(Executable::Quint(code))),
        (Some(("kernel", text)), None) => Some(Check::Kernel(kernel::parse(text, document.span(text))?)),
        (Some((_, text)), None) => Some(Check::Rust(text.to_owned())),
        (None, None) => citation(cell).map(Check::Citation),
    };
    Ok(check.map(Executable::Other))
}

fn citation(cell: &str) -> Option<Vec<citation::Term>> {
    let term = |text: &str| {
        let positive = text.strip_prefix('¬').map_or(text, str::trim_start);
        let name = positive.strip_prefix("[[")?.strip_suffix("]]")?.trim();
        let plain = !name.is_empty() && !name.contains(['[', ']', '`']);
        plain.then(|| citation::Term { negated: positive.len() < text.len(), name: name.to_owned() })
    };
    cell.trim_matches('`').split('∧').map(|text| term(text.trim())).collect()
}

/// The text of each `[[link]]`.
pub fn links(mut text: &str) -> impl Iterator<Item = &str> {
    let next = move || {
        let (link, rest) = text.split_once("[[")?.1.split_once("]]")?;
        text = rest;
        Some(link.trim())
    };
    std::iter::from_fn(next).filter(|link| !link.is_empty())
}
