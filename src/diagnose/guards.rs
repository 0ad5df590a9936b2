//! An operation in which each part of the guard can be waived, by a Boolean variable that is added for the purpose.

use std::collections::BTreeSet;

use crate::model::{At, DefId, Expr, Kind, Level, Model, Op, Operation, Program, Type, VarId};
use crate::source::Span;

/// Further parts stay as they are.
const MAX_PARTS: usize = 24;
const MAX_COPIES: usize = 256;

pub struct Part {
    pub span: Span,
    pub reads: BTreeSet<VarId>,
    /// Whether it says which named state a transition leaves.
    pub is_source: bool,
}

pub struct Waivable {
    pub operation: Operation,
    /// The operation as it is.
    pub plain: DefId,
    pub def: DefId,
    /// Part `i` is waived by variable `i` after the model's own.
    pub parts: Vec<Part>,
    /// What else decides whether it can be taken.
    pub other_reads: BTreeSet<VarId>,
    copies: usize,
}

impl Waivable {
    /// `program` is the model's, and gains what is needed.
    pub fn new(model: &Model, program: &mut Program, operation: Operation) -> Waivable {
        let plain = operation.define(program, model.step);
        let mut this =
            Waivable { operation, plain, def: plain, parts: Vec::new(), other_reads: BTreeSet::new(), copies: 0 };
        this.def = program.redefine(plain, |program, body| this.action(model, program, body));
        this
    }

    fn action(&mut self, model: &Model, program: &mut Program, e: &Expr) -> Expr {
        let at = At(e.span);
        let kind = match &e.kind {
            Kind::Assign(..) => return e.clone(),
            Kind::Op(Op::All | Op::And, parts) => {
                return at.op(Op::All, parts.iter().map(|part| self.action(model, program, part)));
            }
            _ if e.level <= Level::State && self.parts.len() < MAX_PARTS => {
                let waiver = model.program.vars.len() + self.parts.len();
                if waiver == program.vars.len() {
                    program.declare("waived", Type::Bool, e.span);
                }
                let is_control = |side: &Expr| matches!(side.kind, Kind::Var(var) if Some(var) == model.control);
                let is_source = matches!(&e.kind, Kind::Op(Op::Eq, sides) if is_control(&sides[0]));
                self.parts.push(Part { span: e.span, reads: program.reads(e), is_source });
                return at.op(Op::Or, [at.var(waiver), e.clone()]);
            }
            Kind::Call(def, args) if e.level == Level::Action && self.copies < MAX_COPIES => {
                self.copies += 1;
                self.other_reads.extend(args.iter().flat_map(|arg| program.reads(arg)));
                Kind::Call(program.redefine(*def, |program, body| self.action(model, program, body)), args.clone())
            }
            _ if e.level <= Level::State || matches!(e.kind, Kind::Call(..)) => {
                self.other_reads.extend(program.reads(e));
                return e.clone();
            }
            kind => {
                kind.for_each_child(&mut |child| {
                    self.other_reads.extend(if child.level == Level::Action {
                        BTreeSet::new()
                    } else {
                        program.reads(child)
                    })
                });
                kind.map_actions(|part| self.action(model, program, part))
            }
        };
        Expr::new(kind, e.span, &program.defs)
    }
}
