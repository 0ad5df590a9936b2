//! Kernel claims decided by going through the rows.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::{BOTTOM, Evidence, Formula, Id, Instance, Morphism, Term, cycle_from};
use crate::budget::{Budget, Stop};
use crate::claims::Status;

struct Evaluation<'a> {
    instance: &'a Instance,
    budget: &'a Budget,
    tables: [OnceCell<Vec<Id>>; 12],
    /// The atoms, which have no variables, by address.
    atoms: FxHashMap<*const Formula, Status>,
    bound: Vec<Id>,
    /// The rows that settled the quantifier that was last decided, and those inside it.
    witness: Vec<Id>,
    rounds: u64,
}

pub fn decide(formula: &Formula, instance: &Instance, budget: &Budget) -> Result<Evidence, Stop> {
    if let Some(evidence) = atom(formula, instance) {
        return Ok(evidence);
    }
    let (tables, atoms, bound, witness) = Default::default();
    let mut evaluation = Evaluation { instance, budget, tables, atoms, bound, witness, rounds: 0 };
    let status = evaluation.status(formula)?;
    evaluation.witness.reverse();
    Ok(Evidence { status, rows: evaluation.witness })
}

impl Evaluation<'_> {
    fn status(&mut self, formula: &Formula) -> Result<Status, Stop> {
        Ok(match formula {
            Formula::Not(inner) => !self.status(inner)?,
            Formula::And(factors) => {
                let mut all = Status::Verified;
                for factor in factors {
                    if all != Status::Counterexample {
                        all = all.min(self.status(factor)?);
                    }
                }
                all
            }
            Formula::Quantified { universal, object, body, .. } => {
                let (mut status, settled) = (Status::from(*universal), Status::from(!universal));
                for &row in self.instance.rows(*object) {
                    self.rounds += 1;
                    if self.rounds.is_multiple_of(1 << 16) {
                        self.budget.check()?;
                    }
                    self.witness.clear();
                    self.bound.push(row);
                    let part = self.status(body)?;
                    self.bound.pop();
                    status = if *universal { status.min(part) } else { status.max(part) };
                    if status == settled {
                        self.witness.push(row);
                        break;
                    }
                }
                status
            }
            Formula::Compare(left, comparison, right) => self
                .instance
                .compare(left, *comparison, right)
                .unwrap_or_else(|| (self.id(left) == self.id(right)).into()),
            _ => *self
                .atoms
                .entry(formula)
                .or_insert_with(|| atom(formula, self.instance).map_or(Status::Unknown, |e| e.status)),
        })
    }

    fn id(&self, term: &Term) -> Id {
        match *term {
            Term::Row(variable, None) => self.bound[variable],
            Term::Row(variable, Some(m)) => {
                self.tables[m as usize].get_or_init(|| self.instance.table(m))[self.bound[variable]]
            }
            _ => self.instance.literal(term),
        }
    }
}

fn atom(formula: &Formula, instance: &Instance) -> Option<Evidence> {
    Some(match formula {
        Formula::Resolves(m) => {
            Evidence::unless(instance.edges(*m).iter().find(|edge| edge.1 == BOTTOM).map(|edge| vec![edge.0]))
        }
        Formula::Unique(m) => {
            let mut sources = FxHashMap::default();
            Evidence::unless(
                instance.arrows(*m).find_map(|(source, target)| Some(vec![sources.insert(target, source)?, source])),
            )
        }
        Formula::Acyclic(m) => Evidence::unless(cycle(instance, *m)),
        Formula::Reachable(from, to, m) => {
            let Some(&from) = instance.ids.get(from) else { return Some(Status::Unknown.into()) };
            let (mut targets, mut todo, goal) = (instance.targets(*m), vec![from], instance.ids.get(to));
            while let Some(row) = todo.pop_if(|row| Some(&*row) != goal) {
                todo.append(&mut targets[row]);
            }
            Status::from(!todo.is_empty()).into()
        }
        _ => return None,
    })
}

/// Strips the rows that lead nowhere until only those on or before a cycle are left.
fn cycle(instance: &Instance, morphism: Morphism) -> Option<Vec<Id>> {
    let targets = instance.targets(morphism);
    let mut sources = vec![Vec::new(); targets.len()];
    instance.arrows(morphism).for_each(|(source, target)| sources[target].push(source));
    let mut exits: Vec<_> = targets.iter().map(Vec::len).collect();
    let mut dead: Vec<_> = (0..exits.len()).filter(|&row| exits[row] == 0).collect();
    while let Some(row) = dead.pop() {
        for &source in &sources[row] {
            exits[source] -= 1;
            dead.extend((exits[source] == 0).then_some(source));
        }
    }
    cycle_from(exits.iter().position(|&exits| exits > 0)?, |row| {
        targets[row].iter().copied().find(|&next| exits[next] > 0)
    })
}
