//! The prose that shares a cell with code. It is not evaluated, so it may add to what the code says, but must not
//! negate that or offer an alternative.

use logos::Logos;

use super::cell::refusal;
use super::document::Document;
use crate::error::Diagnostic;

const NEGATIONS: [&str; 6] = ["¬", "!", "not", "never", "neither", "nor"];
const ALTERNATIVES: [&str; 6] = ["or", "|", "unless", "implies", "except", "otherwise"];
/// These leave a word right beside the code, as in "or if" and "must not".
const FILLERS: [&str; 17] = [
    "if", "when", "while", "that", "the", "case", "it", "is", "be", "true", "holds", "does", "must", "shall", "should",
    "may", "can",
];

/// Emphasis, HTML tags, commas and escapes are left out.
#[derive(Logos)]
#[logos(skip r"[\s*_,\\]|</?[a-zA-Z]+ ?/?>")]
enum Token {
    #[regex(r"`[^`]*`|[\p{L}\p{N}]+(-[\p{L}\p{N}]+)*!?|<!--|-->|\\/|=>")]
    Word,
}

/// The words and signs before and after the code of a span or a fragment, each read outwards.
fn sides(document: &Document, cell: &str, code: &str) -> Result<[Vec<String>; 2], Diagnostic> {
    let offset = (document.span(code).start - document.span(cell).start) as usize;
    let words = |text: &str| Token::lexer(text).spanned().map(|(_, at)| text[at].to_lowercase()).collect::<Vec<_>>();
    let mut before = words(cell[..offset].rsplit_once('`').map_or("", |split| split.0).trim_end_matches('`'));
    before.reverse();
    if before.iter().take_while(|&word| word != "-->").any(|word| word == "<!--") {
        return Err(
            refusal(document, code, "this would be run, although it stands in a comment").with_hint("remove it")
        );
    }
    Ok([before, words(cell[offset + code.len()..].trim_start().trim_start_matches('`'))])
}

/// In words, a connective counts only right beside the code; elsewhere it may be part of a description.
fn neighbour(side: &[String]) -> Option<&str> {
    side.iter().map(String::as_str).find(|word| !FILLERS.contains(word) && !matches!(*word, "(" | ")"))
}

/// The word by which what follows the code says that it does not hold.
fn denial(after: &[String]) -> Option<&str> {
    let has_verb = after.first().is_some_and(|word| FILLERS.contains(&word.as_str()));
    let word = neighbour(after).filter(|word| has_verb && (NEGATIONS.contains(word) || *word == "false"))?;
    let is_undone =
        |other: &String| other != word && matches!(other.as_str(), "violated" | "broken" | "fail" | "false");
    (!after.iter().any(is_undone)).then_some(word)
}

pub fn beside_fragment(document: &Document, cell: &str, code: &str) -> Result<(), Diagnostic> {
    let [before, after] = sides(document, cell, code)?;
    refuse(document, code, neighbour(&before).filter(|word| NEGATIONS.contains(word)).or(denial(&after)))
}

pub fn beside_quint(document: &Document, cell: &str, code: &str) -> Result<(), Diagnostic> {
    let [before, after] = sides(document, cell, code)?;
    let found = [
        neighbour(&before).filter(|word| NEGATIONS.contains(word) || ALTERNATIVES.contains(word)),
        neighbour(&after).filter(|word| ALTERNATIVES.contains(word)),
        denial(&after),
        around(&before, ["(", ")"]),
        around(&after, [")", "("]),
    ];
    refuse(document, code, found.into_iter().flatten().next())
}

/// On one side, a word that weakens a group around the code, or a sign that offers an alternative.
fn around<'a>(side: &'a [String], [outwards, inwards]: [&str; 2]) -> Option<&'a str> {
    let (mut depth, mut left_group) = (0usize, false);
    side.iter().map(String::as_str).find(|&word| {
        let weakens = ALTERNATIVES.contains(&word) || outwards == "(" && NEGATIONS.contains(&word);
        let weakens_group = std::mem::take(&mut left_group) && weakens;
        match word {
            _ if word == inwards => depth += 1,
            _ if word == outwards => (left_group, depth) = (depth == 0, depth.saturating_sub(1)),
            _ => return weakens_group || depth == 0 && matches!(word, "∨" | "\\/" | "→" | "⇒" | "=>"),
        }
        false
    })
}

fn refuse(document: &Document, code: &str, connective: Option<&str>) -> Result<(), Diagnostic> {
    connective.map_or(Ok(()), |word| {
        Err(refusal(document, code, format!("code cannot stand under `{word}`, which is not evaluated"))
            .with_hint("put the whole condition between the backticks"))
    })
}
