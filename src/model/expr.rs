//! Expressions of the model.

use std::convert::Infallible;
use std::sync::Arc;

use itertools::Itertools;
use ustr::Ustr;

use super::{Def, DefId, Type, Value, VarId};
use crate::budget::deeper;
use crate::source::Span;

/// An index into the locals of the enclosing definition.
pub type Slot = usize;

/// What an expression depends on, besides its locals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Constant,
    State,
    /// Assigns or chooses.
    Action,
    /// Speaks of several states.
    Temporal,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub level: Level,
    /// How deep evaluation recurses, through calls too.
    pub depth: u16,
    /// Whether evaluating it can be a run-time error.
    pub partial: bool,
    /// Whether it reads the next state.
    pub primed: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Const(Value),
    Var(VarId),
    Local(Slot),
    /// A use of a lazy [`Kind::Let`], which is evaluated at its first use.
    Lazy(Slot, Arc<Expr>),
    /// Arguments are evaluated before the call.
    Call(DefId, Box<[Expr]>),
    Op(Op, Box<[Expr]>),
    /// Fields are sorted by name.
    Record(Box<[(Ustr, Expr)]>),
    Field(Box<Expr>, Ustr),
    With(Box<Expr>, Ustr, Box<Expr>),
    /// Counted from 0.
    Item(Box<Expr>, usize),
    Variant(Ustr, Box<Expr>),
    Match(Box<Expr>, Box<[Arm]>),
    Let {
        slot: Slot,
        value: Arc<Expr>,
        lazy: bool,
        body: Box<Expr>,
    },
    /// A built-in that takes an operator. Its body sees the element in `item` and, in a fold, the result so far in
    /// `acc`.
    Bind {
        binder: Binder,
        args: Box<[Expr]>,
        item: Slot,
        acc: Slot,
        body: Box<Expr>,
    },
    /// The set of all values of a type whose collections have at most so many elements.
    Values(Type, Box<Expr>),
    Assign(VarId, Box<Expr>),
    Pick {
        slot: Slot,
        set: Box<Expr>,
        body: Box<Expr>,
    },
}

#[derive(Clone, Debug)]
pub struct Arm {
    /// `None` matches every tag.
    pub tag: Option<Ustr>,
    pub payload: Slot,
    pub body: Expr,
}

/// Built-in operators, under Quint's names and with its meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Op {
    Eq, Neq, Not, Iff, And, Or, Implies, Ite,
    Add, Sub, Mul, Div, Mod, Pow, Neg, Lt, Le, Gt, Ge,
    Set, To, Contains, In, Subseteq, Union, Intersect, Exclude, Size, IsFinite, Flatten, Powerset, Tuples,
    AllLists, AllListsUpTo, GetOnlyElement, ChooseSome,
    Map, Get, Update, Put, Keys, SetToMap, SetOfMaps,
    List, Nth, Append, Concat, Head, Tail, Length, Indices, ReplaceAt, Slice, Range,
    Tuple, FieldNames,
    All, Any, Then, Expect, Fail, Assert, Debug,
    Always, Eventually, Next, LeadsTo, Enabled, OrKeep, MustChange, StrongFair,
    /// A front end that knows when the action can change the value may say so in a third operand.
    WeakFair,
    /// Takes the first action and then the second, in which `Primed` sees the state that the first leads to.
    Observe,
    /// Its operand's value in the next state.
    Primed,
    /// Whether its operand is true and no error.
    Holds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Binder {
    Exists, Forall, Filter, Map, Fold, MapBy, SetBy, Select, Foldl, Foldr, Reps,
}

impl Op {
    #[rustfmt::skip]
    fn is_partial(self) -> bool {
        use Op::*;
        matches!(
            self,
            Div | Mod | Pow | Size | GetOnlyElement | ChooseSome | Get | Update | Nth | Head | Tail | ReplaceAt | Slice
                | Assert
        )
    }

    fn level(self) -> Level {
        use Op::*;
        match self {
            Then | Expect | Fail | Observe => Level::Action,
            Always | Eventually | Next | LeadsTo | OrKeep | MustChange | WeakFair | StrongFair => Level::Temporal,
            _ => Level::Constant,
        }
    }
}

impl Expr {
    /// `defs` must hold every definition that `kind` calls.
    pub fn new(kind: Kind, span: Span, defs: &[Def]) -> Expr {
        let mut depth = 0;
        let mut partial = matches!(kind, Kind::Bind { binder: Binder::SetBy, .. })
            || matches!(kind, Kind::Op(op, _) if op.is_partial());
        let mut primed = matches!(kind, Kind::Op(Op::Primed, _));
        let mut include = |e: &Expr| {
            (depth, partial, primed) = (depth.max(e.depth), partial || e.partial, primed || e.primed);
            e.level
        };
        let mut level = match &kind {
            Kind::Var(_) => Level::State,
            Kind::Lazy(_, value) => include(value),
            Kind::Call(def, _) => include(&defs[*def].body),
            Kind::Op(op, _) => op.level(),
            Kind::Assign(..) | Kind::Pick { .. } | Kind::Bind { binder: Binder::Reps, .. } => Level::Action,
            _ => Level::Constant,
        };
        kind.for_each_child(&mut |child| level = level.max(include(child)));
        match kind {
            Kind::Op(Op::Enabled, _) => (level, primed) = (Level::State, false),
            Kind::Op(Op::Holds, _) => partial = false,
            _ => {}
        }
        Expr { kind, level, depth: depth.saturating_add(1), partial, primed, span }
    }

    /// Visits this expression and all inside it, but not the definitions that it calls.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.kind.for_each_child(&mut |child| child.walk(visit));
    }
}

impl Kind {
    /// The same with each child that is an action replaced.
    pub fn map_actions(&self, mut f: impl FnMut(&Expr) -> Expr) -> Kind {
        let each =
            &mut |e: &Expr| Ok::<_, Infallible>(if e.level == Level::Action { deeper(|| f(e)) } else { e.clone() });
        let Ok(kind) = self.map(each);
        kind
    }

    /// The same with each child replaced.
    pub fn map<E>(&self, f: &mut dyn FnMut(&Expr) -> Result<Expr, E>) -> Result<Kind, E> {
        let mut one = |e: &Expr| f(e).map(Box::new);
        Ok(match self {
            Kind::Const(_) | Kind::Var(_) | Kind::Local(_) | Kind::Lazy(..) => self.clone(),
            Kind::Call(def, args) => Kind::Call(*def, args.iter().map(f).try_collect()?),
            Kind::Op(op, args) => Kind::Op(*op, args.iter().map(f).try_collect()?),
            Kind::Record(fields) => Kind::Record(fields.iter().map(|(name, e)| Ok((*name, f(e)?))).try_collect()?),
            Kind::Field(e, name) => Kind::Field(one(e)?, *name),
            Kind::With(e, name, value) => Kind::With(one(e)?, *name, one(value)?),
            Kind::Item(e, index) => Kind::Item(one(e)?, *index),
            Kind::Variant(tag, e) => Kind::Variant(*tag, one(e)?),
            Kind::Values(ty, e) => Kind::Values(ty.clone(), one(e)?),
            Kind::Assign(var, e) => Kind::Assign(*var, one(e)?),
            Kind::Pick { slot, set, body } => Kind::Pick { slot: *slot, set: one(set)?, body: one(body)? },
            Kind::Let { slot, value, lazy, body } => {
                Kind::Let { slot: *slot, value: one(value)?.into(), lazy: *lazy, body: one(body)? }
            }
            Kind::Match(e, arms) => {
                Kind::Match(one(e)?, arms.iter().map(|arm| Ok(Arm { body: f(&arm.body)?, ..*arm })).try_collect()?)
            }
            &Kind::Bind { binder, ref args, item, acc, ref body } => {
                Kind::Bind { binder, body: one(body)?, args: args.iter().map(f).try_collect()?, item, acc }
            }
        })
    }

    pub fn for_each_child<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            Kind::Const(_) | Kind::Var(_) | Kind::Local(_) | Kind::Lazy(..) => {}
            Kind::Call(_, args) | Kind::Op(_, args) => args.iter().for_each(visit),
            Kind::Record(fields) => fields.iter().for_each(|(_, value)| visit(value)),
            Kind::Field(e, _) | Kind::Item(e, _) | Kind::Variant(_, e) | Kind::Values(_, e) | Kind::Assign(_, e) => {
                visit(e)
            }
            Kind::With(a, _, b) | Kind::Pick { set: a, body: b, .. } => [&**a, b].into_iter().for_each(visit),
            Kind::Let { value, body, .. } => [&**value, body].into_iter().for_each(visit),
            Kind::Match(subject, arms) => {
                visit(subject);
                arms.iter().for_each(|arm| visit(&arm.body));
            }
            Kind::Bind { args, body, .. } => args.iter().chain([&**body]).for_each(visit),
        }
    }
}
