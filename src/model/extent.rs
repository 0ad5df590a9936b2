//! How much of a run a temporal claim speaks of. One that forgets `always` holds for the wrong reason.

use super::{DefId, Expr, Kind, Level, Op, Program};
use crate::budget::deeper;

/// Whether some part of the claim is about the first state or step alone, and whether some part is about the whole run.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub start: bool,
    pub run: bool,
}

impl Extent {
    pub fn of(program: &Program, claim: DefId) -> Extent {
        let (mut this, mut todo, mut seen) = (Extent::default(), vec![claim], rustc_hash::FxHashSet::default());
        while let Some(def) = todo.pop() {
            if seen.insert(def) {
                this.note(&program.defs[def].body, &mut todo);
            }
        }
        this
    }

    fn note(&mut self, e: &Expr, calls: &mut Vec<DefId>) {
        deeper(|| match &e.kind {
            Kind::Op(Op::Always | Op::Eventually | Op::LeadsTo | Op::WeakFair | Op::StrongFair, _) => self.run = true,
            _ if e.level < Level::Temporal => self.start |= e.level == Level::State,
            Kind::Call(def, _) => calls.push(*def),
            Kind::Let { body, .. } => self.note(body, calls),
            Kind::Lazy(_, value) => self.note(value, calls),
            kind => kind.for_each_child(&mut |child| self.note(child, calls)),
        })
    }
}
