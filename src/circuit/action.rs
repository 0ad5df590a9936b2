//! Flattens an action into leaves: one for each way through its `any`s and small `nondet`s.

use super::flatten::{Branch, Flattener};
use super::graph::Bit;
use super::symbol::{Result, Sym};
use crate::model::{DefId, Expr, Kind, Level, Op, VarId};

/// The symbolic form of a [`crate::model::Choice`].
#[derive(Clone, Copy, Debug)]
pub enum Decision {
    Branch(usize),
    Pick(Sym),
}

#[derive(Clone, Debug)]
pub struct Leaf {
    /// When this way can be taken. It implies that there is no error.
    pub guard: Bit,
    /// When going this way meets an error.
    pub error: Bit,
    pub updates: Vec<(VarId, Sym)>,
    /// The decisions on the way, each with the condition that it is made.
    pub decisions: Vec<(Bit, Decision)>,
}

/// How an action is split into leaves.
#[derive(Clone, Copy)]
pub struct Splitting<'a> {
    /// How many cases nested `nondet`s may be split into. One that has more becomes an input.
    pub room: usize,
    /// Whether an input is acceptable at all.
    pub inputs: bool,
    /// The variables whose updates matter; `None` for all.
    pub tracked: Option<&'a [bool]>,
}

/// For a caller that has to go through every choice.
pub const EXHAUSTIVE: Splitting = Splitting { room: 1 << 13, inputs: false, tracked: None };

const MAX_LEAVES: usize = 1 << 16;

impl Leaf {
    fn when(guard: Bit) -> Leaf {
        Leaf { guard, error: Bit::FALSE, updates: Vec::new(), decisions: Vec::new() }
    }

    fn deciding(guard: Bit, decision: Decision) -> Leaf {
        Leaf { decisions: vec![(Bit::TRUE, decision)], ..Leaf::when(guard) }
    }
}

impl<'p> Flattener<'_, 'p> {
    pub fn leaves(&mut self, action: DefId, splitting: Splitting) -> Result<Vec<Leaf>> {
        self.in_frame(action, &[], |this, body| this.act(body, splitting))
    }

    pub(super) fn enabled(&mut self, action: &'p Expr) -> Result<Bit> {
        let leaves = self.act(action, EXHAUSTIVE)?;
        leaves.iter().for_each(|leaf| self.fail(leaf.error));
        Ok(self.symbols.graph.any(leaves.iter().map(|leaf| leaf.guard)))
    }

    fn act(&mut self, e: &'p Expr, splitting: Splitting) -> Result<Vec<Leaf>> {
        // What `e` evaluates before it branches comes first, and an error there ends every way through it.
        let (leaves, error) = self.apart(|this| crate::budget::deeper(|| this.ways(e, splitting)))?;
        self.symbols.at = e.span;
        if leaves.len() > MAX_LEAVES {
            return self.symbols.unsupported(format_args!("an action with more than {MAX_LEAVES} cases"));
        }
        if error == Bit::FALSE {
            return Ok(leaves);
        }
        let leaves = if leaves.is_empty() { vec![Leaf::when(Bit::FALSE)] } else { leaves };
        self.sequence(&Leaf { error, ..Leaf::when(!error) }, &leaves)
    }

    fn ways(&mut self, e: &'p Expr, splitting: Splitting) -> Result<Vec<Leaf>> {
        self.symbols.at = e.span;
        let mut leaves = Vec::new();
        match &e.kind {
            _ if e.level <= Level::State => {
                leaves.extend(Some(self.truth(e)?).filter(|&guard| guard != Bit::FALSE).map(Leaf::when))
            }
            Kind::Assign(var, _) if splitting.tracked.is_some_and(|tracked| !tracked[*var]) => {
                leaves.push(Leaf::when(Bit::TRUE))
            }
            Kind::Assign(var, value) => {
                leaves.push(Leaf { updates: vec![(*var, self.value(value)?)], ..Leaf::when(Bit::TRUE) })
            }
            Kind::Op(Op::All, conjuncts) => leaves = self.conjunction(conjuncts, splitting)?,
            Kind::Op(Op::Observe, parts) => {
                for leaf in self.act(&parts[0], splitting)? {
                    leaves.extend(self.observe(&leaf, &parts[1], splitting)?);
                }
            }
            Kind::Op(Op::Any, branches) => {
                for (index, branch) in branches.iter().enumerate() {
                    leaves.extend(self.after(Leaf::deciding(Bit::TRUE, Decision::Branch(index)), branch, splitting)?);
                }
            }
            Kind::Op(Op::Ite, args) => {
                let c = self.truth(&args[0])?;
                let branches = [(c, &args[1]), (!c, &args[2])].map(|(when, body)| Branch { when, payload: None, body });
                leaves = self.exclusive(branches.into(), splitting)?;
            }
            Kind::Match(subject, arms) => {
                leaves = self.arms(subject, arms).and_then(|arms| self.exclusive(arms, splitting))?
            }
            Kind::Let { slot, value, lazy, body } => {
                self.declare(*slot, value, *lazy)?;
                leaves = self.act(body, splitting)?;
            }
            Kind::Call(def, args) => {
                let args = args.iter().map(|arg| self.eval(arg)).collect::<Result<Vec<_>>>()?;
                leaves = self.in_frame(*def, &args, |this, body| this.act(body, splitting))?;
            }
            Kind::Pick { slot, set, body } => {
                let (options, at) = (self.eval(set)?, set.span);
                self.symbols.at = at;
                let options: Vec<_> = match self.symbols.breadth(options, splitting.room) {
                    Some(_) => self.symbols.entries(options)?.iter().map(|entry| (entry.when, entry.key)).collect(),
                    None if splitting.inputs => vec![self.symbols.pick(options)?],
                    None => return self.symbols.unsupported("each choice from a set this large"),
                };
                let splitting = Splitting { room: splitting.room / options.len().max(1), ..splitting };
                for (when, value) in options {
                    self.bind(*slot, value);
                    leaves.extend(self.after(Leaf::deciding(when, Decision::Pick(value)), body, splitting)?);
                }
            }
            _ => return self.symbols.unsupported("a run or temporal formula as a step"),
        }
        Ok(leaves)
    }

    /// `first`, followed by an action that sees its updates. A solver gets that action's choices as inputs.
    fn observe(&mut self, first: &Leaf, then: &'p Expr, splitting: Splitting) -> Result<Vec<Leaf>> {
        let mut rest = Vec::new();
        if first.guard != Bit::FALSE {
            let mut next = self.state.to_vec();
            next.resize(self.symbols.program.vars.len(), Sym::UNDEFINED);
            first.updates.iter().for_each(|&(var, value)| next[var] = value);
            let outer = std::mem::replace(&mut self.next, next);
            rest =
                self.act(then, Splitting { room: if splitting.inputs { 1 } else { splitting.room }, ..splitting })?;
            self.next = outer;
        }
        rest.extend(rest.is_empty().then(|| Leaf::when(Bit::FALSE)));
        self.sequence(first, &rest)
    }

    fn conjunction(&mut self, conjuncts: &'p [Expr], splitting: Splitting) -> Result<Vec<Leaf>> {
        let mut leaves = vec![Leaf::when(Bit::TRUE)];
        for conjunct in conjuncts {
            if leaves.iter().all(|leaf| leaf.guard == Bit::FALSE) {
                break;
            }
            let mut next =
                self.act(conjunct, Splitting { room: (splitting.room / leaves.len()).max(1), ..splitting })?;
            if splitting.inputs && leaves.len() > 1 && leaves.len() * next.len() > splitting.room {
                let chosen = self.symbols.selector(next.len());
                next = vec![self.collapse(chosen.into_iter().zip(next).collect())?];
            }
            if leaves.len() * next.len() > MAX_LEAVES {
                return self.symbols.unsupported(format_args!("an action with more than {MAX_LEAVES} cases"));
            }
            if next.is_empty() {
                next.push(Leaf::when(Bit::FALSE));
            }
            leaves = leaves.iter().map(|first| self.sequence(first, &next)).collect::<Result<Vec<_>>>()?.concat();
        }
        Ok(leaves)
    }

    /// Branches of which the state picks one. If none of them chooses, they stay one leaf.
    fn exclusive(&mut self, branches: Vec<Branch<'p>>, splitting: Splitting) -> Result<Vec<Leaf>> {
        let (mut leaves, mut single) = (Vec::new(), true);
        for Branch { when, payload, body } in branches {
            payload.inspect(|&(slot, value)| self.bind(slot, value));
            let ways = self.after(Leaf::when(when), body, splitting)?;
            single &= ways.len() <= 1;
            leaves.extend(ways.into_iter().map(|leaf| (when, leaf)));
        }
        if single && leaves.len() > 1 {
            return Ok(vec![self.collapse(leaves)?]);
        }
        Ok(leaves.into_iter().map(|(_, leaf)| leaf).collect())
    }

    fn after(&mut self, first: Leaf, then: &'p Expr, splitting: Splitting) -> Result<Vec<Leaf>> {
        if first.guard == Bit::FALSE {
            return Ok(Vec::new());
        }
        self.act(then, splitting).and_then(|rest| self.sequence(&first, &rest))
    }

    /// `first`, followed by each of `rest`. Ways that can neither be taken nor fail are dropped.
    fn sequence(&mut self, first: &Leaf, rest: &[Leaf]) -> Result<Vec<Leaf>> {
        let mut leaves = Vec::with_capacity(rest.len());
        for next in rest {
            self.symbols.tick()?;
            if let Some((var, _)) = next.updates.iter().find(|new| first.updates.iter().any(|old| old.0 == new.0)) {
                return self
                    .symbols
                    .unsupported(format_args!("a second assignment to `{}`", self.symbols.program.vars[*var].name));
            }
            let graph = &mut self.symbols.graph;
            let (guard, later) = (graph.and(first.guard, next.guard), graph.and(first.guard, next.error));
            let error = graph.or(first.error, later);
            if guard != Bit::FALSE || error != Bit::FALSE {
                let (updates, decisions) =
                    ([&first.updates[..], &next.updates].concat(), [&first.decisions[..], &next.decisions].concat());
                leaves.push(Leaf { guard, error, updates, decisions });
            }
        }
        Ok(leaves)
    }

    /// One leaf that does what the one whose condition holds does. No two conditions may hold at once.
    pub fn collapse(&mut self, leaves: Vec<(Bit, Leaf)>) -> Result<Leaf> {
        let graph = &mut self.symbols.graph;
        let (guards, errors): (Vec<_>, Vec<_>) =
            leaves.iter().map(|(when, leaf)| (graph.and(*when, leaf.guard), graph.and(*when, leaf.error))).unzip();
        let mut all = Leaf { error: graph.any(errors), ..Leaf::when(graph.any(guards)) };
        for (when, leaf) in &leaves {
            all.decisions.extend(leaf.decisions.iter().map(|&(made, decision)| (graph.and(*when, made), decision)));
        }
        let live = || leaves.iter().filter(|(_, leaf)| leaf.guard != Bit::FALSE);
        let vars: std::collections::BTreeSet<_> =
            live().flat_map(|(_, leaf)| &leaf.updates).map(|update| update.0).collect();
        for var in vars {
            let old = self.state.get(var).copied().unwrap_or(Sym::UNDEFINED);
            // Leaves that give the same value share one branch, and the old value is the last resort.
            let mut values: Vec<(Bit, Sym)> = Vec::new();
            for (when, leaf) in live() {
                let new = leaf.updates.iter().find(|update| update.0 == var).map_or(old, |update| update.1);
                match values.iter_mut().find(|value| value.1 == new) {
                    Some(value) => value.0 = self.symbols.graph.or(value.0, *when),
                    None => values.push((*when, new)),
                }
            }
            values.sort_by_key(|value| value.1 != old);
            all.updates.push((var, self.symbols.one_of(values)?));
        }
        Ok(all)
    }
}
