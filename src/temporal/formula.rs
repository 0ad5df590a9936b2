//! Linear temporal logic in negation normal form.

use itertools::Itertools;

use crate::model::DefId;

/// Beyond this many cases, a disjunction is left to the product.
const MAX_CASES: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Formula {
    /// A predicate that is never an error, on a state or on a step from it.
    Atom(DefId),
    And(Vec<Formula>),
    Or(Vec<Formula>),
    Always(Box<Formula>),
    Eventually(Box<Formula>),
    Next(Box<Formula>),
    Fair(Box<Fairness>),
}

/// A Streett pair: from some point on every step is `calm`, or else infinitely many are `granted`.
/// Neither has a temporal operator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fairness {
    pub calm: Formula,
    pub granted: Formula,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// Fairness of the whole step. Every finite run goes on to one that has it.
    Step,
    /// Another assumption of the claim.
    Assumed,
    /// The negation of something that is claimed.
    Claim,
}

/// A conjunction.
#[derive(Clone, Debug)]
pub struct Case {
    pub fairness: Vec<Fairness>,
    pub rest: Formula,
}

impl Formula {
    pub const TRUE: Formula = Formula::And(Vec::new());
    pub const FALSE: Formula = Formula::Or(Vec::new());

    /// A conjunction if `all`, else a disjunction.
    pub fn join(all: bool, parts: impl IntoIterator<Item = Formula>) -> Formula {
        let mut flat = Vec::new();
        for part in parts {
            match (part, all) {
                (Formula::And(parts), true) | (Formula::Or(parts), false) => flat.extend(parts),
                (decided, _) if decided.is_constant() => return decided,
                (part, _) => flat.push(part),
            }
        }
        let flat = flat.into_iter().unique().collect_vec();
        <[_; 1]>::try_from(flat).map_or_else(if all { Formula::And } else { Formula::Or }, |[only]| only)
    }

    pub fn fair(calm: Formula, granted: Formula, origin: Origin) -> Formula {
        Formula::Fair(Box::new(Fairness { calm, granted, origin }))
    }

    pub fn always(self) -> Formula {
        match self {
            Formula::Always(_) | Formula::Fair(_) => self,
            _ if self.is_constant() => self,
            Formula::And(parts) if parts.iter().any(|part| matches!(part, Formula::Fair(_))) => {
                Formula::join(true, parts.into_iter().map(Formula::always))
            }
            Formula::Eventually(inner) if inner.is_instant() => Formula::fair(Formula::FALSE, *inner, Origin::Claim),
            _ => Formula::Always(Box::new(self)),
        }
    }

    pub fn eventually(self) -> Formula {
        match self {
            Formula::Eventually(_) | Formula::Fair(_) => self,
            _ if self.is_constant() => self,
            Formula::Or(parts) if parts.iter().any(Formula::is_unending) => {
                Formula::join(false, parts.into_iter().map(Formula::eventually))
            }
            Formula::Always(inner) if inner.is_instant() => Formula::fair(*inner, Formula::FALSE, Origin::Claim),
            _ => Formula::Eventually(Box::new(self)),
        }
    }

    /// The same, with the fairness that it demands outright marked as an assumption.
    pub fn assumed(self) -> Formula {
        match self {
            Formula::And(parts) => Formula::And(parts.into_iter().map(Formula::assumed).collect()),
            Formula::Or(parts) => Formula::Or(parts.into_iter().map(Formula::assumed).collect()),
            Formula::Fair(pair) => Formula::fair(pair.calm, pair.granted, pair.origin.min(Origin::Assumed)),
            other => other,
        }
    }

    fn is_constant(&self) -> bool {
        *self == Formula::TRUE || *self == Formula::FALSE
    }

    fn is_instant(&self) -> bool {
        match self {
            Formula::And(parts) | Formula::Or(parts) => parts.iter().all(Formula::is_instant),
            _ => matches!(self, Formula::Atom(_)),
        }
    }

    /// Whether it may take an infinite run to show it true.
    pub fn is_unending(&self) -> bool {
        match self {
            Formula::Atom(_) => false,
            Formula::And(parts) | Formula::Or(parts) => parts.iter().any(Formula::is_unending),
            Formula::Eventually(inner) | Formula::Next(inner) => inner.is_unending(),
            Formula::Always(_) | Formula::Fair(_) => true,
        }
    }

    /// The part that a finite run can show true. It implies the whole.
    pub fn finite(&self) -> Formula {
        match self {
            Formula::Atom(_) => self.clone(),
            Formula::And(parts) => Formula::join(true, parts.iter().map(Formula::finite)),
            Formula::Or(parts) => Formula::join(false, parts.iter().map(Formula::finite)),
            Formula::Eventually(inner) => inner.finite().eventually(),
            Formula::Next(inner) if inner.finite() != Formula::FALSE => Formula::Next(Box::new(inner.finite())),
            _ => Formula::FALSE,
        }
    }

    /// The formula is the disjunction of these.
    pub fn cases(&self) -> Vec<Case> {
        let case = |conjuncts: Vec<Formula>| {
            let (mut fairness, mut rest) = (Vec::new(), Vec::new());
            for conjunct in conjuncts.into_iter().unique() {
                if let Formula::Fair(pair) = conjunct { fairness.push(*pair) } else { rest.push(conjunct) }
            }
            Case { fairness, rest: Formula::join(true, rest) }
        };
        self.conjunctions().into_iter().map(case).collect()
    }

    fn conjunctions(&self) -> Vec<Vec<Formula>> {
        match self {
            Formula::Or(parts) => {
                // One search for a finite run serves all parts that need no other.
                let (unending, finite): (Vec<_>, Vec<_>) = parts.iter().cloned().partition(Formula::is_unending);
                let finite = (!finite.is_empty()).then(|| vec![Formula::join(false, finite)]);
                finite.into_iter().chain(unending.iter().flat_map(Formula::conjunctions)).collect()
            }
            Formula::And(parts) => parts.iter().fold(vec![Vec::new()], |cases, part| {
                let mut ways = part.conjunctions();
                if cases.len() > 1 && cases.len() * ways.len() > MAX_CASES {
                    ways = vec![vec![part.clone()]];
                }
                cases.iter().cartesian_product(&ways).map(|(case, way)| [&case[..], way].concat()).collect()
            }),
            _ => vec![vec![self.clone()]],
        }
    }
}

impl Fairness {
    /// In the other operators.
    pub fn spelt_out(&self) -> Formula {
        let settles = Formula::Eventually(Box::new(Formula::Always(Box::new(self.calm.clone()))));
        let recurs = Formula::Always(Box::new(Formula::Eventually(Box::new(self.granted.clone()))));
        let ways = [(&self.calm, settles), (&self.granted, recurs)];
        Formula::join(false, ways.into_iter().filter(|way| *way.0 != Formula::FALSE).map(|way| way.1))
    }
}

impl Case {
    /// The strongest origin of its fairness.
    pub fn origin(&self) -> Origin {
        self.fairness.iter().map(|pair| pair.origin).max().unwrap_or(Origin::Step)
    }

    /// Only what it assumes.
    pub fn assumptions(&self) -> Case {
        let fairness = self.fairness.iter().filter(|pair| pair.origin != Origin::Claim).cloned().collect();
        Case { fairness, rest: Formula::TRUE }
    }

    pub fn formula(&self) -> Formula {
        let pairs = self.fairness.iter().map(|pair| Formula::Fair(Box::new(pair.clone())));
        Formula::join(true, pairs.chain([self.rest.clone()]))
    }
}
