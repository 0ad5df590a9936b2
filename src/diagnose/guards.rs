//! An operation in which each part of the guard can be waived, by a Boolean variable that is added for the purpose.

use std::collections::BTreeSet;

use ustr::Ustr;

use crate::model::demand::first_demand;
use crate::model::{At, DefId, Expr, Kind, Level, Model, Op, Operation, Program, Type, Value, VarId};
use crate::source::Span;

/// Further parts stay as they are.
const MAX_PARTS: usize = 24;
const MAX_COPIES: usize = 256;

pub struct Part {
    pub span: Span,
    pub reads: BTreeSet<VarId>,
}

pub struct Waivable {
    pub operation: Operation,
    /// The operation as it is.
    pub plain: DefId,
    pub def: DefId,
    /// The named state that it leaves, if there is just one. That is never waived.
    pub source: Option<Ustr>,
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
        let mut this = Waivable {
            operation,
            plain,
            def: plain,
            source: None,
            parts: Vec::new(),
            other_reads: BTreeSet::new(),
            copies: 0,
        };
        this.def = program.redefine(plain, |program, body| this.action(model, program, body));
        if let Some((var, Value::Str(name) | Value::Variant(name, _))) =
            first_demand(program, &program.defs[this.def].body)
        {
            this.source = (model.control == Some(var)).then_some(name);
        }
        this
    }

    fn action(&mut self, model: &Model, program: &mut Program, e: &Expr) -> Expr {
        let at = At(e.span);
        let kind = match &e.kind {
            Kind::Assign(..) | Kind::Const(_) => return e.clone(),
            Kind::Op(Op::Eq, sides) if matches!(sides[0].kind, Kind::Var(var) if Some(var) == model.control) => {
                self.other_reads.extend(program.reads(e));
                return e.clone();
            }
            Kind::Op(Op::All | Op::And, parts) => {
                return at.op(Op::All, parts.iter().map(|part| self.action(model, program, part)));
            }
            _ if e.level <= Level::State && self.parts.len() < MAX_PARTS => {
                let waiver = model.program.vars.len() + self.parts.len();
                if waiver == program.vars.len() {
                    program.declare("waived", Type::Bool, e.span);
                }
                self.parts.push(Part { span: e.span, reads: program.reads(e) });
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
