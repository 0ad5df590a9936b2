//! Kernel claims decided by a solver.
//!
//! A row that a witness has to be found for is a symbolic index, and a morphism is a table over that index. Only a
//! quantifier that must hold for all rows of a witness is expanded. Cycles and paths are found as closed sets.

use rustc_hash::FxHashMap;

use super::{BOTTOM, Evidence, Formula, Id, Instance, Morphism, Term, cycle_from};
use crate::budget::{Budget, Undecided};
use crate::circuit::graph::{Bit, Graph};
use crate::claims::Status;
use crate::solver::Solvers;

/// An id in binary, least significant digit first.
type Word = Vec<Bit>;

#[derive(Clone)]
enum Row {
    Known(Id),
    /// The id, and the targets of its morphisms as they are needed.
    Chosen(usize),
}

struct Choice {
    index: Word,
    rows: Vec<Id>,
    columns: FxHashMap<Option<Morphism>, Word>,
}

struct Query<'a> {
    instance: &'a Instance,
    solvers: &'a Solvers,
    budget: &'a Budget,
    graph: Graph,
    tables: FxHashMap<Morphism, Vec<Id>>,
    atoms: FxHashMap<&'a Formula, Status>,
    bound: Vec<Row>,
    choices: Vec<Choice>,
    rounds: u64,
    /// Whether some part is unknown, so that "not false" does not mean "true".
    partial: bool,
}

type Result<T> = std::result::Result<T, Undecided>;

pub fn decide(formula: &Formula, instance: &Instance, solvers: &Solvers, budget: &Budget) -> Result<Evidence> {
    let query = || {
        let (graph, tables, atoms, bound, choices) = Default::default();
        Query { instance, solvers, budget, graph, tables, atoms, bound, choices, rounds: 0, partial: false }
    };
    let Formula::Quantified { universal, .. } = formula else { return query().atom(formula) };
    // First ask for the value that has a witness.
    for wanted in [!universal, *universal] {
        let mut query = query();
        let goal = query.has_value(formula, wanted)?;
        let leading = formula.leading_quantifiers().count().min(query.choices.len());
        let indices: Vec<_> = query.choices[..leading].iter().map(|choice| choice.index.clone()).collect();
        if let Some(found) = query.solve(goal, &indices)? {
            let rows = found.iter().zip(&query.choices).filter_map(|(&index, choice)| choice.rows.get(index).copied());
            return Ok(Evidence { status: wanted.into(), rows: rows.collect() });
        }
        if !query.partial {
            return Ok(Status::from(!wanted).into());
        }
    }
    Ok(Status::Unknown.into())
}

impl<'a> Query<'a> {
    /// The values of `words` in some solution of `goal`.
    fn solve(&mut self, goal: Bit, words: &[Word]) -> Result<Option<Vec<usize>>> {
        let mut solver = self.solvers.start(self.budget);
        let Some(model) = solver.solve(&mut self.graph, &[goal])? else { return Ok(None) };
        let number = |word: &Word| word.iter().rfold(0, |number, &digit| 2 * number + usize::from(model.holds(digit)));
        Ok(Some(words.iter().map(number).collect()))
    }

    /// An index below `count`, and the condition that it is.
    fn index(&mut self, count: usize) -> (Word, Bit) {
        let index: Word = (0..digits(count.saturating_sub(1))).map(|_| self.graph.input()).collect();
        let in_range = self.lookup(&index, &vec![1; count], 1)[0];
        (index, in_range)
    }

    /// The entry of `table` at `index`; 0 past its end.
    fn lookup(&mut self, index: &[Bit], table: &[usize], width: usize) -> Word {
        let digit = |position: usize| {
            let mut layer: Vec<_> = table.iter().map(|entry| Bit::from(entry >> position & 1 == 1)).collect();
            for &select in index {
                let pair = |pair: &[Bit]| self.graph.mux(select, pair.get(1).copied().unwrap_or(Bit::FALSE), pair[0]);
                layer = layer.chunks(2).map(pair).collect();
            }
            layer.first().copied().unwrap_or(Bit::FALSE)
        };
        (0..width).map(digit).collect()
    }

    fn same(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        a.iter().zip(b).fold(Bit::TRUE, |same, (&a, &b)| {
            let differ = self.graph.xor(a, b);
            self.graph.and(same, !differ)
        })
    }

    fn width(&self) -> usize {
        digits(self.instance.names.len())
    }

    /// A condition that can be met if and only if the formula has the `wanted` value.
    fn has_value(&mut self, formula: &'a Formula, wanted: bool) -> Result<Bit> {
        let status = match formula {
            Formula::Not(inner) => return self.has_value(inner, !wanted),
            Formula::And(factors) => {
                let parts = factors.iter().map(|factor| self.has_value(factor, wanted)).collect::<Result<Vec<_>>>()?;
                return Ok(if wanted { self.graph.all(parts) } else { self.graph.any(parts) });
            }
            // Inside an expansion, a choice for each row would cost more than expanding further.
            Formula::Quantified { universal, object, body, .. }
                if *universal != wanted && self.bound.iter().all(|row| matches!(row, Row::Chosen(_))) =>
            {
                let rows = self.instance.rows(*object).to_vec();
                let (index, in_range) = self.index(rows.len());
                self.choices.push(Choice { index, rows, columns: FxHashMap::default() });
                let body = self.under(Row::Chosen(self.choices.len() - 1), body, wanted)?;
                return Ok(self.graph.and(in_range, body));
            }
            Formula::Quantified { universal, object, body, .. } => {
                let (every, mut parts) = (*universal == wanted, Vec::new());
                for &row in self.instance.rows(*object) {
                    parts.push(self.under(Row::Known(row), body, wanted)?);
                    if parts.last() == Some(&Bit::from(!every)) {
                        break;
                    }
                }
                return Ok(if every { self.graph.all(parts) } else { self.graph.any(parts) });
            }
            Formula::Compare(left, comparison, right) => match self.instance.compare(left, *comparison, right) {
                Some(status) => status,
                None => return Ok(self.equal(left, right) ^ !wanted),
            },
            atom => match self.atoms.get(atom) {
                Some(&status) => status,
                None => {
                    let status = decide(atom, self.instance, self.solvers, self.budget)?.status;
                    *self.atoms.entry(atom).or_insert(status)
                }
            },
        };
        self.partial |= status == Status::Unknown;
        Ok(Bit::from(status == wanted.into()))
    }

    fn under(&mut self, row: Row, body: &'a Formula, wanted: bool) -> Result<Bit> {
        self.rounds += 1;
        if self.rounds.is_multiple_of(1 << 10) {
            self.graph.check(self.budget)?;
        }
        self.bound.push(row);
        let condition = self.has_value(body, wanted);
        self.bound.pop();
        condition
    }

    fn equal(&mut self, left: &Term, right: &Term) -> Bit {
        let (width, left, right) = (self.width(), self.value(left), self.value(right));
        let spell = |id: Id| (0..width).map(|position| Bit::from(id >> position & 1 == 1)).collect::<Word>();
        match (left, right) {
            (Ok(a), Ok(b)) => Bit::from(a == b),
            (a, b) => self.same(&a.map_or_else(|word| word, spell), &b.map_or_else(|word| word, spell)),
        }
    }

    /// An id if it is known, or else its digits.
    fn value(&mut self, term: &Term) -> std::result::Result<Id, Word> {
        let &Term::Row(variable, morphism) = term else { return Ok(self.instance.literal(term)) };
        let table = morphism.map(|m| &*self.tables.entry(m).or_insert_with(|| self.instance.table(m)));
        let image = |row: Id| table.map_or(row, |table| table[row]);
        let choice = match self.bound[variable] {
            Row::Known(row) => return Ok(image(row)),
            Row::Chosen(choice) => choice,
        };
        if !self.choices[choice].columns.contains_key(&morphism) {
            let Choice { index, rows, .. } = &self.choices[choice];
            let (index, column) = (index.clone(), rows.iter().map(|&row| image(row)).collect::<Vec<_>>());
            let word = self.lookup(&index, &column, self.width());
            self.choices[choice].columns.insert(morphism, word);
        }
        Err(self.choices[choice].columns[&morphism].clone())
    }

    fn atom(&mut self, formula: &'a Formula) -> Result<Evidence> {
        let instance = self.instance;
        Ok(match formula {
            Formula::Resolves(m) => {
                let edges = instance.edges(*m);
                let (edge, exists, target) = self.some_edge(edges);
                let dangles = self.graph.all(target.into_iter().map(|digit| !digit).chain([exists]));
                Evidence::unless(self.solve(dangles, &[edge])?.map(|found| vec![edges[found[0]].0]))
            }
            Formula::Unique(m) => {
                let edges: Vec<_> = instance.arrows(*m).collect();
                let (first, second) = (self.some_edge(&edges), self.some_edge(&edges));
                let parts = [first.1, second.1, !self.same(&first.0, &second.0), self.same(&first.2, &second.2)];
                let shared = self.graph.all(parts);
                Evidence::unless(
                    self.solve(shared, &[first.0, second.0])?.map(|found| found.iter().map(|&e| edges[e].0).collect()),
                )
            }
            // There is a cycle if and only if every member of some non-empty set leads to a member.
            Formula::Acyclic(m) => {
                let (targets, members) = (instance.targets(*m), self.some_set(*m, &[]));
                let mut conditions = vec![self.graph.any(members.iter().copied())];
                for (targets, &member) in targets.iter().zip(&members) {
                    conditions.push(self.graph.any(targets.iter().map(|&target| members[target]).chain([!member])));
                }
                let (closed, words) =
                    (self.graph.all(conditions), members.iter().map(|&member| vec![member]).collect::<Vec<_>>());
                Evidence::unless(self.solve(closed, &words)?.map(|inside| {
                    let next = |row: Id| targets[row].iter().copied().find(|&target| inside[target] == 1);
                    inside
                        .iter()
                        .position(|&member| member == 1)
                        .and_then(|start| cycle_from(start, next))
                        .unwrap_or_default()
                }))
            }
            // There is no path if and only if some set that no edge leaves has the start and not the goal.
            Formula::Reachable(from, to, m) => {
                let Some(&from) = instance.ids.get(from) else { return Ok(Status::Unknown.into()) };
                let to = instance.ids.get(to).copied().unwrap_or(BOTTOM);
                let members = self.some_set(*m, &[from, to]);
                let mut conditions = vec![members[from], !members[to]];
                conditions.extend(
                    instance.arrows(*m).map(|(source, target)| self.graph.or(!members[source], members[target])),
                );
                let separated = self.graph.all(conditions);
                Status::from(self.solve(separated, &[])?.is_none()).into()
            }
            Formula::Compare(left, comparison, right) => {
                instance.compare(left, *comparison, right).unwrap_or(Status::Unknown).into()
            }
            _ => Status::Unknown.into(),
        })
    }

    /// An index into `edges`, the condition that it is one, and that edge's target.
    fn some_edge(&mut self, edges: &[(Id, Id)]) -> (Word, Bit, Word) {
        let (index, exists) = self.index(edges.len());
        let target = self.lookup(&index, &edges.iter().map(|edge| edge.1).collect::<Vec<_>>(), self.width());
        (index, exists, target)
    }

    /// Membership of each id in a free set of the rows that the morphism touches, and of `others`.
    fn some_set(&mut self, morphism: Morphism, others: &[Id]) -> Vec<Bit> {
        let mut members = vec![Bit::FALSE; self.instance.names.len()];
        for row in self.instance.arrows(morphism).flat_map(<[Id; 2]>::from).chain(others.iter().copied()) {
            if members[row] == Bit::FALSE {
                members[row] = self.graph.input();
            }
        }
        members
    }
}

fn digits(largest: usize) -> usize {
    (usize::BITS - largest.leading_zeros()) as usize
}
