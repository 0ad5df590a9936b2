//! Claims that cite other claims, in any file of the input set.

use rustc_hash::FxHashMap;

use super::{Judgement, Status};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    pub negated: bool,
    pub name: String,
}

/// An intent id and a row id.
pub type Name<'a> = (&'a str, &'a str);

/// Judges each citation, given the statuses of the claims that were run. All citations start unknown and are
/// evaluated again whenever something that they cite is decided, so a pure cycle stays unknown.
pub fn resolve<'a>(citations: &[(Name<'a>, &'a [Term])], mut statuses: FxHashMap<Name<'a>, Status>) -> Vec<Judgement> {
    let cited = |from: Name<'a>, term: &'a Term| term.name.rsplit_once('.').unwrap_or((from.0, &term.name));
    let mut citers: FxHashMap<Name, Vec<usize>> = FxHashMap::default();
    for (index, &(name, terms)) in citations.iter().enumerate() {
        statuses.insert(name, Status::Unknown);
        terms.iter().for_each(|term| citers.entry(cited(name, term)).or_default().push(index));
    }
    let weakest = |statuses: &FxHashMap<Name, Status>, (name, terms): (Name<'a>, &'a [Term])| {
        let status = |term| statuses.get(&cited(name, term)).copied().unwrap_or(Status::Unknown);
        terms
            .iter()
            .map(|term| (if term.negated { !status(term) } else { status(term) }, term))
            .min_by_key(|part| part.0)
    };
    let mut todo: Vec<_> = (0..citations.len()).collect();
    while let Some(index) = todo.pop() {
        let name = citations[index].0;
        let status = weakest(&statuses, citations[index]).map_or(Status::Unknown, |part| part.0);
        if statuses.insert(name, status) != Some(status) {
            todo.extend(citers.get(&name).into_iter().flatten());
        }
    }
    let judge = |&citation: &(Name<'a>, &'a [Term])| match weakest(&statuses, citation) {
        Some((Status::Counterexample, term)) if term.negated => {
            Judgement::refuted(format!("`{}` holds, but is cited under ¬", term.name))
        }
        Some((Status::Counterexample, term)) => Judgement::refuted(format!("the cited `{}` is refuted", term.name)),
        Some((Status::Unknown, term)) if statuses.contains_key(&cited(citation.0, term)) => {
            Judgement::unknown(format!("the cited `{}` is not decided", term.name))
        }
        Some((Status::Unknown, term)) => Judgement::unknown(format!(
            "the cited `{}` is no Rust, Quint or citation claim of the input set",
            term.name
        )),
        _ => Judgement::VERIFIED,
    };
    citations.iter().map(judge).collect()
}
