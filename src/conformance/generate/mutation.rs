//! The branches and guards of an action, and copies of it in which one of them is changed.
//!
//! A call takes a branch if the copy in which that branch is an error fails. A guard alone refuses a call if the copy
//! without it allows the call.

use std::convert::Infallible;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::budget::deeper;
use crate::model::{At, DefId, Expr, Kind, Level, Op, Program};
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    Branch(Span),
    Guard(Span),
}

/// What `child` is to its parent.
fn site(parent: &Expr, position: usize, child: &Expr) -> Option<Site> {
    match &parent.kind {
        Kind::Op(Op::Ite, _) | Kind::Match(..) if position > 0 => Some(Site::Branch(child.span)),
        Kind::Op(Op::Any, _) if parent.level == Level::Action => Some(Site::Branch(child.span)),
        _ => None,
    }
}

/// The parts of a condition.
fn conjuncts<'e>(e: &'e Expr, parts: &mut Vec<&'e Expr>) {
    match &e.kind {
        Kind::Op(Op::And | Op::All, inner) => inner.iter().for_each(|part| conjuncts(part, parts)),
        _ => parts.extend((e.level <= Level::State).then_some(e)),
    }
}

/// In the order of the source. Constants have no branches that a call could choose.
pub fn sites(program: &Program, action: DefId) -> Vec<Site> {
    let mut sites = IndexSet::new();
    let defs = program.reachable([action]).into_iter().map(|def| &program.defs[def]);
    for def in defs.filter(|def| def.arity > 0 || def.body.level > Level::Constant) {
        def.body.walk(&mut |e| {
            let (mut position, mut guards) = (0, Vec::new());
            e.kind.for_each_child(&mut |child| {
                sites.extend(site(e, position, child));
                position += 1;
            });
            if e.level == Level::Action {
                conjuncts(e, &mut guards);
            }
            sites.extend(guards.into_iter().map(|guard| Site::Guard(guard.span)));
        });
    }
    sites.sort();
    sites.into_iter().collect()
}

/// False only for an action that does nothing but assign.
pub fn may_be_disabled(program: &Program, action: &Expr) -> bool {
    match &action.kind {
        Kind::Assign(..) => false,
        Kind::Op(Op::All, parts) => parts.iter().any(|part| may_be_disabled(program, part)),
        Kind::Let { body, .. } => may_be_disabled(program, body),
        Kind::Call(def, _) => may_be_disabled(program, &program.defs[*def].body),
        _ => true,
    }
}

pub fn mutated(program: &mut Program, action: DefId, target: Site) -> DefId {
    Mutation { target, copies: FxHashMap::default() }.def(program, action)
}

struct Mutation {
    target: Site,
    copies: FxHashMap<DefId, DefId>,
}

impl Mutation {
    fn def(&mut self, program: &mut Program, def: DefId) -> DefId {
        let copy = self
            .copies
            .get(&def)
            .copied()
            .unwrap_or_else(|| program.redefine(def, |program, body| self.expr(program, body)));
        *self.copies.entry(def).or_insert(copy)
    }

    fn expr(&mut self, program: &mut Program, e: &Expr) -> Expr {
        let at = At(e.span);
        let mut child = |child: &Expr| {
            let (own, failing) = (deeper(|| self.expr(program, child)), at.op(Op::Assert, [at.bool(false)]));
            Ok::<_, Infallible>(match (&e.kind, self.target) {
                (Kind::Op(Op::All | Op::And, _), Site::Guard(span))
                    if span == child.span && child.level <= Level::State =>
                {
                    at.bool(true)
                }
                (Kind::Op(Op::Any, _), Site::Branch(span)) if span == child.span => at.op(Op::All, [own, failing]),
                (Kind::Op(Op::Ite, _) | Kind::Match(..), Site::Branch(span)) if span == child.span => {
                    at.op(Op::Ite, [failing, own.clone(), own])
                }
                _ => own,
            })
        };
        let kind = match e.kind.map(&mut child) {
            Ok(Kind::Call(def, args)) => Kind::Call(self.def(program, def), args),
            Ok(Kind::Lazy(slot, value)) => Kind::Lazy(slot, self.expr(program, &value).into()),
            Ok(kind) => kind,
        };
        Expr::new(kind, e.span, &program.defs)
    }
}
