//! Kernel claims: first-order formulas, with three truth values, about the rows and links of the whole input set.

mod direct;
#[cfg(feature = "checker")]
mod symbolic;

use rustc_hash::FxHashMap;

use super::{Judgement, Status};
use crate::budget::{Budget, Undecided};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Intent,
    Constraint,
    State,
    Transition,
    Property,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Morphism {
    TracesTo,
    DerivesFrom,
    DerivesFromLaw,
    Guard,
    GuardState,
    Supersedes,
    Emits,
    Satisfies,
    Observes,
    Uses,
    From,
    To,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Eq,
    Le,
    Ge,
    Lt,
    Gt,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Count(Object),
    Integer(i64),
    Bottom,
    Id(String),
    /// A bound variable, numbered from the outermost, or the target of its first edge.
    Row(usize, Option<Morphism>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    Not(Box<Formula>),
    And(Vec<Formula>),
    Quantified { universal: bool, name: String, object: Object, body: Box<Formula> },
    Resolves(Morphism),
    Unique(Morphism),
    Acyclic(Morphism),
    Reachable(String, String, Morphism),
    Compare(Term, Comparison, Term),
}

impl Object {
    pub const ALL: [(&str, Object); 5] = [
        ("Intent", Object::Intent),
        ("Constraint", Object::Constraint),
        ("State", Object::State),
        ("Transition", Object::Transition),
        ("Property", Object::Property),
    ];
}

impl Morphism {
    pub const ALL: [(&str, Morphism); 12] = [
        ("traces_to", Morphism::TracesTo),
        ("derives_from", Morphism::DerivesFrom),
        ("derives_from_law", Morphism::DerivesFromLaw),
        ("guard", Morphism::Guard),
        ("guard_state", Morphism::GuardState),
        ("supersedes", Morphism::Supersedes),
        ("emits", Morphism::Emits),
        ("satisfies", Morphism::Satisfies),
        ("observes", Morphism::Observes),
        ("uses", Morphism::Uses),
        ("from", Morphism::From),
        ("to", Morphism::To),
    ];

    pub fn starts_at(self, object: Object) -> bool {
        use Morphism::*;
        match self {
            TracesTo | Satisfies | Observes | Uses => object == Object::Constraint,
            DerivesFrom | DerivesFromLaw => object == Object::Property,
            Supersedes => matches!(object, Object::Constraint | Object::Property),
            Guard | GuardState | From | To => object == Object::Transition,
            Emits => object == Object::State,
        }
    }

    pub fn can_cycle(self) -> bool {
        matches!(self, Morphism::Supersedes | Morphism::Satisfies | Morphism::Observes | Morphism::DerivesFromLaw)
    }
}

impl std::fmt::Display for Morphism {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(Morphism::ALL[*self as usize].0)
    }
}

impl Comparison {
    /// Longer signs come first, for the parser.
    pub const ALL: [(&str, Comparison); 5] = [
        ("==", Comparison::Eq),
        ("<=", Comparison::Le),
        (">=", Comparison::Ge),
        ("<", Comparison::Lt),
        (">", Comparison::Gt),
    ];
}

/// A full name, as an index into [`Instance::names`]. [`BOTTOM`] is no row.
type Id = usize;
const BOTTOM: Id = 0;

/// Rows by object and edges by morphism.
pub struct Instance {
    names: Vec<String>,
    ids: FxHashMap<String, Id>,
    rows: [Vec<Id>; 5],
    /// Source and target, in file order. A dangling edge leads to [`BOTTOM`].
    edges: [Vec<(Id, Id)>; 12],
}

impl Default for Instance {
    fn default() -> Instance {
        Instance {
            names: vec!["⊥".into()],
            ids: FxHashMap::default(),
            rows: Default::default(),
            edges: Default::default(),
        }
    }
}

impl Instance {
    /// All rows come before any edge.
    pub fn add_row(&mut self, object: Object, name: &str) {
        let id = *self.ids.entry(name.to_owned()).or_insert(self.names.len());
        self.names.extend((id == self.names.len()).then(|| name.to_owned()));
        self.rows[object as usize].push(id);
    }

    pub fn add_edge(&mut self, morphism: Morphism, source: &str, target: Option<&str>) {
        self.edges[morphism as usize].push((self.ids[source], target.map_or(BOTTOM, |target| self.ids[target])));
    }

    fn rows(&self, object: Object) -> &[Id] {
        &self.rows[object as usize]
    }

    fn edges(&self, morphism: Morphism) -> &[(Id, Id)] {
        &self.edges[morphism as usize]
    }

    /// The edges that have a target.
    fn arrows(&self, morphism: Morphism) -> impl Iterator<Item = (Id, Id)> + Clone {
        self.edges(morphism).iter().copied().filter(|edge| edge.1 != BOTTOM)
    }

    /// For each id, the targets of its edges.
    fn targets(&self, morphism: Morphism) -> Vec<Vec<Id>> {
        let mut targets = vec![Vec::new(); self.names.len()];
        self.arrows(morphism).for_each(|(source, target)| targets[source].push(target));
        targets
    }

    /// For each id, the target of its first edge.
    fn table(&self, morphism: Morphism) -> Vec<Id> {
        let mut table = vec![BOTTOM; self.names.len()];
        self.edges(morphism).iter().rev().for_each(|&(source, target)| table[source] = target);
        table
    }

    fn number(&self, term: &Term) -> Option<i64> {
        match term {
            Term::Count(object) => Some(self.rows(*object).len() as i64),
            Term::Integer(n) => Some(*n),
            _ => None,
        }
    }

    /// The value of a comparison that no row has a say in; `None` for an equation that involves a variable.
    fn compare(&self, left: &Term, comparison: Comparison, right: &Term) -> Option<Status> {
        Some(match (self.number(left), comparison, self.number(right)) {
            (Some(a), Comparison::Eq, Some(b)) => (a == b).into(),
            (Some(a), Comparison::Le, Some(b)) | (Some(b), Comparison::Ge, Some(a)) => (a <= b).into(),
            (Some(a), Comparison::Lt, Some(b)) | (Some(b), Comparison::Gt, Some(a)) => (a < b).into(),
            (None, Comparison::Eq, None) if matches!(left, Term::Row(..)) || matches!(right, Term::Row(..)) => {
                return None;
            }
            (None, Comparison::Eq, None) => (left == right).into(),
            _ => Status::Unknown,
        })
    }

    /// The id that a literal stands for; one that names no row gets an id that no row has.
    fn literal(&self, term: &Term) -> Id {
        if let Term::Id(name) = term { self.ids.get(name).copied().unwrap_or(self.names.len()) } else { BOTTOM }
    }
}

/// The value of a closed formula, and the rows that show it.
#[derive(Clone)]
struct Evidence {
    status: Status,
    /// For a quantifier, the witness for it and for those directly inside it.
    rows: Vec<Id>,
}

impl From<Status> for Evidence {
    fn from(status: Status) -> Evidence {
        Evidence { status, rows: Vec::new() }
    }
}

impl Evidence {
    /// False if there are offending rows.
    fn unless(rows: Option<Vec<Id>>) -> Evidence {
        Evidence { status: rows.is_none().into(), rows: rows.unwrap_or_default() }
    }
}

/// Decides a claim: with `solvers` by queries, and without by going through the rows.
#[cfg(feature = "checker")]
pub fn decide(
    formula: &Formula,
    instance: &Instance,
    solvers: Option<&crate::solver::Solvers>,
    budget: &Budget,
) -> Result<Judgement, Undecided> {
    let mut part = |formula: &Formula| match solvers {
        Some(solvers) => symbolic::decide(formula, instance, solvers, budget),
        None => Ok(direct::decide(formula, instance, budget)?),
    };
    let (status, reason) = explain(formula, instance, &mut part)?;
    Ok(Judgement { status, reason: (status != Status::Verified).then_some(reason) })
}

/// Combines the outermost `¬` and `∧`, so that the reason can name the part that decides.
fn explain(
    formula: &Formula,
    instance: &Instance,
    part: &mut dyn FnMut(&Formula) -> Result<Evidence, Undecided>,
) -> Result<(Status, String), Undecided> {
    match formula {
        Formula::Not(inner) => return explain(inner, instance, part).map(|(status, reason)| (!status, reason)),
        Formula::And(factors) => {
            let parts = factors.iter().map(|factor| explain(factor, instance, part)).collect::<Result<Vec<_>, _>>()?;
            return Ok(parts.into_iter().min_by_key(|part| part.0).unwrap_or((Status::Verified, String::new())));
        }
        _ => {}
    }
    let Evidence { status, rows } = part(formula)?;
    let names = |between: &str| itertools::join(rows.iter().map(|&id| &instance.names[id]), between);
    let holds = status == Status::Verified;
    let show = |term: &Term| match term {
        Term::Count(object) => format!("|{object:?}| = {}", instance.rows(*object).len()),
        Term::Integer(n) => n.to_string(),
        Term::Id(name) => name.clone(),
        Term::Bottom | Term::Row(..) => "⊥".into(),
    };
    let reason = match formula {
        Formula::Reachable(from, ..) if status == Status::Unknown => format!("there is no row `{from}`"),
        _ if status == Status::Unknown => {
            "it orders ids, compares an id with a number, or starts a path at no row".into()
        }
        Formula::Quantified { universal, object, .. } if *universal == holds => {
            format!("it holds for {} {object:?}", if holds { "every" } else { "no" })
        }
        Formula::Quantified { .. } => {
            let bindings = formula
                .leading_quantifiers()
                .zip(&rows)
                .map(|((name, ..), &id)| format!("{name} = {}", instance.names[id]));
            format!("{holds} for {}", itertools::join(bindings, ", "))
        }
        Formula::Resolves(m) if !holds => format!("a `{m}` link of {} leads nowhere", names("")),
        Formula::Unique(m) if !holds => format!("{} have the same `{m}`", names(" and ")),
        Formula::Acyclic(m) if !holds => format!("`{m}` has a cycle through {}", names(", ")),
        Formula::Resolves(m) | Formula::Unique(m) | Formula::Acyclic(m) => format!("it holds of `{m}`"),
        Formula::Reachable(from, to, m) => {
            format!("{} `{m}` path leads from {from} to {to}", if holds { "a" } else { "no" })
        }
        Formula::Compare(left, comparison, right) => {
            format!("({}) {} ({}) is {holds}", show(left), Comparison::ALL[*comparison as usize].0, show(right))
        }
        Formula::Not(_) | Formula::And(_) => String::new(),
    };
    Ok((status, reason))
}

impl Formula {
    /// The ids that it compares with, and that no row has.
    pub fn unknown_ids(&self, instance: &Instance) -> Vec<&str> {
        match self {
            Formula::Not(inner) | Formula::Quantified { body: inner, .. } => inner.unknown_ids(instance),
            Formula::And(parts) => parts.iter().flat_map(|part| part.unknown_ids(instance)).collect(),
            Formula::Compare(left, _, right) => {
                let ids = [left, right]
                    .into_iter()
                    .filter_map(|term| if let Term::Id(id) = term { Some(&**id) } else { None });
                ids.filter(|&id| !instance.ids.contains_key(id)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The name, object and body of each quantifier in the run of like ones that the formula starts with.
    fn leading_quantifiers(&self) -> impl Iterator<Item = (&str, Object, &Formula)> {
        let kind = matches!(self, Formula::Quantified { universal: true, .. });
        let mut next = self;
        std::iter::from_fn(move || match next {
            Formula::Quantified { universal, name, object, body } if *universal == kind => {
                next = body;
                Some((name.as_str(), *object, next))
            }
            _ => None,
        })
    }
}

/// The cycle that one runs into by following `next` from `start` for ever.
fn cycle_from(start: Id, next: impl Fn(Id) -> Option<Id>) -> Option<Vec<Id>> {
    let (mut path, mut positions) = (vec![start], FxHashMap::default());
    loop {
        let last = path[path.len() - 1];
        if let Some(first) = positions.insert(last, path.len() - 1) {
            return Some(path.split_off(first + 1));
        }
        path.push(next(last)?);
    }
}
