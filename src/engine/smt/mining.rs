//! Lemmas of one or two literals, guessed from random walks on the circuit and kept if they are inductive together.
//!
//! This is Houdini's algorithm, except that a state which breaks a guess starts more walks. All that follows from such
//! a state satisfies every lemma that will survive, so each round can drop many guesses.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Result;
use super::atoms::{Atoms, Literal};
use super::certificate::Flaw;
use super::system::{Escape, System};
use crate::budget::Budget;
use crate::circuit::graph::{Bit, Graph, Node, NodeId};
use crate::solver::sat::{Lit, Sat};

/// The length of the walks from an initial state, and from one that broke a guess. There are 64 at a time.
const FIRST_WALK: usize = 384;
const RESTART: usize = 32;
const LATER_WALK: usize = 16;
const MAX_EXAMPLES: usize = 200;
const MAX_ROUNDS: usize = 400;
/// Pairs take quadratic time and space.
const MAX_LITERALS: usize = 3000;

/// For each atom, its value in each of some states, 64 to a word.
#[derive(Clone, Default)]
pub struct Samples(Vec<Vec<u64>>);

impl Samples {
    /// Whether all these literals hold in one of the states.
    pub fn meet(&self, cube: &[Literal]) -> bool {
        let word = |index: usize| {
            cube.iter()
                .fold(!0, |all, &literal| all & (self.0[literal / 2][index] ^ (literal as u64 & 1).wrapping_neg()))
        };
        (0..self.0.first().map_or(0, Vec::len)).any(|index| word(index) != 0)
    }
}

struct Move {
    enabled: Bit,
    escapes: Bit,
    /// A digit of the state, and its new value.
    writes: Vec<(usize, Bit)>,
}

#[derive(Default)]
struct Mishaps {
    violated: bool,
    /// Actions that escaped, each with the bit-level inputs at the time.
    escapes: Vec<(usize, Vec<(NodeId, bool)>)>,
}

/// Runs the circuit on 64 states at once.
struct Walker {
    digits: Vec<Bit>,
    moves: Vec<Move>,
    /// When the inputs are within their ranges.
    valid: Bit,
    /// When a goal is violated.
    bad: Bit,
    gates: Vec<(NodeId, Node)>,
    values: Vec<u64>,
    rng: fastrand::Rng,
}

impl Walker {
    fn new(system: &mut System, atoms: &mut Atoms, budget: &Budget) -> Result<Walker> {
        let (violation, errors_count) = (system.violation(), system.step.fails != Bit::FALSE);
        let (circuit, blaster) = (&mut system.circuit, &mut atoms.blaster);
        let (graph, latches) = (&mut circuit.symbols.graph, &circuit.storage.latches);
        let (mut digits, mut firsts, mut moves) = (Vec::new(), Vec::new(), Vec::new());
        for latch in latches {
            firsts.push(digits.len());
            digits.extend(blaster.digits(graph, latch.wire, latch.wire, budget)?);
        }
        for action in &circuit.actions {
            let mut writes = Vec::new();
            for &(latch, value) in &action.writes {
                writes.extend((firsts[latch]..).zip(blaster.digits(graph, value, latches[latch].wire, budget)?));
            }
            moves.push(Move {
                enabled: blaster.bit(graph, action.guard, budget)?,
                escapes: blaster.bit(graph, action.escape, budget)?,
                writes,
            });
        }
        let bad =
            graph.any(circuit.actions.iter().map(|action| action.error).filter(|_| errors_count).chain([violation]));
        let (bad, valid) = (blaster.bit(graph, bad, budget)?, graph.all(blaster.valid.iter().copied()));
        let of_moves = moves
            .iter()
            .flat_map(|step: &Move| step.writes.iter().map(|write| write.1).chain([step.enabled, step.escapes]));
        let roots = of_moves.chain(atoms.now.iter().copied()).chain([bad, valid]).map(Bit::node);
        let state: rustc_hash::FxHashSet<_> = digits.iter().map(|digit| digit.node()).collect();
        let gates = graph.cone(roots, |id| state.contains(&id)).into_iter().map(|id| (id, graph.node(id))).collect();
        Ok(Walker { digits, moves, valid, bad, gates, values: vec![0; graph.size()], rng: fastrand::Rng::with_seed(1) })
    }

    fn value(&self, bit: Bit) -> u64 {
        self.values[bit.node()] ^ u64::from(bit.is_negated()).wrapping_neg()
    }

    /// The states on walks from `start`, and what else they come across.
    fn walk(&mut self, start: &[bool], length: usize, atoms: &Atoms) -> (Samples, Mishaps) {
        let (mut samples, mut mishaps) = (vec![Vec::with_capacity(length); atoms.now.len()], Mishaps::default());
        let (mut order, mut state): (Vec<_>, Vec<u64>) = ((0..self.moves.len()).collect(), vec![0; start.len()]);
        let (mut stuck, mut favoured) = (!0u64, Vec::new());
        for step in 0..length {
            // Each walk leaves out some actions for a while, which takes it to corners; one that is stuck starts anew.
            if step % RESTART == 0 {
                stuck |= self.rng.u64(..) | self.rng.u64(..);
                favoured = self
                    .moves
                    .iter()
                    .map(|_| {
                        self.rng.u64(..)
                            | self.rng.u64(..)
                            | if step % (2 * RESTART) == 0 { self.rng.u64(..) } else { 0 }
                    })
                    .collect();
            }
            for ((word, digit), &first) in state.iter_mut().zip(&self.digits).zip(start) {
                *word = *word & !stuck | if first { stuck } else { 0 };
                self.values[digit.node()] = *word;
            }
            for &(id, node) in &self.gates {
                self.values[id] = match node {
                    Node::And(a, b) => self.value(a) & self.value(b),
                    Node::Xor(a, b) => self.value(a) ^ self.value(b),
                    Node::Mux(c, a, b) => self.value(c) & self.value(a) | !self.value(c) & self.value(b),
                    Node::Input => self.rng.u64(..),
                    _ => 0,
                };
            }
            samples.iter_mut().zip(&atoms.now).for_each(|(samples, &atom)| samples.push(self.value(atom)));
            // No lemma is claimed of what follows a violation.
            let (valid, bad) = (self.value(self.valid), self.value(self.bad));
            mishaps.violated |= valid & bad != 0;
            let mut waiting = valid & !bad;
            for picky in [true, false] {
                self.rng.shuffle(&mut order);
                for &action in &order {
                    let Move { enabled, escapes, writes } = &self.moves[action];
                    let offered = favoured[action] & if picky { self.rng.u64(..) & self.rng.u64(..) } else { !0 };
                    let enabled = self.value(*enabled) & waiting & offered;
                    if enabled == 0 {
                        continue;
                    }
                    let escaping = enabled & self.value(*escapes);
                    if escaping != 0 && mishaps.escapes.len() < MAX_EXAMPLES {
                        let inputs = self
                            .gates
                            .iter()
                            .filter(|gate| gate.1 == Node::Input)
                            .map(|gate| gate.0)
                            .chain(self.digits.iter().map(|digit| digit.node()));
                        mishaps.escapes.push((
                            action,
                            inputs.map(|id| (id, self.values[id] >> escaping.trailing_zeros() & 1 == 1)).collect(),
                        ));
                    }
                    let changes = writes
                        .iter()
                        .fold(0, |changes, &(digit, new)| changes | (self.value(new) ^ self.value(self.digits[digit])));
                    let taken = enabled & changes & !self.value(*escapes);
                    writes.iter().for_each(|&(digit, new)| state[digit] ^= (state[digit] ^ self.value(new)) & taken);
                    waiting &= !taken;
                }
            }
            stuck = waiting & self.rng.u64(..);
        }
        (Samples(samples), mishaps)
    }
}

/// What no sample has had so far: single literals, and pairs.
struct Guesses {
    singles: Vec<bool>,
    /// `None` before the first samples.
    pairs: Option<Vec<[Literal; 2]>>,
}

impl Guesses {
    fn refute(&mut self, samples: &Samples) {
        self.singles.iter_mut().zip(0..).for_each(|(unseen, literal)| *unseen &= !samples.meet(&[literal]));
        let literals = if self.singles.len() > MAX_LITERALS { 0 } else { self.singles.len() };
        let unmet = |pair: &[Literal; 2]| self.singles[pair[0]] || self.singles[pair[1]] || !samples.meet(pair);
        match &mut self.pairs {
            Some(pairs) => pairs.retain(unmet),
            none => {
                *none =
                    Some((0..literals).array_combinations().filter(|&[a, b]| a / 2 != b / 2).filter(unmet).collect())
            }
        }
    }

    /// The guesses, without those that follow from others through a chain of implications.
    fn essential(&self, atoms: &Atoms) -> Vec<Vec<Literal>> {
        let mut cubes: Vec<_> = self.singles.iter().positions(|&unseen| unseen).map(|literal| vec![literal]).collect();
        let open = self
            .pairs
            .iter()
            .flatten()
            .filter(|pair| pair.iter().all(|&literal| !self.singles[literal] && !self.singles[literal ^ 1]));
        let (open, words) = (open.copied().collect::<Vec<_>>(), self.singles.len().div_ceil(64));
        // `excludes[a]` has `b` if the two never meet, that is, if `a` implies the negation of `b`.
        let mut excludes = vec![vec![0u64; words]; if open.is_empty() { 0 } else { self.singles.len() }];
        for &[a, b] in &open {
            excludes[a][b / 64] |= 1 << (b % 64);
            excludes[b][a / 64] |= 1 << (a % 64);
        }
        let mut representative: Vec<_> = (0..excludes.len()).collect();
        for &[a, b] in open.iter().filter(|&&[a, b]| excludes[a ^ 1][b / 64] >> ((b ^ 1) % 64) & 1 == 1) {
            representative[b ^ 1] = representative[b ^ 1].min(a);
        }
        let mut leaders = vec![0u64; words];
        for (literal, &first) in representative.iter().enumerate() {
            if first == literal {
                leaders[literal / 64] |= 1 << (literal % 64);
            } else {
                cubes.push(vec![first ^ 1, literal]);
            }
        }
        let negated = |word: u64| (word & 0x5555_5555_5555_5555) << 1 | (word >> 1) & 0x5555_5555_5555_5555;
        let chained = |a: Literal, b: Literal| {
            (0..words).any(|word| negated(excludes[a][word]) & excludes[b][word] & leaders[word] != 0)
        };
        let by_construction = |a: Literal, b: Literal| {
            a % 2 + b % 2 == 0 && atoms.tag[a / 2].is_some() && atoms.tag[a / 2] == atoms.tag[b / 2]
        };
        let needed = |&[a, b]: &[Literal; 2]| {
            representative[a] == a && representative[b] == b && !by_construction(a, b) && !chained(a, b)
        };
        cubes.into_iter().chain(open.into_iter().filter(needed).map(Vec::from)).collect()
    }
}

pub struct Mined {
    /// Cubes that no state has before the first violation of a goal.
    pub excluded: Vec<Vec<Literal>>,
    pub reachable: Samples,
}

pub fn mine(system: &mut System, atoms: &mut Atoms, budget: &Budget) -> Result<std::result::Result<Mined, Flaw>> {
    let mut walker = Walker::new(system, atoms, budget)?;
    let mut guesses = Guesses { singles: vec![true; atoms.literals()], pairs: None };
    let (mut reachable, mut excluded, safe) =
        (Samples(vec![Vec::new(); atoms.now.len()]), Vec::new(), !system.violation());
    for initial in [true, false] {
        let relation = if initial { system.init.clone() } else { system.step.clone() };
        let (graph, mut successor) = (&mut system.circuit.symbols.graph, Vec::new());
        for (latch, &next) in system.circuit.storage.latches.iter().zip(&relation.next) {
            successor.extend(atoms.blaster.digits(graph, next, latch.wire, budget)?);
        }
        let possible = graph.and(relation.taken, if initial { Bit::TRUE } else { safe });
        let possible = atoms.blaster.bit(graph, possible, budget)?;
        let mut query =
            Query::new(graph, atoms, if initial { &atoms.initial } else { &atoms.next }, possible, &successor, budget)?;
        for round in 0.. {
            excluded = guesses.essential(atoms);
            let Some(start) = query.break_one(&excluded, !initial)? else { break };
            if round == MAX_ROUNDS {
                return Ok(Ok(Mined { excluded: Vec::new(), reachable }));
            }
            let (samples, mishaps) =
                walker.walk(&start, if initial && round == 0 { FIRST_WALK } else { LATER_WALK }, atoms);
            guesses.refute(&samples);
            match mishaps.escapes.first() {
                _ if !initial => {}
                _ if mishaps.violated => return Ok(Err(Flaw::Violated)),
                Some(&(action, _)) => {
                    let mut escape = Escape::by(action, false);
                    escape.examples.extend(
                        mishaps
                            .escapes
                            .into_iter()
                            .map(|(action, inputs)| (action, atoms.blaster.solution(graph, inputs))),
                    );
                    return Ok(Err(Flaw::Escape(escape)));
                }
                None => reachable.0.iter_mut().zip(samples.0).for_each(|(all, more)| all.extend(more)),
            }
        }
    }
    Ok(Ok(Mined { excluded, reachable }))
}

/// Asks for a step into one of some cubes.
struct Query {
    sat: Sat,
    before: Vec<Lit>,
    after: Vec<Lit>,
    successor: Vec<Lit>,
    /// For each cube so far: a literal that keeps the state out of it, and one that puts the successor in it.
    switches: FxHashMap<Vec<Literal>, (Lit, Lit)>,
}

impl Query {
    fn new(
        graph: &Graph,
        atoms: &Atoms,
        after: &[Bit],
        possible: Bit,
        successor: &[Bit],
        budget: &Budget,
    ) -> Result<Query> {
        let mut sat = Sat::for_small_queries(budget);
        let [before, after, successor] = [&atoms.now, after, successor].map(|bits| sat.encode(graph, bits));
        sat.require(graph, None, &[&atoms.blaster.valid[..], &[possible]].concat())?;
        Ok(Query { sat, before: before?, after: after?, successor: successor?, switches: FxHashMap::default() })
    }

    /// The digits of a successor that lies in one of `cubes`, from a state that, if `inductive`, lies in none.
    fn break_one(&mut self, cubes: &[Vec<Literal>], inductive: bool) -> Result<Option<Vec<bool>>> {
        let Query { sat, before, after, successor, switches } = self;
        let mut switch = |cube: &Vec<Literal>| {
            *switches.entry(cube.clone()).or_insert_with(|| {
                let (outside, inside) = (sat.fresh(), sat.fresh());
                sat.clause(cube.iter().map(|&literal| -signed(before, literal)).chain([-outside]));
                cube.iter().for_each(|&literal| sat.clause([-inside, signed(after, literal)]));
                (outside, inside)
            })
        };
        let (outside, inside): (Vec<_>, Vec<_>) = cubes.iter().map(&mut switch).unzip();
        let broken = !inside.is_empty() && sat.solve(outside.into_iter().filter(|_| inductive), Some(&inside))?;
        Ok(broken.then(|| successor.iter().map(|&digit| sat.holds(digit)).collect()))
    }
}

/// A literal in a solver that has these for its atoms.
pub fn signed(atoms: &[Lit], literal: Literal) -> Lit {
    if literal % 2 == 1 { -atoms[literal / 2] } else { atoms[literal / 2] }
}
