//! The typed model that every front end lowers to and every engine starts from.
//!
//! It is first-order and free of modules: instances are expanded, and operators that take operators are inlined.

mod build;
pub mod demand;
pub mod diff;
mod expr;
pub mod extent;
pub mod itf;
mod operations;
mod types;
mod value;

pub use build::At;
pub use expr::{Arm, Binder, Expr, Kind, Level, Op, Slot};
pub use operations::{Operation, Operations};
pub use types::Type;
pub use value::{LazySet, MAX_DIGITS, Value};

use std::collections::BTreeSet;

use ustr::Ustr;

use crate::source::{Sources, Span};

pub const NO_DEADLOCK: &str = "no_deadlock";
pub const WELL_DEFINED: &str = "well_defined";

/// An index into [`Program::vars`].
pub type VarId = usize;
/// An index into [`Program::defs`].
pub type DefId = usize;
/// An index into [`Model::claims`].
pub type ClaimId = usize;
/// A value for each variable.
pub type State = Vec<Value>;

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Ustr,
    /// The name in an ITF trace, where an instance's variables carry its path.
    pub qualified: Ustr,
    pub ty: Type,
    /// A variable whose earlier values are all that this one ever holds.
    pub copy_of: Option<VarId>,
    pub span: Span,
}

/// A definition. It refers only to definitions before it.
#[derive(Clone, Debug)]
pub struct Def {
    pub name: Ustr,
    /// The parameters are the first `arity` locals.
    pub arity: usize,
    /// The name of each [`Slot`]. No binder in the body has the slot of one around it.
    pub locals: Vec<Ustr>,
    pub body: Expr,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub vars: Vec<Variable>,
    pub defs: Vec<Def>,
    pub sources: Sources,
}

impl Program {
    /// Adds a definition without parameters or locals.
    pub fn define(&mut self, name: &str, body: Expr) -> DefId {
        self.define_with(name, Vec::new(), body)
    }

    pub fn define_with(&mut self, name: &str, locals: Vec<Ustr>, body: Expr) -> DefId {
        self.defs.push(Def { name: name.into(), arity: 0, locals, span: body.span, body });
        self.defs.len() - 1
    }

    /// Adds a copy of a definition with another body.
    pub fn redefine(&mut self, def: DefId, change: impl FnOnce(&mut Program, &Expr) -> Expr) -> DefId {
        // Nothing that a body calls refers back to it, so it can be lent out instead of copied.
        let blank = At(self.defs[def].span).bool(false);
        let old = std::mem::replace(&mut self.defs[def].body, blank);
        let body = crate::budget::deeper(|| change(self, &old));
        self.defs.push(Def { body, ..self.defs[def].clone() });
        self.defs[def].body = old;
        self.defs.len() - 1
    }

    pub fn declare(&mut self, name: &str, ty: Type, span: Span) -> VarId {
        self.vars.push(Variable { name: name.into(), qualified: name.into(), ty, copy_of: None, span });
        self.vars.len() - 1
    }

    /// The variables that some way through an action assigns.
    pub fn assigned(&self, action: &Expr) -> BTreeSet<VarId> {
        let (mut vars, mut todo, mut seen) = (BTreeSet::new(), vec![action], BTreeSet::new());
        while let Some(e) = todo.pop() {
            match e.kind {
                _ if e.level != Level::Action => {}
                Kind::Assign(var, _) => drop(vars.insert(var)),
                Kind::Call(def, _) => todo.extend(seen.insert(def).then(|| &self.defs[def].body)),
                _ => e.kind.for_each_child(&mut |child| todo.push(child)),
            }
        }
        vars
    }

    /// The variables whose values evaluating an expression may read. `Primed` ones do not count.
    pub fn reads(&self, e: &Expr) -> BTreeSet<VarId> {
        let (mut vars, mut todo, mut seen) = (BTreeSet::new(), vec![e], BTreeSet::new());
        while let Some(e) = todo.pop() {
            let inner = match &e.kind {
                Kind::Op(Op::Primed, _) => continue,
                _ if e.level == Level::Constant => continue,
                Kind::Call(def, _) => Some(&self.defs[*def].body),
                Kind::Lazy(_, value) => Some(&**value),
                _ => None,
            };
            vars.extend(if let Kind::Var(var) = e.kind { Some(var) } else { None });
            todo.extend(inner.filter(|&inner| seen.insert(std::ptr::from_ref(inner))));
            e.kind.for_each_child(&mut |child| todo.push(child));
        }
        vars
    }

    /// The strings of some definitions, in the order of values, and with `names` their tags and field names too.
    pub fn texts(&self, defs: impl IntoIterator<Item = DefId>, names: bool) -> BTreeSet<&'static str> {
        let mut texts = BTreeSet::new();
        for def in defs {
            self.defs[def].body.walk(&mut |e| match &e.kind {
                Kind::Const(Value::Str(text)) => _ = texts.insert(text.as_str()),
                Kind::Const(Value::Variant(tag, _)) | Kind::Variant(tag, _) if names => {
                    texts.insert(tag.as_str());
                }
                Kind::Record(fields) if names => texts.extend(fields.iter().map(|field| field.0.as_str())),
                _ => {}
            });
        }
        texts
    }

    /// These definitions and all that they call.
    pub fn reachable(&self, roots: impl IntoIterator<Item = DefId>) -> BTreeSet<DefId> {
        let (mut todo, mut seen) = (Vec::from_iter(roots), BTreeSet::new());
        while let Some(def) = todo.pop() {
            if seen.insert(def) {
                self.defs[def].body.walk(&mut |e| {
                    if let Kind::Call(callee, _) = e.kind {
                        todo.push(callee);
                    }
                });
            }
        }
        seen
    }
}

/// What must hold of every reachable state, or of every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// The predicate is true. A run-time error counts as false.
    Invariant(DefId),
    /// Some step is possible.
    NoDeadlock,
    /// No step from the state meets a run-time error.
    WellDefined,
    /// The formula is true of every run, and a run may stutter. Only TLC takes this as a goal; see [`crate::temporal`].
    Temporal(DefId),
}

impl Property {
    pub fn predicate(self) -> Option<DefId> {
        if let Property::Invariant(def) | Property::Temporal(def) = self { Some(def) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Claim {
    pub id: String,
    pub property: Property,
    pub span: Span,
}

/// A state machine and what is claimed of it.
#[derive(Clone, Debug)]
pub struct Model {
    pub program: Program,
    /// Assigns every variable.
    pub init: DefId,
    /// A variable that a step does not assign keeps its value.
    pub step: DefId,
    /// The variable that holds the current state, as a string or a variant, in formats that have named states.
    pub control: Option<VarId>,
    /// Of two claims that fail at the same depth, the earlier is reported.
    pub claims: Vec<Claim>,
}

impl Model {
    /// Adds the claims that come after the spec's own: `no_deadlock` if it is wanted, and `well_defined`.
    pub fn add_built_in_claims(&mut self, deadlock: bool) {
        let span = self.program.defs[self.step].span;
        self.claims.extend(deadlock.then(|| Claim { id: NO_DEADLOCK.into(), property: Property::NoDeadlock, span }));
        self.claims.push(Claim { id: WELL_DEFINED.into(), property: Property::WellDefined, span });
    }

    /// Whether the initial action mentions a variable's value, which is an error if it gets there.
    pub fn reads_at_first(&self) -> bool {
        !self.program.reads(&self.program.defs[self.init].body).is_empty()
    }

    /// Whether named states are all there is. The format fixes the exact trace and depth accounting for such models.
    pub fn is_plain(&self) -> bool {
        self.control.is_some() && matches!(self.program.vars[..], [Variable { ty: Type::Str, .. }])
    }

    /// The name of the control state.
    pub fn state_name(&self, state: &[Value]) -> Option<Ustr> {
        if let Value::Str(name) | Value::Variant(name, _) = state[self.control?] { Some(name) } else { None }
    }
}

/// One decision on the way through an action. The decisions of a step, in order, determine it.
#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    /// Which branch of an `any`.
    Branch(usize),
    /// Which element of a `nondet`'s set.
    Pick(Value),
}
