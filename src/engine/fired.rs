//! Which operations an explicit search has seen taken.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::model::{Choice, Model, Operation, Operations};

pub struct Fired {
    pub operations: Operations,
    seen: Vec<AtomicBool>,
    left: AtomicUsize,
}

impl Fired {
    pub fn new(model: &Model) -> Fired {
        let operations = Operations::of(&model.program, model.step);
        let seen: Vec<_> = operations.list.iter().map(|_| false.into()).collect();
        Fired { operations, left: seen.len().into(), seen }
    }

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.left.load(Relaxed) == 0
    }

    pub fn note(&self, operation: usize) {
        if !self.seen[operation].load(Relaxed) && !self.seen[operation].swap(true, Relaxed) {
            self.left.fetch_sub(1, Relaxed);
        }
    }

    #[inline]
    pub fn note_step(&self, choices: &[Choice]) {
        if !self.is_complete() {
            self.operations.by_choices(choices).inspect(|&operation| self.note(operation));
        }
    }

    pub fn missing(&self) -> impl Iterator<Item = &Operation> {
        self.operations
            .list
            .iter()
            .zip(&self.seen)
            .filter(|(_, seen)| !seen.load(Relaxed))
            .map(|(operation, _)| operation)
    }
}
