//! The model with a Boolean for each temporal part of a formula: the *promise* that it holds from this state on.
//!
//! A step guesses the next promises, and is allowed only if it keeps the current ones. A run may promise all that is
//! true of it, so the product has each counterexample with the very stem and loop that it has in the model.

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Case, Formula};
use crate::budget::Undecided;
use crate::model::{At, Claim, DefId, Expr, Model, Op, Property, Type, VarId};

/// The product can have two to this power times the states of the model.
const MAX_PROMISES: usize = 24;

/// Which cycles of a model are wanted. All of these are predicates on steps.
pub struct Cycles {
    /// Whether a state may be followed by itself.
    pub stutters: DefId,
    /// The `calm` and `granted` of each [`super::Fairness`].
    pub pairs: Vec<[DefId; 2]>,
    /// Whether the stem has to be the shortest.
    pub shortest: bool,
}

impl Cycles {
    /// `stutters`, and then the predicates of each pair.
    pub fn marks(&self) -> Vec<DefId> {
        [self.stutters].into_iter().chain(self.pairs.iter().flatten().copied()).collect()
    }
}

/// The first choice in each of its steps is 0 for a step of the model, whose own choices follow, and 1 for stuttering.
struct Product {
    model: Model,
    at: At,
    /// Inner formulas come first. One that is neither `always` nor `eventually` is promised for this state alone.
    promises: IndexMap<Formula, VarId>,
    /// Whether the initial state promises the whole formula. If not, it has no steps.
    alive: VarId,
}

impl Product {
    fn new(model: &Model, formula: &Formula) -> Result<Product, Undecided> {
        let (mut model, at) = (Model { control: None, ..model.clone() }, At(model.program.defs[model.step].span));
        let alive = model.program.declare("alive", Type::Bool, at.0);
        let mut this = Product { model, at, promises: IndexMap::new(), alive };
        let mut root = this.value(formula, false);
        if root.primed {
            root = at.var(this.promise(formula));
        }
        if this.promises.len() > MAX_PROMISES {
            let why = format!("the formula has more than {MAX_PROMISES} temporal operators besides its fairness");
            return Err(Undecided::Unknown(why));
        }
        let program = &this.model.program;
        let mut init = at.call(program, this.model.init);
        let mut step =
            at.op(Op::All, [at.var(alive), at.op(Op::Any, [at.call(program, this.model.step), at.bool(true)])]);
        for (slot, (formula, var)) in this.promises.clone().into_iter().enumerate() {
            let guess = at.pick(slot, at.booleans(), at.assign(var, at.local(slot)));
            init = at.op(Op::Observe, [init, guess.clone()]);
            step = at.op(Op::Observe, [at.op(Op::Observe, [step, guess]), this.kept(&formula, var)]);
        }
        let (locals, program) = (vec!["promise".into(); this.promises.len()], &mut this.model.program);
        let init = at.op(Op::Observe, [init, at.assign(alive, at.op(Op::Primed, [root]))]);
        this.model.init = program.define_with("init", locals.clone(), init);
        this.model.step = program.define_with("step", locals, step);
        Ok(this)
    }

    fn promise(&mut self, formula: &Formula) -> VarId {
        if !self.promises.contains_key(formula) {
            self.value(operand(formula), false);
            let var = self.model.program.declare("promise", Type::Bool, self.at.0);
            self.promises.insert(formula.clone(), var);
        }
        self.promises[formula]
    }

    /// That a formula holds now, going by the promises. In the `last` state of a run, nothing holds of the next step.
    fn value(&mut self, formula: &Formula, last: bool) -> Expr {
        let at = self.at;
        let value = match formula {
            Formula::And(parts) => return at.op(Op::And, parts.iter().map(|part| self.value(part, last))),
            Formula::Or(parts) => return at.op(Op::Or, parts.iter().map(|part| self.value(part, last))),
            Formula::Fair(pair) => return self.value(&pair.spelt_out(), last),
            Formula::Atom(def) => at.call(&self.model.program, *def),
            Formula::Always(_) | Formula::Eventually(_) => at.var(self.promise(formula)),
            Formula::Next(inner) => at.op(Op::Primed, [at.var(self.promise(inner))]),
        };
        if last && value.primed { at.bool(false) } else { value }
    }

    /// That a promise, if it is made, needs nothing more than what holds now.
    fn met(&mut self, formula: &Formula, var: VarId, last: bool) -> Expr {
        self.at.op(Op::Implies, [self.at.var(var), self.value(operand(formula), last)])
    }

    /// What a promise asks of a step.
    fn kept(&mut self, formula: &Formula, var: VarId) -> Expr {
        let (at, met) = (self.at, self.met(formula, var, false));
        let renewed = at.op(Op::Primed, [at.var(var)]);
        match formula {
            Formula::Always(_) => at.op(Op::And, [at.op(Op::Implies, [at.var(var), renewed]), met]),
            // What will happen after the next state also will after this one, so this promise is never made late.
            Formula::Eventually(_) => at.op(Op::Ite, [renewed, at.var(var), met]),
            _ => met,
        }
    }

    /// Defines that the run is alive and that `each` holds of every promise.
    fn every(&mut self, each: impl Fn(&mut Product, &Formula, VarId) -> Expr) -> Expr {
        let parts = self.promises.clone().into_iter().map(|(formula, var)| each(self, &formula, var)).collect_vec();
        self.at.op(Op::And, [self.at.var(self.alive)].into_iter().chain(parts))
    }
}

fn operand(formula: &Formula) -> &Formula {
    if let Formula::Always(inner) | Formula::Eventually(inner) = formula { inner } else { formula }
}

/// A model whose one claim fails where a run has shown a [`Formula::finite`] formula to be true.
pub fn prefixes(model: &Model, formula: &Formula) -> Result<Model, Undecided> {
    let mut product = Product::new(model, formula)?;
    let (at, shown) = (product.at, product.every(|product, formula, var| product.met(formula, var, true)));
    let property = Property::Invariant(product.model.program.define("open", at.not(shown)));
    Ok(Model { claims: vec![Claim { id: "the formula".into(), property, span: at.0 }], ..product.model })
}

/// A model, and those of its cycles that end the runs which satisfy the case.
pub fn lassos(model: &Model, case: &Case, shortest: bool) -> Result<(Model, Cycles), Undecided> {
    let mut product = Product::new(model, &case.rest)?;
    let mut pairs: Vec<_> =
        case.fairness.iter().map(|pair| [&pair.calm, &pair.granted].map(|part| product.value(part, false))).collect();
    for (formula, var) in product.promises.clone() {
        if let Formula::Eventually(_) = formula {
            pairs.push([product.at.bool(false), product.met(&formula, var, false)]);
        }
    }
    let stutters = product.every(Product::kept);
    let mut define = |body| product.model.program.define("condition", body);
    let cycles = Cycles {
        stutters: define(stutters),
        pairs: pairs.into_iter().map(|pair| pair.map(&mut define)).collect(),
        shortest,
    };
    Ok((Model { claims: Vec::new(), ..product.model }, cycles))
}
