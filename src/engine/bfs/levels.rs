//! The search itself: one level after another, and the way back through them for a trace.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::store::{self, Shard};
use super::{Expander, Notes, Space};
use crate::budget::{Stop, Undecided};
use crate::engine::explicit::{self, Reach};
use crate::engine::{Effort, Finding, Guarantee, Task};
use crate::model::ClaimId;

/// How many words of successors a thread gathers before they are inserted.
const ROUND: usize = 1 << 18;
const SHARDS_PER_THREAD: usize = 8;
/// A level that is expected to take less than this is not worth waking other threads for.
const WORTH_SHARING: Duration = Duration::from_micros(150);
/// How many of the states that escape at one level are used to widen the layout.
const ESCAPES_KEPT: usize = 256;

type Packed = Vec<u64>;

pub enum Ending {
    Found(Finding),
    Violation(ClaimId, Vec<Packed>),
    Lasso {
        states: Vec<Packed>,
        start: usize,
        maybe_shorter: bool,
    },
    /// States of the current level with successors that do not fit. That level can be taken up again.
    Escapes(Vec<Packed>),
}

pub struct Levels {
    bits: usize,
    /// Whether states are kept in the order in which they are found, and so on one thread.
    in_order: bool,
    shards: Vec<Shard>,
    /// The levels that are done, with only as many bytes for a state as it uses.
    archive: Vec<Box<[u8]>>,
    archived: usize,
    frontier: Vec<u64>,
    /// For each shard, the states that it found new at this level.
    fresh: Vec<Vec<u64>>,
}

/// How many states a thread copies at a time.
const BLOCK: usize = 1 << 14;

#[repr(align(128))]
struct Worker<'s> {
    expander: Box<dyn Expander + 's>,
    successors: Vec<u64>,
    buckets: Vec<Vec<u64>>,
    /// With positions in the level.
    notes: Notes,
}

impl Worker<'_> {
    fn expand(&mut self, states: &[u64], first: usize, reach: Reach) {
        let (violations, escapes) = (self.notes.violations.len(), self.notes.escapes.len());
        self.successors.clear();
        self.expander.expand(states, reach, &mut self.successors, &mut self.notes);
        self.notes.violations[violations..].iter_mut().for_each(|violation| violation.1 += first);
        self.notes.escapes[escapes..].iter_mut().for_each(|position| *position += first);
    }

    /// Whether the next level will not be needed.
    fn is_last(&self) -> bool {
        !self.notes.violations.is_empty() || !self.notes.escapes.is_empty() || self.notes.undecided.is_some()
    }
}

impl Levels {
    pub fn new(bits: usize, threads: usize, in_order: bool) -> Levels {
        let shards = std::iter::repeat_with(Shard::default)
            .take(if in_order { 1 } else { (SHARDS_PER_THREAD * threads).next_power_of_two() })
            .collect();
        Levels { bits, in_order, shards, archive: Vec::new(), archived: 0, fresh: Vec::new(), frontier: Vec::new() }
    }

    fn words(&self) -> usize {
        self.bits.div_ceil(64)
    }

    pub fn frontier(&self) -> &[u64] {
        &self.frontier
    }

    /// Adds states to the current level, unless they are known.
    pub fn seed(&mut self, states: &[u64]) {
        let words = self.words();
        for state in states.chunks_exact(words) {
            let shard = store::shard_of(state, self.shards.len());
            self.shards[shard].insert(words, state, &mut self.frontier);
        }
    }

    fn store(&mut self, level: &[u64], pool: &rayon::ThreadPool) {
        let (words, bytes) = (self.words(), self.bits.div_ceil(8));
        let mut stored = vec![0; level.len() / words * bytes];
        let copy = |(stored, states): (&mut [u8], &[u64])| {
            for (stored, state) in stored.chunks_exact_mut(bytes).zip(states.chunks_exact(words)) {
                stored.iter_mut().enumerate().for_each(|(at, byte)| *byte = (state[at / 8] >> (at % 8 * 8)) as u8);
            }
        };
        match level.len() <= BLOCK * words {
            true => copy((&mut stored, level)),
            false => pool
                .install(|| stored.par_chunks_mut(BLOCK * bytes).zip(level.par_chunks(BLOCK * words)).for_each(copy)),
        }
        self.archived += level.len() / words;
        self.archive.push(stored.into());
    }

    fn level(&self, depth: usize) -> Vec<u64> {
        let parts = self.archive[depth].chunks_exact(self.bits.div_ceil(8)).flat_map(|state| state.chunks(8));
        parts.map(|part| part.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))).collect()
    }

    /// The same levels in another packing.
    pub fn repacked(
        &mut self,
        bits: usize,
        pool: &rayon::ThreadPool,
        mut convert: impl FnMut(&[u64]) -> Result<Vec<u64>, Stop>,
    ) -> Result<Levels, Stop> {
        self.shards.clear();
        let mut new = Levels::new(bits, pool.current_num_threads(), self.in_order);
        for depth in 0..self.archive.len() {
            new.seed(&convert(&self.level(depth))?);
            let level = std::mem::take(&mut new.frontier);
            new.store(&level, pool);
        }
        new.seed(&convert(&self.frontier)?);
        Ok(new)
    }

    pub fn explore(&mut self, task: &Task, space: &dyn Space, effort: &mut Effort) -> Result<Ending, Undecided> {
        let (words, limits, shards) = (self.words(), task.limits, self.shards.len());
        let worker = || Worker {
            expander: space.expander(),
            successors: vec![],
            buckets: vec![Vec::new(); shards],
            notes: Notes::default(),
        };
        let (mut workers, mut per_state, mut previous) = (vec![worker()], WORTH_SHARING / 256, 0);
        loop {
            let (depth, mut level) = (self.archive.len(), std::mem::take(&mut self.frontier));
            let room = limits.max_states.map_or(usize::MAX, |most| (most as usize).saturating_sub(self.archived));
            let cut = level.len() / words > room;
            if cut {
                let mut states: Vec<_> = level.chunks_exact(words).collect();
                states.sort_by(|a, b| space.rank(a, b));
                level = states[..room].concat();
            }
            let (size, reach, started) = (level.len() / words, Reach::at(depth, &limits), Instant::now());
            let threads = task.pool.current_num_threads();
            let alone = self.in_order || per_state.saturating_mul(size.min(1 << 24) as u32) < WORTH_SHARING;
            let looks_first = explicit::looks_first(task.model, size, previous) && reach == Reach::Steps;
            for reach in looks_first.then_some(Reach::States).into_iter().chain([reach]) {
                if workers.iter().any(|worker| !worker.notes.violations.is_empty()) {
                    break;
                }
                if alone || threads == 1 && size < space.batch() {
                    self.expand_alone(task, space, &mut workers[0], &level, reach)?;
                } else {
                    workers.resize_with(threads, worker);
                    task.pool.install(|| self.expand_together(task, space, &mut workers, &level, reach))?;
                }
            }
            previous = size;
            per_state = started.elapsed() / size.clamp(1, 1 << 24) as u32;
            effort.states = (self.archived + size) as u64;

            let state = |position: usize| &level[position * words..][..words];
            let violations = workers.iter().flat_map(|worker| &worker.notes.violations);
            let first = match task.model.is_plain() {
                true => violations
                    .min_by_key(|violation| violation.1)
                    .inspect(|first| effort.states -= (size - first.1 - 1) as u64),
                false => violations.min_by(|a, b| a.0.cmp(&b.0).then_with(|| space.rank(state(a.1), state(b.1)))),
            };
            let stopped = workers
                .iter()
                .filter_map(|worker| worker.notes.undecided.clone())
                .min_by_key(|why| (!matches!(why, Undecided::Stopped(_)), why.to_string()));
            match (first, stopped) {
                (_, Some(stop @ Undecided::Stopped(_))) | (None, Some(stop)) => return Err(stop),
                (Some(&(goal, position)), _) => {
                    return Ok(Ending::Violation(goal, self.trace(task, space, &mut workers, state(position))?));
                }
                (None, None) => {}
            }
            let mut escapes: Vec<_> =
                workers.iter().flat_map(|worker| &worker.notes.escapes).map(|&position| state(position)).collect();
            if cut {
                return Ok(Ending::Found(limits.out_of_states()));
            }
            effort.depth = Some(depth);
            if depth == limits.horizon() && (reach == Reach::States || !self.frontier.is_empty() || !escapes.is_empty())
            {
                return Ok(Ending::Found(limits.at_horizon()));
            }
            if !escapes.is_empty() {
                escapes.sort_unstable();
                let spread =
                    escapes.iter().step_by(escapes.len().div_ceil(ESCAPES_KEPT)).map(|state| state.to_vec()).collect();
                self.frontier = level;
                return Ok(Ending::Escapes(spread));
            }
            if self.frontier.is_empty() {
                return Ok(Ending::Found(Finding::Holds(Guarantee::Exhaustive)));
            }
            self.store(&level, task.pool);
            task.budget.progress().depth.store(depth as u64, Relaxed);
            task.budget.progress().states.store(effort.states, Relaxed);
        }
    }

    fn expand_alone(
        &mut self,
        task: &Task,
        space: &dyn Space,
        worker: &mut Worker,
        level: &[u64],
        reach: Reach,
    ) -> Result<(), Stop> {
        for (index, batch) in level.chunks(space.batch() * self.words()).enumerate() {
            task.budget.check()?;
            worker.expand(batch, index * space.batch(), reach);
            if !worker.is_last() {
                self.seed(&worker.successors);
            }
        }
        Ok(())
    }

    fn expand_together(
        &mut self,
        task: &Task,
        space: &dyn Space,
        workers: &mut [Worker],
        level: &[u64],
        reach: Reach,
    ) -> Result<(), Stop> {
        let (words, size, next) = (self.words(), level.len() / self.words(), AtomicUsize::new(0));
        let batch = size.div_ceil(workers.len()).clamp(1, space.batch());
        self.fresh.resize(self.shards.len(), Vec::new());
        while next.load(Relaxed) < size {
            // The round ends for all when one has gathered enough, so that none waits for another.
            let full = AtomicBool::new(false);
            let active = if task.crowded.load(Relaxed) { workers.len().div_ceil(2) } else { workers.len() };
            let share = if active < workers.len() { self.shards.len() / active } else { 1 };
            workers[..active].par_iter_mut().try_for_each(|worker| {
                let mut gathered = 0;
                while !full.load(Relaxed) {
                    let first = next.fetch_add(batch, Relaxed);
                    if first >= size {
                        break;
                    }
                    task.budget.check()?;
                    worker.expand(&level[first * words..size.min(first + batch) * words], first, reach);
                    if !worker.is_last() {
                        store::route(words, &worker.successors, &mut worker.buckets);
                        gathered += worker.successors.len();
                    }
                    full.fetch_or(gathered >= ROUND, Relaxed);
                }
                Ok(())
            })?;
            let buckets: Vec<_> = workers.iter().map(|worker| &worker.buckets).collect();
            self.shards
                .par_iter_mut()
                .zip(&mut self.fresh)
                .enumerate()
                .with_min_len(share)
                .with_max_len(share)
                .try_for_each(|(index, (shard, fresh))| {
                    let (before, mut own) = (shard.bytes(), std::mem::take(fresh));
                    buckets.iter().for_each(|buckets| shard.insert(words, &buckets[index], &mut own));
                    *fresh = own;
                    // All shards grow at about the same time; this keeps the next one from passing the limit.
                    if shard.bytes() > before.max(1 << 20) {
                        task.budget.reserve(2 * shard.bytes() as u64)
                    } else {
                        Ok(())
                    }
                })?;
            workers.iter_mut().for_each(|worker| worker.buckets.iter_mut().for_each(Vec::clear));
            task.budget.progress().states.store((self.archived + size.min(next.load(Relaxed))) as u64, Relaxed);
        }
        self.frontier = vec![0; self.fresh.iter().map(Vec::len).sum()];
        let mut rest = &mut self.frontier[..];
        let parts: Vec<_> = self.fresh.iter().filter_map(|fresh| rest.split_off_mut(..fresh.len())).collect();
        parts.into_par_iter().zip(&mut self.fresh).for_each(|(part, fresh)| {
            part.copy_from_slice(fresh);
            fresh.clear();
        });
        Ok(())
    }

    /// A shortest way to a state of the current level. Of several predecessors, the least is taken.
    fn trace(&self, task: &Task, space: &dyn Space, workers: &mut [Worker], last: &[u64]) -> Result<Vec<Packed>, Stop> {
        let (words, mut states) = (self.words(), vec![last.to_vec()]);
        for depth in (0..self.archive.len()).rev() {
            let (level, target) = (self.level(depth), &states[states.len() - 1]);
            let share = (level.len() / words).div_ceil(workers.len()).next_multiple_of(space.batch()) * words;
            let search = |(worker, part): (&mut Worker, &[u64])| {
                let mut found = Vec::new();
                let mut todo: Vec<_> = part.chunks(space.batch() * words).rev().collect();
                while let Some(batch) = todo.pop() {
                    task.budget.check()?;
                    worker.expand(batch, 0, Reach::Steps);
                    let leads_there =
                        worker.successors.chunks_exact(words).any(|state| state[0] == target[0] && state == target);
                    match batch.split_at(batch.len() / words / 2 * words) {
                        ([], state) if leads_there => found.push(state.to_vec()),
                        (front, back) if leads_there => todo.extend([back, front]),
                        _ => {}
                    }
                }
                Ok(found)
            };
            let found: Result<Vec<_>, Stop> = match level.len() <= share {
                true => search((&mut workers[0], &level)).map(|found| vec![found]),
                false => {
                    task.pool.install(|| workers.par_iter_mut().zip(level.par_chunks(share)).map(search).collect())
                }
            };
            // None is found only if an expander was stopped.
            states.push(
                found?
                    .into_iter()
                    .flatten()
                    .min_by(|a, b| space.rank(a, b))
                    .ok_or(task.budget.check().err().unwrap_or(Stop::Memory))?,
            );
        }
        states.reverse();
        Ok(states)
    }
}
