//! The prose that shares a cell with code. It is not evaluated, so it may add to what the code says, but must not
//! negate that or offer an alternative.

use itertools::Itertools;
use logos::Logos;

use super::cell::{names, refusal};
use super::document::Document;
use crate::error::Diagnostic;

const NEGATIONS: [&str; 6] = ["¬", "!", "not", "never", "neither", "nor"];
/// An "or" that follows a comma or stands beside a link. It joins whole conditions, like `∨`.
const OUTER_OR: &str = "OR";
const ALTERNATIVES: [&str; 7] = ["or", OUTER_OR, "|", "unless", "implies", "except", "otherwise"];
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

fn words(text: &str) -> Vec<String> {
    let word = |at: std::ops::Range<usize>| {
        let (before, word, after) = (text[..at.start].trim_end(), text[at.clone()].to_lowercase(), &text[at.end..]);
        let is_outer = || before.ends_with([',', ';', ']']) || after.trim_start().starts_with("[[");
        if word == "or" && is_outer() { OUTER_OR.into() } else { word }
    };
    Token::lexer(text).spanned().map(|(_, at)| word(at)).collect()
}

/// The words and signs before and after the code of a span or a fragment, each read outwards.
fn sides(document: &Document, cell: &str, code: &str) -> Result<[Vec<String>; 2], Diagnostic> {
    let offset = (document.span(code).start - document.span(cell).start) as usize;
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

/// The negation on a side that says nothing else, as in "Never:" and "never holds".
fn bare_negation(side: &[String]) -> Option<&str> {
    let is_empty = |word: &&str| FILLERS.contains(word) || matches!(*word, ":" | "." | "this" | "happen" | "happens");
    let word = side.iter().map(String::as_str).filter(|word| !is_empty(word)).exactly_one().ok()?;
    NEGATIONS.contains(&word).then_some(word).filter(|&word| word != "!")
}

fn negation<'a>(before: &'a [String], after: &'a [String]) -> Option<&'a str> {
    let beside = neighbour(before).filter(|word| NEGATIONS.contains(word));
    beside.or(denial(after)).or(bare_negation(before)).or(bare_negation(after))
}

/// Refuses more code that is joined to that of a claim. It would pass for verified.
pub fn beside_claim(document: &Document, cell: &str, code: &str) -> Result<(), Diagnostic> {
    let is_and = |word: &String| matches!(word.as_str(), "and" | "∧" | "&");
    let is_code = |word: &&String| word.starts_with('`') && word.len() > 2 && !word.contains("[[");
    for side in sides(document, cell, code)? {
        let joined = side.first().is_some_and(is_and);
        let mut rest = side.iter().skip_while(|word| is_and(word));
        // A word next to the span would make it part of a sentence.
        if joined
            && rest.next().filter(is_code).is_some()
            && rest.next().is_none_or(|word| is_and(word) || !word.starts_with(char::is_alphabetic))
        {
            return Err(refusal(document, code, "the code that is joined to this would not be evaluated")
                .with_hint("put the whole condition between one pair of backticks"));
        }
    }
    Ok(())
}

pub fn beside_fragment(document: &Document, cell: &str, code: &str) -> Result<(), Diagnostic> {
    let [before, after] = sides(document, cell, code)?;
    refuse(document, code, negation(&before, &after))
}

pub fn beside_quint(document: &Document, cell: &str, code: &str) -> Result<(), Diagnostic> {
    let [before, after] = sides(document, cell, code)?;
    let has_or = names(code).any(|name| name == "or");
    let found = [
        negation(&before, &after),
        neighbour(&before).filter(|word| ALTERNATIVES.contains(word)),
        neighbour(&after).filter(|word| ALTERNATIVES.contains(word)),
        around(&before, ["(", ")"], has_or),
        around(&after, [")", "("], has_or),
    ];
    refuse(document, code, found.into_iter().flatten().next())
}

/// On one side, a word that weakens a group around the code, or a sign that offers an alternative. Words only
/// `describe` code that has an `or` of its own, or that a colon or a dash sets apart from them.
fn around<'a>(side: &'a [String], [outwards, inwards]: [&str; 2], mut describe: bool) -> Option<&'a str> {
    let (mut depth, mut left_group) = (0usize, false);
    side.iter().map(String::as_str).find(|&word| {
        let weakens = ALTERNATIVES.contains(&word) || outwards == "(" && NEGATIONS.contains(&word);
        let weakens_group = std::mem::take(&mut left_group) && weakens;
        match word {
            _ if word == inwards => depth += 1,
            _ if word == outwards => (left_group, depth) = (depth == 0, depth.saturating_sub(1)),
            ":" | "—" => describe = true,
            OUTER_OR => return weakens_group || depth == 0 && !describe,
            _ => return weakens_group || depth == 0 && matches!(word, "∨" | "\\/" | "→" | "⇒" | "=>"),
        }
        false
    })
}

fn refuse(document: &Document, code: &str, connective: Option<&str>) -> Result<(), Diagnostic> {
    connective.map_or(Ok(()), |word| {
        Err(refusal(
            document,
            code,
            format!("code cannot stand under `{}`, which is not evaluated", word.to_lowercase()),
        )
        .with_hint("put the whole condition between the backticks"))
    })
}
