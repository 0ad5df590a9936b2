//! Z3 in this process. Its terms belong to one thread, so they are built here from our own.

use std::sync::mpsc::{self, RecvTimeoutError};

use dashu_int::IBig;
use itertools::Either::{Left, Right};
use rustc_hash::FxHashMap;
use z3::ast::{Bool, Int};
use z3::{Context, SatResult};

use super::remote::{self, Reply, Request};
use super::smtlib::{self, Definition};
use crate::budget::{Budget, POLL};
use crate::circuit::graph::{Bit, Node, NodeId, Num};

pub struct Session {
    solver: z3::Solver,
    budget: Budget,
    bools: FxHashMap<NodeId, Bool>,
    ints: FxHashMap<NodeId, Int>,
    unknowns: Vec<NodeId>,
}

pub fn version() -> String {
    z3::full_version().trim_start_matches("Z3 ").to_owned()
}

fn numeral(value: &IBig) -> Result<Int, String> {
    value.to_string().parse().map_err(|()| format!("refused the number {value}"))
}

impl Session {
    pub fn new(wide: bool, budget: Budget) -> Result<Session, String> {
        let solver =
            if wide { z3::Solver::new() } else { z3::Solver::new_for_logic("QF_FD").ok_or("has no logic QF_FD")? };
        Ok(Session { solver, budget, bools: FxHashMap::default(), ints: FxHashMap::default(), unknowns: Vec::new() })
    }

    fn bit(&self, bit: Bit) -> Bool {
        let plain = &self.bools[&bit.node()];
        if bit.is_negated() { plain.not() } else { plain.clone() }
    }

    fn define(&mut self, Definition { id, node, range }: Definition) -> Result<(), String> {
        let (b, n) = (|bit| self.bit(bit), |num: Num| &self.ints[&num.node()]);
        // Z3's `div` and `mod` agree with ours on natural dividends only.
        let truncated = |x: &Int, op: &dyn Fn(&Int) -> Int| x.ge(0).ite(&op(x), &op(&x.unary_minus()).unary_minus());
        let range = range.unwrap_or_default();
        let term = match node {
            Node::False => Left(Bool::from_bool(false)),
            Node::Input => Left(Bool::new_const(smtlib::name(id))),
            Node::And(x, y) => Left(Bool::and(&[b(x), b(y)])),
            Node::Xor(x, y) => Left(b(x).xor(b(y))),
            Node::Mux(c, x, y) => Left(b(c).ite(&b(x), &b(y))),
            Node::Le(x, y) => Left(n(x).le(n(y))),
            Node::Eq(x, y) => Left(n(x).eq(n(y))),
            Node::Const => Right(numeral(&range.low.unwrap_or_default())?),
            Node::Var => {
                let var = Int::new_const(smtlib::name(id));
                range
                    .low
                    .as_ref()
                    .map(numeral)
                    .transpose()?
                    .into_iter()
                    .for_each(|low| self.solver.assert(var.ge(low)));
                range
                    .high
                    .as_ref()
                    .map(numeral)
                    .transpose()?
                    .into_iter()
                    .for_each(|high| self.solver.assert(var.le(high)));
                Right(var)
            }
            Node::Select(c, x, y) => Right(b(c).ite(n(x), n(y))),
            Node::Add(x, y) => Right(n(x) + n(y)),
            Node::Sub(x, y) => Right(n(x) - n(y)),
            Node::Mul(x, y) => Right(n(x) * n(y)),
            Node::Div(x, y) => Right(truncated(n(x), &|x| x.div(n(y)))),
            Node::Rem(x, y) => Right(truncated(n(x), &|x| x.modulo(n(y)))),
        };
        match term {
            Left(boolean) => drop(self.bools.insert(id, boolean)),
            Right(integer) => drop(self.ints.insert(id, integer)),
        }
        self.unknowns.extend(matches!(node, Node::Input | Node::Var).then_some(id));
        Ok(())
    }

    fn value(&self, model: &z3::Model, id: NodeId) -> Option<IBig> {
        match self.ints.get(&id) {
            Some(int) => {
                // Printing a term is slow, so that is left to numbers beyond 64 bits.
                let value = model.eval(int, true)?;
                value.as_i64().map(IBig::from).or_else(|| smtlib::value(&value.to_string()))
            }
            None => model.eval(&self.bools[&id], true)?.as_bool().map(IBig::from),
        }
    }
}

impl remote::Session for Session {
    fn answer(&mut self, Request { definitions, facts, assumptions }: Request) -> Reply {
        definitions.into_iter().try_for_each(|definition| self.define(definition))?;
        facts.into_iter().for_each(|fact| self.solver.assert(self.bit(fact)));
        let assumptions: Vec<_> = assumptions.into_iter().map(|bit| self.bit(bit)).collect();
        let (context, budget) = (Context::thread_local(), &self.budget);
        let (handle, (_running, finished)) = (context.handle(), mpsc::channel::<()>());
        let result = std::thread::scope(|scope| {
            let _running = _running;
            scope.spawn(move || {
                while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    if budget.check().is_err() {
                        handle.interrupt();
                    }
                }
            });
            self.solver.check_assumptions(&assumptions)
        });
        match result {
            SatResult::Unsat => Ok(None),
            SatResult::Unknown => {
                Err(format!("answered unknown ({})", self.solver.get_reason_unknown().unwrap_or_default()))
            }
            SatResult::Sat => {
                let model = self.solver.get_model();
                let values = self.unknowns.iter().map(|&id| Some((id, self.value(model.as_ref()?, id)?)));
                Ok(Some(values.collect::<Option<_>>().ok_or("gave no values")?))
            }
        }
    }
}
