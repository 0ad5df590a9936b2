//! The state graph with all its edges, each marked with the predicates that hold of it. States are numbered
//! breadth-first.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashTable;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::{Expander, Marker, Notes, Space};
use crate::budget::{Stop, Undecided};
use crate::engine::explicit::Reach;
use crate::engine::{Finding, Guarantee, Limits, Task};

/// How many batches each thread expands before their successors are numbered.
const ROUND: usize = 16;

pub struct Graph {
    words: usize,
    states: Vec<u64>,
    numbers: HashTable<u32>,
    /// For each state, the one that first led to it; an initial one has itself.
    parents: Vec<u32>,
    /// For each expanded state and one more, its first edge.
    starts: Vec<usize>,
    targets: Vec<u32>,
    /// For each edge, `stride` bytes with a bit for each predicate.
    marks: Vec<u8>,
    stride: usize,
    /// How many levels are expanded.
    levels: usize,
}

pub(super) struct Worker<'s>(Box<dyn Expander + 's>, Box<dyn Marker + 's>);

impl<'s> Worker<'s> {
    pub(super) fn new(space: &'s dyn Space) -> Worker<'s> {
        Worker(space.expander(), space.marker())
    }
}

/// The edges from some states, grouped by source. The first of each group stutters.
#[derive(Default)]
struct Batch {
    /// Each source and its target, side by side.
    pairs: Vec<u64>,
    marks: Vec<u64>,
    /// For each source, where its group ends.
    ends: Vec<usize>,
    escapes: Vec<Vec<u64>>,
}

impl Worker<'_> {
    fn expand(&mut self, states: &[u64], words: usize) -> Result<Batch, Undecided> {
        let (mut successors, mut notes) = (Vec::new(), Notes { sources: Some(Vec::new()), ..Notes::default() });
        self.0.expand(states, Reach::Steps, &mut successors, &mut notes);
        notes.undecided.map_or(Ok(()), Err)?;
        let (sources, state) =
            (notes.sources.unwrap_or_default(), |position: usize| &states[position * words..][..words]);
        let mut ends = vec![1; states.len() / words];
        sources.iter().for_each(|&source| ends[source] += 1);
        let total = ends.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        let mut pairs = vec![0; total * 2 * words];
        let stuttering = states.chunks_exact(words).enumerate();
        for (source, target) in stuttering.chain(sources.into_iter().zip(successors.chunks_exact(words))) {
            let pair = &mut pairs[ends[source] * 2 * words..][..2 * words];
            pair.iter_mut().zip(state(source).iter().chain(target)).for_each(|(to, from)| *to = *from);
            ends[source] += 1;
        }
        let escapes = notes.escapes.into_iter().map(|position| state(position).to_vec()).collect();
        Ok(Batch { marks: self.1.mark(&pairs)?, pairs, ends, escapes })
    }
}

impl Graph {
    pub(super) fn new(words: usize, initial: &[u64], predicates: usize) -> Graph {
        let (states, numbers, parents, targets, marks) = Default::default();
        let stride = (predicates + 1).div_ceil(8);
        let mut graph = Graph { words, states, numbers, parents, starts: vec![0], targets, marks, stride, levels: 0 };
        initial.chunks_exact(words).zip(0..).for_each(|(state, own)| _ = graph.number(state, own));
        graph
    }

    pub fn found(&self) -> usize {
        self.parents.len()
    }

    pub fn expanded(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn state(&self, number: usize) -> &[u64] {
        &self.states[number * self.words..][..self.words]
    }

    pub fn parent(&self, state: usize) -> Option<usize> {
        Some(self.parents[state] as usize).filter(|&parent| parent != state)
    }

    /// The states of a shortest way to this one.
    pub fn stem(&self, state: usize) -> Vec<usize> {
        let mut states: Vec<_> = std::iter::successors(Some(state), |&state| self.parent(state)).collect();
        states.reverse();
        states
    }

    /// Why it is to grow no further, if so.
    pub(super) fn end(&self, task: &Task) -> Option<Finding> {
        let limits = Limits { max_steps: None, max_depth: task.limits.horizon(), ..task.limits };
        match () {
            () if self.expanded() == self.found() => Some(Finding::Holds(Guarantee::Exhaustive)),
            () if self.levels > limits.max_depth => Some(limits.at_horizon()),
            () => limits.max_states.filter(|&most| self.found() as u64 > most).map(|_| limits.out_of_states()),
        }
    }

    pub fn edges(&self, state: usize) -> std::ops::Range<usize> {
        self.starts[state]..self.starts[state + 1]
    }

    pub fn target(&self, edge: usize) -> usize {
        self.targets[edge] as usize
    }

    pub fn has(&self, edge: usize, predicate: usize) -> bool {
        self.marks[edge * self.stride + (predicate + 1) / 8] >> ((predicate + 1) % 8) & 1 == 1
    }

    #[inline]
    fn number(&mut self, state: &[u64], parent: u32) -> u32 {
        let (words, states) = (self.words, &mut self.states);
        let stored = |number: &u32| &states[*number as usize * words..][..words];
        let same = |number: &u32| stored(number).iter().eq(state);
        let entry = self.numbers.entry(FxBuildHasher.hash_one(state), same, |n| FxBuildHasher.hash_one(stored(n)));
        let number = *entry.or_insert(self.parents.len() as u32).get();
        if number as usize == self.parents.len() {
            states.extend(state);
            self.parents.push(parent);
        }
        number
    }

    /// Expands the next level. If some of its states have successors that do not fit, they are returned instead.
    pub(super) fn grow(
        &mut self,
        task: &Task,
        workers: &mut [Worker],
        batch: usize,
    ) -> Result<Vec<Vec<u64>>, Undecided> {
        let (words, end) = (self.words, self.found());
        while self.expanded() < end {
            task.budget.check()?;
            // Each of the tables may double, and numbers have 32 bits.
            if self.targets.len() > 1 << 24 {
                task.budget.reserve(if self.found() > 1 << 31 { 1 << 60 } else { 4 * self.targets.len() as u64 })?;
            }
            let (share, first) = (ROUND * batch * words, self.expanded());
            let states = &self.states[first * words..(end * words).min(first * words + workers.len() * share)];
            let expand = |(worker, part): (&mut Worker, &[u64])| {
                part.chunks(batch * words).map(|states| worker.expand(states, words)).collect::<Result<Vec<_>, _>>()
            };
            let batches: Vec<_> = match states.len() <= share {
                true => vec![expand((&mut workers[0], states))?],
                false => task.pool.install(|| {
                    workers.par_iter_mut().zip(states.par_chunks(share)).map(expand).collect::<Result<_, _>>()
                })?,
            };
            for batch in batches.into_iter().flatten() {
                if !batch.escapes.is_empty() {
                    return Ok(batch.escapes);
                }
                self.add(&batch);
            }
            task.budget.progress().states.store(self.expanded() as u64, Relaxed);
        }
        self.levels += 1;
        task.budget.check().map(|()| Vec::new()).map_err(Stop::into)
    }

    fn add(&mut self, batch: &Batch) {
        let (words, stride, mut start) = (self.words, self.stride, 0);
        for &end in &batch.ends {
            let source = self.expanded() as u32;
            for edge in start..end {
                let marks = &batch.marks[edge * stride.div_ceil(8)..];
                if edge > start || marks[0] & 2 != 0 {
                    let target = &batch.pairs[(2 * edge + 1) * words..][..words];
                    let target = if edge == start { source } else { self.number(target, source) };
                    self.targets.push(target);
                    self.marks.extend((0..stride).map(|byte| (marks[byte / 8] >> (byte % 8 * 8)) as u8));
                }
            }
            self.starts.push(self.targets.len());
            start = end;
        }
    }
}
