//! The successors of a state: a backtracking walk through an action that tries every choice.

use std::ops::ControlFlow;

use ustr::Ustr;

use super::{Evaluator, Halt, Result, refuse, sets};
use crate::model::{Choice, DefId, Expr, Kind, Level, Op, Slot, State, Value, VarId};
use crate::source::Span;

/// The largest set that a `nondet` is tried over.
const MAX_PICKS: usize = 1 << 26;
/// How many elements a random walk tries at one `nondet` before it backs out.
const DRAWS: usize = 8;

/// A step that was found possible.
pub struct Successor<'a> {
    current: &'a [Option<Value>],
    /// The new value of each variable; `None` if it keeps its value.
    updates: &'a [Option<Value>],
    pub choices: &'a [Choice],
}

impl Successor<'_> {
    /// The variables that are assigned, but for those that plainly keep their value.
    pub fn changes(&self) -> impl Iterator<Item = (VarId, &Value)> {
        let updates = self.updates.iter().zip(self.current).enumerate();
        updates.filter_map(|(var, (new, old))| {
            Some((var, new.as_ref().filter(|&new| old.as_ref().is_none_or(|old| !new.shares(old)))?))
        })
    }

    pub fn state(&self) -> State {
        self.updates.iter().zip(self.current).filter_map(|(new, old)| new.as_ref().or(old.as_ref()).cloned()).collect()
    }
}

/// What a walk met besides successors.
#[derive(Default)]
pub struct Expansion {
    /// Whether there was a successor.
    pub enabled: bool,
    /// The first run-time error, and the choices that lead to it.
    pub error: Option<(Box<Halt>, Vec<Choice>)>,
}

/// What a step is called in a trace: the action that its last `any` chose, and what its `nondet`s picked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label {
    pub action: Ustr,
    pub inputs: Vec<(Ustr, Value)>,
}

impl std::fmt::Display for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let inputs = itertools::join(self.inputs.iter().map(|(name, value)| format!("{name} = {value}")), ", ");
        if inputs.is_empty() { write!(f, "{}", self.action) } else { write!(f, "{}({inputs})", self.action) }
    }
}

enum Guide<'a> {
    Every,
    /// Branches in an order that is random, and biased in a way that `bias` fixes for a whole walk.
    Random {
        rng: &'a mut fastrand::Rng,
        bias: u64,
        until: u64,
    },
    Script {
        choices: &'a [Choice],
        label: &'a mut Label,
        unnamed: bool,
    },
}

struct Walk<'a> {
    guide: Guide<'a>,
    choices: Vec<Choice>,
    found: Expansion,
    visit: &'a mut dyn FnMut(Successor) -> ControlFlow<()>,
}

/// Where an expression stands: its definition and that definition's frame.
#[derive(Clone, Copy)]
struct Scope {
    def: Option<DefId>,
    base: usize,
}

/// The conjuncts still to be done, of each enclosing `all`.
#[derive(Clone, Copy)]
struct Rest<'a, 'p> {
    conjuncts: &'p [Expr],
    scope: Scope,
    outer: Option<&'a Rest<'a, 'p>>,
}

type Flow = Result<ControlFlow<()>>;
const GO_ON: Flow = Ok(ControlFlow::Continue(()));

impl<'p> Evaluator<'p> {
    /// Calls `visit` with every way to take `action` from the current state, in source order, until it breaks.
    pub fn successors(
        &mut self,
        action: DefId,
        mut visit: impl FnMut(Successor) -> ControlFlow<()>,
    ) -> Result<Expansion> {
        self.walk(action, &[], Guide::Every, &mut visit)
    }

    /// The same for an action with parameters.
    pub fn successors_with(
        &mut self,
        action: DefId,
        arguments: &[Value],
        mut visit: impl FnMut(Successor) -> ControlFlow<()>,
    ) -> Result<Expansion> {
        self.walk(action, arguments, Guide::Every, &mut visit)
    }

    /// Some successor, if one is found within `effort` (see [`Evaluator::work`]). Walks with the same `bias` favour
    /// the same branches, which takes them to corners that uniform choices hardly reach.
    pub fn wander(&mut self, action: DefId, rng: &mut fastrand::Rng, bias: u64, effort: u64) -> Result<Option<State>> {
        let (mut found, until) = (None, self.work + effort);
        self.walk(action, &[], Guide::Random { rng, bias, until }, &mut |next| {
            let state = next.state();
            let stutters = state.iter().zip(next.current).all(|(new, old)| Some(new) == old.as_ref());
            if stutters && !state.is_empty() {
                return ControlFlow::Continue(());
            }
            found = Some(state);
            ControlFlow::Break(())
        })?;
        Ok(found)
    }

    /// Whether a way to take `action` is found within `effort`.
    pub fn fires(&mut self, action: DefId, rng: &mut fastrand::Rng, effort: u64) -> bool {
        let guide = Guide::Random { rng, bias: 0, until: self.work + effort };
        self.walk(action, &[], guide, &mut |_| ControlFlow::Break(())).is_ok_and(|walked| walked.enabled)
    }

    /// Takes `action` with the given choices. `Ok(None)` means that they do not make a step.
    pub fn follow(&mut self, action: DefId, choices: &[Choice], label: &mut Label) -> Result<Option<State>> {
        label.action = self.program.defs[action].name;
        let mut found = None;
        let walked = self.walk(action, &[], Guide::Script { choices, label, unnamed: true }, &mut |next| {
            found = Some(next.state());
            ControlFlow::Break(())
        })?;
        walked.error.map_or(Ok(found), |(error, _)| Err(error))
    }

    /// Whether some choices let `action` be taken. An error on any path counts, as in a step.
    pub(super) fn enabled(&mut self, action: &'p Expr) -> Result<bool> {
        let pending = std::mem::replace(&mut self.next, vec![None; self.state.len()]);
        let visit = &mut |_: Successor| ControlFlow::Continue(());
        let mut walk = Walk { guide: Guide::Every, choices: Vec::new(), found: Expansion::default(), visit };
        let scope = Scope { def: None, base: self.base };
        let flow = self.attempt(action, scope, None, &mut walk);
        (self.base, self.next) = (scope.base, pending);
        flow.and_then(|_| walk.found.error.map_or(Ok(walk.found.enabled), |(error, _)| Err(error)))
    }

    fn walk<'a>(
        &mut self,
        action: DefId,
        arguments: &[Value],
        guide: Guide<'a>,
        visit: &'a mut dyn FnMut(Successor) -> ControlFlow<()>,
    ) -> Result<Expansion> {
        let mut walk = Walk { guide, choices: Vec::new(), found: Expansion::default(), visit };
        let body = &self.program.defs[action].body;
        self.in_frame(action, &[], |this| {
            arguments.iter().enumerate().for_each(|(slot, value)| this.bind(slot, value.clone()));
            this.attempt(body, Scope { def: Some(action), base: this.base }, None, &mut walk).map(drop)
        })?;
        Ok(walk.found)
    }

    /// Like [`Self::act`], but an error ends only this path.
    #[inline(always)]
    fn attempt(&mut self, e: &'p Expr, scope: Scope, rest: Option<&Rest<'_, 'p>>, walk: &mut Walk) -> Flow {
        self.base = scope.base;
        match self.act(e, scope, rest, walk) {
            Err(halt) if matches!(*halt, Halt::Error(..)) => {
                walk.found.error.get_or_insert_with(|| (halt, walk.choices.clone()));
                GO_ON
            }
            flow => flow,
        }
    }

    fn act(&mut self, e: &'p Expr, scope: Scope, rest: Option<&Rest<'_, 'p>>, walk: &mut Walk) -> Flow {
        if e.level <= Level::State {
            return if self.truth(e)? { self.resume(rest, walk) } else { GO_ON };
        }
        match &e.kind {
            Kind::Op(Op::All | Op::Observe, conjuncts) => {
                self.resume(Some(&Rest { conjuncts, scope, outer: rest }), walk)
            }
            Kind::Op(Op::Any, branches) => self.branch(branches, scope, rest, walk),
            Kind::Pick { slot, set, body } => self.pick(*slot, set, body, scope, rest, walk),
            Kind::Assign(var, value) => {
                let value = self.value(value)?;
                if self.next[*var].is_some() {
                    return refuse(e.span, format!("`{}` is assigned twice", self.program.vars[*var].name));
                }
                self.next[*var] = Some(value);
                if let Guide::Script { unnamed, .. } = &mut walk.guide {
                    *unnamed = false;
                }
                let flow = self.resume(rest, walk);
                self.next[*var] = None;
                flow
            }
            Kind::Call(def, args) => {
                let callee = &self.program.defs[*def];
                if let Guide::Script { label, unnamed, .. } = &mut walk.guide
                    && std::mem::take(unnamed)
                {
                    label.action = callee.name;
                }
                self.in_frame(*def, args, |this| {
                    this.act(&callee.body, Scope { def: Some(*def), base: this.base }, rest, walk)
                })
            }
            Kind::Op(Op::Ite, args) => {
                let branch = if self.truth(&args[0])? { 1 } else { 2 };
                self.act(&args[branch], scope, rest, walk)
            }
            Kind::Match(subject, arms) => {
                let body = self.select_arm(subject, arms)?;
                self.act(body, scope, rest, walk)
            }
            Kind::Let { slot, value, lazy, body } => {
                self.declare(*slot, value, *lazy)?;
                self.act(body, scope, rest, walk)
            }
            _ => refuse(e.span, "this is not a single step"),
        }
    }

    fn resume(&mut self, mut rest: Option<&Rest<'_, 'p>>, walk: &mut Walk) -> Flow {
        while let Some(&Rest { mut conjuncts, scope, outer }) = rest {
            self.base = scope.base;
            while let Some((first, others)) = conjuncts.split_first() {
                conjuncts = others;
                if first.level <= Level::State {
                    if !self.truth(first)? {
                        return GO_ON;
                    }
                } else if !self.keeps(first) {
                    return self.act(first, scope, Some(&Rest { conjuncts, scope, outer }), walk);
                }
            }
            rest = outer;
        }
        walk.found.enabled = true;
        Ok((walk.visit)(Successor { current: &self.state, updates: &self.next, choices: &walk.choices }))
    }

    /// `x' = x` is the commonest assignment, and nothing needs to be done for it.
    #[inline]
    fn keeps(&self, e: &Expr) -> bool {
        matches!(&e.kind, Kind::Assign(var, value)
            if matches!(value.kind, Kind::Var(same) if same == *var) && self.state[*var].is_some())
    }

    fn branch(&mut self, branches: &'p [Expr], scope: Scope, rest: Option<&Rest<'_, 'p>>, walk: &mut Walk) -> Flow {
        let order = match &mut walk.guide {
            Guide::Every => self.worth_trying(branches),
            Guide::Random { rng, bias, .. } => {
                let open = self.worth_trying(branches).unwrap_or_else(|| (0..branches.len()).collect());
                Some(biased_order(branches, open, rng, *bias))
            }
            Guide::Script { choices, unnamed, .. } => {
                *unnamed = true;
                match choices.get(walk.choices.len()) {
                    Some(&Choice::Branch(index)) if index < branches.len() => Some(vec![index]),
                    _ => return GO_ON,
                }
            }
        };
        for turn in 0..order.as_ref().map_or(branches.len(), Vec::len) {
            let index = order.as_ref().map_or(turn, |order| order[turn]);
            if self.choose(Choice::Branch(index), &branches[index], scope, rest, walk)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        GO_ON
    }

    fn pick(
        &mut self,
        slot: Slot,
        set: &'p Expr,
        body: &'p Expr,
        scope: Scope,
        rest: Option<&Rest<'_, 'p>>,
        walk: &mut Walk,
    ) -> Flow {
        let options = self.eval(set)?;
        let options = self.narrow(options, slot, set.span, scope, walk)?;
        let count = match &options {
            Value::Set(items) | Value::List(items) => items.len(),
            lazy => self.count(lazy, MAX_PICKS, set.span)?,
        };
        for index in 0..count {
            self.tick()?;
            let value =
                if let Value::List(items) = &options { items[index].clone() } else { sets::element(&options, index) };
            self.stack[scope.base + slot] = Some(value.clone());
            if self.choose(Choice::Pick(value), body, scope, rest, walk)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        GO_ON
    }

    /// The elements that the guide wants tried: the whole set, or a list of some.
    fn narrow(&mut self, set: Value, slot: Slot, span: Span, scope: Scope, walk: &mut Walk) -> Result<Value> {
        Ok(Value::List(match &mut walk.guide {
            Guide::Every => return self.prepare(set, span),
            Guide::Random { rng, .. } => match self.prepare(set, span)? {
                Value::Set(items) if items.len() <= 8 * DRAWS => {
                    let mut items = items.to_vec();
                    rng.shuffle(&mut items);
                    items.into()
                }
                set => (0..DRAWS).filter_map(|draw| sets::draw(&set, rng, [4, 8, 2, 70][draw % 4])).collect(),
            },
            Guide::Script { choices, label, .. } => match choices.get(walk.choices.len()) {
                Some(Choice::Pick(value)) if self.contains(&set, value, span)? => {
                    label.inputs.extend(scope.def.map(|def| (self.program.defs[def].locals[slot], value.clone())));
                    [value.clone()].into()
                }
                _ => [].into(),
            },
        }))
    }

    #[inline(always)]
    fn choose(
        &mut self,
        choice: Choice,
        body: &'p Expr,
        scope: Scope,
        rest: Option<&Rest<'_, 'p>>,
        walk: &mut Walk,
    ) -> Flow {
        if matches!(walk.guide, Guide::Random { until, .. } if self.work > until) {
            return Ok(ControlFlow::Break(()));
        }
        walk.choices.push(choice);
        let flow = self.attempt(body, scope, rest, walk);
        walk.choices.truncate(walk.choices.len() - 1);
        flow
    }
}

fn biased_order(branches: &[Expr], open: Vec<usize>, rng: &mut fastrand::Rng, bias: u64) -> Vec<usize> {
    let handicap = |branch: &Expr| {
        let seed = bias ^ u64::from(branch.span.start).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        [1.0, 1.0, 4.0, 1000.0][fastrand::Rng::with_seed(seed).usize(..4)]
    };
    let mut order: Vec<_> = open.into_iter().map(|index| (rng.f64() * handicap(&branches[index]), index)).collect();
    order.sort_by(|a, b| a.0.total_cmp(&b.0));
    order.into_iter().map(|(_, index)| index).collect()
}
