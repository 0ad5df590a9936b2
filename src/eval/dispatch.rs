//! An index of the branches of a large `any` by what they first ask of one variable. A machine with many named states
//! then tries only the transitions that leave the one it is in.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Evaluator;
use crate::model::demand::{first_demand, key};
use crate::model::{Expr, Program, Value, VarId};

/// Fewer branches are as quickly tried.
const MIN_BRANCHES: usize = 24;

#[derive(Default)]
pub struct Dispatch {
    var: VarId,
    /// The branches that are false unless the variable has a key, and all others.
    keyed: FxHashMap<Value, Vec<usize>>,
    others: Vec<usize>,
}

impl Dispatch {
    fn of(program: &Program, branches: &[Expr]) -> Dispatch {
        let demands = branches.iter().map(|branch| first_demand(program, branch)).collect_vec();
        let commonest = demands.iter().flatten().map(|demand| demand.0).sorted().dedup_with_count().max();
        let mut this = Dispatch { var: commonest.map_or(0, |own| own.1), ..Dispatch::default() };
        for (branch, demand) in demands.into_iter().enumerate() {
            match demand.filter(|demand| demand.0 == this.var) {
                Some((_, key)) => this.keyed.entry(key).or_default().push(branch),
                None => this.others.push(branch),
            }
        }
        this
    }
}

impl Evaluator<'_> {
    /// The branches that may be enabled or fail in the current state, in order; `None` for all.
    #[inline]
    pub(super) fn worth_trying(&mut self, branches: &[Expr]) -> Option<Vec<usize>> {
        if branches.len() < MIN_BRANCHES {
            return None;
        }
        let index =
            self.dispatch.entry(branches.as_ptr().addr()).or_insert_with(|| Dispatch::of(self.program, branches));
        let key = key(self.state.get(index.var)?.as_ref()?).filter(|_| !index.keyed.is_empty())?;
        Some(index.keyed.get(&key).into_iter().flatten().merge(&index.others).copied().collect())
    }
}
