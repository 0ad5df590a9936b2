//! Quint's syntax tree. Infix and other special forms are calls of the built-in that they stand for.

use dashu_int::IBig;
use ustr::Ustr;

use crate::source::Span;

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub text: Ustr,
    pub span: Span,
}

impl Name {
    pub fn new(text: &str, span: Span) -> Name {
        Name { text: text.into(), span }
    }
}

#[derive(Debug)]
pub struct Module {
    pub name: Name,
    pub decls: Vec<Decl>,
    pub imports: Vec<Import>,
    /// There, an action may leave variables unassigned, and their types are given in full.
    pub is_markdown: bool,
}

#[derive(Debug)]
pub enum Decl {
    Const(Name, Type),
    Var(Name, Type),
    Assume(Def),
    Def(Def),
    /// A name, its parameters and its meaning; an abstract type has none.
    Type(Name, Vec<Name>, Option<Type>),
}

#[derive(Debug)]
pub struct Import {
    pub export: bool,
    pub module: Name,
    /// The constants that are bound, if this makes an instance.
    pub overrides: Option<Vec<(Name, Expr)>>,
    pub selection: Selection,
    pub from: Option<Name>,
}

#[derive(Clone, Copy, Debug)]
pub enum Selection {
    All,
    One(Name),
    /// Everything, behind this prefix.
    Qualified(Name),
}

/// In Quint's order, from the one that may do least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Qualifier {
    PureVal,
    Invariant,
    Observation,
    Val,
    PureDef,
    Def,
    Nondet,
    Action,
    Temporal,
    Run,
}

impl Qualifier {
    pub fn keyword(self) -> &'static str {
        match self {
            Qualifier::PureVal => "pure val",
            Qualifier::Invariant => "invariant",
            Qualifier::Observation => "observation",
            Qualifier::Val => "val",
            Qualifier::PureDef => "pure def",
            Qualifier::Def => "def",
            Qualifier::Nondet => "nondet",
            Qualifier::Action => "action",
            Qualifier::Temporal => "temporal",
            Qualifier::Run => "run",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Def {
    pub qualifier: Qualifier,
    pub name: Name,
    pub params: Vec<Param>,
    /// The type of the result, or of the whole operator if no parameter has a type.
    pub annotation: Option<Type>,
    pub body: Expr,
}

impl Def {
    pub fn new(qualifier: Qualifier, name: Name, body: Expr) -> Def {
        Def { qualifier, name, params: Vec::new(), annotation: None, body }
    }

    /// A definition that has to be Boolean.
    pub fn predicate(qualifier: Qualifier, name: Name, body: Expr) -> Def {
        Def {
            annotation: Some(Type::Named(Name::new("bool", body.span), Vec::new())),
            ..Def::new(qualifier, name, body)
        }
    }
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Name,
    pub annotation: Option<Type>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Bool(bool),
    Int(IBig),
    Str(Ustr),
    /// A bare name has no arguments.
    Apply(Name, Vec<Expr>),
    Lambda(Vec<Param>, Box<Expr>),
    Let(Box<Def>, Box<Expr>),
    Match(Box<Expr>, Vec<Arm>),
}

#[derive(Clone, Debug)]
pub struct Arm {
    /// `None` for `_`.
    pub tag: Option<Name>,
    pub payload: Name,
    pub body: Expr,
}

impl Expr {
    pub fn apply(name: &str, args: Vec<Expr>, span: Span) -> Expr {
        Expr { kind: Kind::Apply(Name::new(name, span), args), span }
    }

    pub fn name(name: Name) -> Expr {
        Expr { kind: Kind::Apply(name, Vec::new()), span: name.span }
    }

    pub fn label(name: Name) -> Expr {
        Expr { kind: Kind::Str(name.text), span: name.span }
    }

    /// `def` followed by `body`.
    pub fn after(def: Def, body: Expr) -> Expr {
        Expr { span: def.name.span.to(body.span), kind: Kind::Let(Box::new(def), Box::new(body)) }
    }

    pub fn as_name(&self) -> Option<Name> {
        match &self.kind {
            Kind::Apply(name, args) if args.is_empty() => Some(*name),
            _ => None,
        }
    }

    pub fn as_label(&self) -> Option<Ustr> {
        if let Kind::Str(text) = self.kind { Some(text) } else { None }
    }
}

#[derive(Clone, Debug)]
pub enum Type {
    /// A built-in, an alias or, in lower case, a type variable.
    Named(Name, Vec<Type>),
    Map(Box<Type>, Box<Type>),
    Operator(Vec<Type>, Box<Type>),
    Tuple(Vec<Type>),
    /// The fields, and a variable for any others.
    Record(Vec<(Name, Type)>, Option<Name>),
    Sum(Vec<(Name, Type)>),
}
