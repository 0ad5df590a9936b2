//! A model that records each call of an action, and notes when a call is a wanted one.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::mutation::{Site, mutated};
use crate::lang::contract::Contract;
use crate::model::{At, Claim, DefId, Expr, Kind, Level, Model, Op, Program, Property, State, Type, Value};

/// What the last call of a scenario is to do.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Take(DefId, Option<Site>),
    Refuse(DefId, Option<Site>),
    /// Lead from one state to another.
    Join(&'a State, &'a State),
}

pub struct Recorder<'c> {
    pub contract: &'c Contract,
    /// Those that the step chooses among.
    pub actions: Vec<DefId>,
}

impl Recorder<'_> {
    /// An action's place in its primitive: the phase that it needs, and the one that it leaves. 0 is outside any.
    fn phases(&self, action: DefId) -> Vec<(usize, usize)> {
        let (name, mut phases, mut base) = (self.contract.program.defs[action].name, Vec::new(), 0);
        for primitive in &self.contract.primitives {
            let phase = |at: usize| if at.is_multiple_of(primitive.actions.len()) { 0 } else { base + at };
            phases.extend(primitive.actions.iter().positions(|own| name == **own).map(|at| (phase(at), phase(at + 1))));
            base += primitive.actions.len();
        }
        if phases.is_empty() { vec![(0, 0)] } else { phases }
    }

    /// The model with three more variables: the last call, the phase, and the number of the goal that has been met.
    pub fn model(&self, goals: &[Goal]) -> Model {
        let ([init, step], mut program) = (self.contract.machine.unwrap_or_default(), self.contract.program.clone());
        let at = At(program.defs[step].span);
        let [last, phase, met] = [Type::Opaque, Type::Int, Type::Int].map(|ty| program.declare("recorded", ty, at.0));
        let mut by_action = FxHashMap::<_, Vec<_>>::default();
        for (&goal, number) in goals.iter().zip(1..) {
            match goal {
                Goal::Take(action, site) | Goal::Refuse(action, site) => by_action.entry(action).or_default().push((
                    goal,
                    number,
                    site.map(|site| mutated(&mut program, action, site)),
                )),
                Goal::Join(..) => {
                    by_action.extend(self.actions.iter().map(|&action| (action, vec![(goal, number, None)])))
                }
            }
        }
        let is = |var, value: usize| at.op(Op::Eq, [at.var(var), at.int(value)]);
        let mut offer = |program: &Program, action: DefId, args: &[Expr]| {
            let call = |def| Expr::new(Kind::Call(def, args.into()), at.0, &program.defs);
            let enabled = |def| at.op(Op::Enabled, [call(def)]);
            let noted = at.assign(
                last,
                at.node(Kind::Variant(program.defs[action].name, Box::new(at.op(Op::Tuple, args.iter().cloned())))),
            );
            let mut ways = Vec::new();
            for (needed, left) in self.phases(action) {
                let taken =
                    at.op(Op::All, [is(phase, needed), call(action), noted.clone(), at.assign(phase, at.int(left))]);
                ways.push(taken.clone());
                for &(goal, number, changed) in by_action.get(&action).into_iter().flatten() {
                    let parts = match goal {
                        Goal::Join(..) => vec![call(action), noted.clone()],
                        Goal::Take(..) => {
                            let fails = |def| at.not(at.never_fails(call(def)));
                            [taken.clone()].into_iter().chain(changed.map(fails)).collect()
                        }
                        Goal::Refuse(..) if needed > 0 => continue,
                        Goal::Refuse(..) => [is(phase, 0), at.not(enabled(action)), noted.clone()]
                            .into_iter()
                            .chain(changed.map(enabled))
                            .collect(),
                    };
                    ways.push(at.op(Op::All, [is(met, 0), at.op(Op::All, parts), at.assign(met, at.int(number))]));
                }
            }
            at.op(Op::Any, ways)
        };
        let offered = match self.actions == [step] {
            true => offer(&program, step, &[]),
            false => {
                let def = offers(&mut program, step, &self.actions, &mut offer);
                at.call(&program, def)
            }
        };
        let (mut start, mut done) = (at.call(&program, init), vec![at.not(is(met, 0)), is(phase, 0)]);
        if let [Goal::Join(from, to)] = goals {
            start =
                at.op(Op::All, from.iter().enumerate().map(|(var, value)| at.assign(var, at.constant(value.clone()))));
            done.extend(
                to.iter().enumerate().map(|(var, value)| at.op(Op::Eq, [at.var(var), at.constant(value.clone())])),
            );
        }
        let fresh = [(last, Value::Variant("".into(), None)), (phase, Value::Int(0)), (met, Value::Int(0))];
        let start =
            at.op(Op::All, [start].into_iter().chain(fresh.map(|(var, value)| at.assign(var, at.constant(value)))));
        // Once the goal is met, only the rest of a primitive follows.
        let step = at.op(Op::All, [at.op(Op::Or, [is(met, 0), at.not(is(phase, 0))]), offered]);
        let [init, step, open] =
            [start, step, at.not(at.op(Op::And, done))].map(|body| program.define("recording", body));
        Model {
            program,
            init,
            step,
            control: None,
            claims: vec![Claim { id: "goal".into(), property: Property::Invariant(open), span: at.0 }],
        }
    }
}

/// A copy of the step, or of a group in it, with each call of one of the `actions` replaced by what `offer` makes of
/// it.
fn offers(
    program: &mut Program,
    def: DefId,
    actions: &[DefId],
    offer: &mut dyn FnMut(&Program, DefId, &[Expr]) -> Expr,
) -> DefId {
    fn replace(
        program: &mut Program,
        e: &Expr,
        actions: &[DefId],
        offer: &mut dyn FnMut(&Program, DefId, &[Expr]) -> Expr,
    ) -> Expr {
        let kind = match &e.kind {
            Kind::Call(def, args) if actions.contains(def) => return offer(program, *def, args),
            Kind::Call(def, args) if e.level == Level::Action => {
                Kind::Call(offers(program, *def, actions, offer), args.clone())
            }
            kind => kind.map_actions(|part| replace(program, part, actions, offer)),
        };
        Expr::new(kind, e.span, &program.defs)
    }
    program.redefine(def, |program, body| replace(program, body, actions, offer))
}
