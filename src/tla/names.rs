//! The spec's names and strings as TLA+ can take them.

use rustc_hash::FxHashSet;

/// The keywords, what the standard modules define, and what every exported module defines.
const RESERVED: &str = "ACTION ASSUME ASSUMPTION AXIOM BOOLEAN BY CASE CHOOSE CONSTANT CONSTANTS COROLLARY DEF DEFINE DEFS \
    DOMAIN ELSE ENABLED EXCEPT EXTENDS FALSE HAVE HIDE IF IN INSTANCE LAMBDA LEMMA LET LOCAL MODULE NEW OBVIOUS OMITTED \
    ONLY OTHER PICK PROOF PROPOSITION PROVE QED RECURSIVE STATE STRING SUBSET SUFFICES TAKE TEMPORAL THEN THEOREM TRUE \
    UNCHANGED UNION USE VARIABLE VARIABLES WITH WITNESS Nat Int Seq Len Append Head Tail SubSeq SelectSeq Cardinality \
    IsFiniteSet Print PrintT Assert JavaTime Permutations SortSeq RandomElement Any ToString TLCEval TLCGet TLCSet \
    Init Next Spec vars";

#[derive(Clone, Default)]
pub struct Names<'a> {
    outer: Option<&'a Names<'a>>,
    taken: FxHashSet<String>,
}

/// Whether the text can stand as an identifier as it is.
pub fn is_plain(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !["WF_", "SF_", "Quint"].iter().any(|prefix| text.starts_with(prefix))
        && !RESERVED.split_ascii_whitespace().any(|word| word == text)
}

pub fn letters(text: &str) -> String {
    text.replace("::", "_").replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl<'a> Names<'a> {
    /// For the locals of one definition. TLA+ allows no shadowing.
    pub fn inner(&'a self) -> Names<'a> {
        Names { outer: Some(self), taken: FxHashSet::default() }
    }

    fn has(&self, name: &str) -> bool {
        self.taken.contains(name) || self.outer.is_some_and(|outer| outer.has(name))
    }

    /// An identifier that is as close to `wanted` as can be, and that nothing else has.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let base = letters(wanted);
        let base = if is_plain(&base) { base } else { format!("q_{base}") };
        let mut candidates = [base.clone()].into_iter().chain((self.taken.len()..).map(|n| format!("{base}_{n}")));
        let name = candidates.find(|name| !self.has(name)).unwrap_or_default();
        self.taken.insert(name.clone());
        name
    }
}

/// One line of printable ASCII that tells any two texts apart, and can open or close no comment.
pub fn escaped(text: &str) -> String {
    text.escape_default().to_string().replace("\\'", "'").replace("(*", "(\\u{2a}").replace("*)", "\\u{2a})")
}

/// TLA+ has no escape for other characters than ASCII's, so those are spelt out behind a backslash of their own.
pub fn string(text: &str) -> String {
    let spell = |c: char| match c {
        '"' => "\\\"".to_owned(),
        ' '..='~' if c != '\\' => c.to_string(),
        _ => format!("\\\\u{{{:x}}}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}

/// The text that [`string`] wrote so.
pub fn unstring(literal: &str) -> Option<String> {
    let mut pieces = literal.get(1..literal.len() - 1)?.split("\\\\u{");
    let mut text = pieces.next()?.replace("\\\"", "\"");
    for piece in pieces {
        let (code, rest) = piece.split_once('}')?;
        text.push(char::from_u32(u32::from_str_radix(code, 16).ok()?)?);
        text += &rest.replace("\\\"", "\"");
    }
    Some(text)
}
