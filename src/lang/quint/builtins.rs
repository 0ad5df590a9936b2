//! The one table of Quint's built-in operators: their types, and what they are in the model.

use crate::model::{Binder, Op};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Op(Op),
    Bind(Binder),
    Ints,
    Nats,
    Bools,
    Record,
    Field,
    With,
    Item,
    Variant,
    Assign,
    OneOf,
    Generate,
    /// Reserved, or of use only in Quint's REPL.
    Unavailable,
}

#[derive(Clone, Copy, Debug)]
pub enum Signature {
    Fixed(&'static str),
    /// Any number of arguments, and the result: `(argument) => result`.
    Repeated(&'static str),
    /// The type depends on the arguments' syntax or number.
    Special,
}

#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    pub form: Form,
    pub signature: Signature,
}

impl Builtin {
    /// Whether its bare name is an operator rather than a value.
    pub fn needs_arguments(self) -> bool {
        matches!(self.signature, Signature::Fixed(text) if text.starts_with('('))
    }
}

#[rustfmt::skip]
pub fn builtin(name: &str) -> Option<Builtin> {
    use Signature::{Fixed, Repeated, Special};
    let op = |op, signature| (Form::Op(op), Fixed(signature));
    let bind = |binder, signature| (Form::Bind(binder), Fixed(signature));
    let (logical, arithmetic, ordering) = ("(bool, bool) => bool", "(int, int) => int", "(int, int) => bool");
    let (on_sets, on_action) = ("(Set[a], Set[a]) => Set[a]", "(bool, a) => bool");
    let (form, signature) = match name {
        "Int" => (Form::Ints, Fixed("Set[int]")),
        "Nat" => (Form::Nats, Fixed("Set[int]")),
        "Bool" => (Form::Bools, Fixed("Set[bool]")),
        "eq" => op(Op::Eq, "(a, a) => bool"),
        "neq" => op(Op::Neq, "(a, a) => bool"),
        "not" => op(Op::Not, "(bool) => bool"),
        "iff" => op(Op::Iff, logical),
        "implies" => op(Op::Implies, logical),
        "and" => (Form::Op(Op::And), Repeated("(bool) => bool")),
        "or" => (Form::Op(Op::Or), Repeated("(bool) => bool")),
        "ite" => op(Op::Ite, "(bool, a, a) => a"),

        "iadd" => op(Op::Add, arithmetic),
        "isub" => op(Op::Sub, arithmetic),
        "imul" => op(Op::Mul, arithmetic),
        "idiv" => op(Op::Div, arithmetic),
        "imod" => op(Op::Mod, arithmetic),
        "ipow" => op(Op::Pow, arithmetic),
        "iuminus" => op(Op::Neg, "(int) => int"),
        "ilt" => op(Op::Lt, ordering),
        "ilte" => op(Op::Le, ordering),
        "igt" => op(Op::Gt, ordering),
        "igte" => op(Op::Ge, ordering),

        "Set" => (Form::Op(Op::Set), Repeated("(a) => Set[a]")),
        "to" => op(Op::To, "(int, int) => Set[int]"),
        "contains" => op(Op::Contains, "(Set[a], a) => bool"),
        "in" => op(Op::In, "(a, Set[a]) => bool"),
        "subseteq" => op(Op::Subseteq, "(Set[a], Set[a]) => bool"),
        "union" => op(Op::Union, on_sets),
        "intersect" => op(Op::Intersect, on_sets),
        "exclude" => op(Op::Exclude, on_sets),
        "size" => op(Op::Size, "(Set[a]) => int"),
        "isFinite" => op(Op::IsFinite, "(Set[a]) => bool"),
        "flatten" => op(Op::Flatten, "(Set[Set[a]]) => Set[a]"),
        "powerset" => op(Op::Powerset, "(Set[a]) => Set[Set[a]]"),
        "tuples" => (Form::Op(Op::Tuples), Special),
        "allLists" => op(Op::AllLists, "(Set[a]) => Set[List[a]]"),
        "allListsUpTo" => op(Op::AllListsUpTo, "(Set[a], int) => Set[List[a]]"),
        "getOnlyElement" => op(Op::GetOnlyElement, "(Set[a]) => a"),
        "chooseSome" => op(Op::ChooseSome, "(Set[a]) => a"),
        "exists" => bind(Binder::Exists, "(Set[a], (a) => bool) => bool"),
        "forall" => bind(Binder::Forall, "(Set[a], (a) => bool) => bool"),
        "filter" => bind(Binder::Filter, "(Set[a], (a) => bool) => Set[a]"),
        "map" => bind(Binder::Map, "(Set[a], (a) => b) => Set[b]"),
        "fold" => bind(Binder::Fold, "(Set[a], b, (b, a) => b) => b"),

        "Map" => (Form::Op(Op::Map), Repeated("((a, b)) => a -> b")),
        "get" => op(Op::Get, "(a -> b, a) => b"),
        "set" => op(Op::Update, "(a -> b, a, b) => a -> b"),
        "put" => op(Op::Put, "(a -> b, a, b) => a -> b"),
        "keys" => op(Op::Keys, "(a -> b) => Set[a]"),
        "setToMap" => op(Op::SetToMap, "(Set[(a, b)]) => a -> b"),
        "setOfMaps" => op(Op::SetOfMaps, "(Set[a], Set[b]) => Set[a -> b]"),
        "mapBy" => bind(Binder::MapBy, "(Set[a], (a) => b) => a -> b"),
        "setBy" => bind(Binder::SetBy, "(a -> b, a, (b) => b) => a -> b"),

        "List" => (Form::Op(Op::List), Repeated("(a) => List[a]")),
        "nth" => op(Op::Nth, "(List[a], int) => a"),
        "append" => op(Op::Append, "(List[a], a) => List[a]"),
        "concat" => op(Op::Concat, "(List[a], List[a]) => List[a]"),
        "head" => op(Op::Head, "(List[a]) => a"),
        "tail" => op(Op::Tail, "(List[a]) => List[a]"),
        "length" => op(Op::Length, "(List[a]) => int"),
        "indices" => op(Op::Indices, "(List[a]) => Set[int]"),
        "replaceAt" => op(Op::ReplaceAt, "(List[a], int, a) => List[a]"),
        "slice" => op(Op::Slice, "(List[a], int, int) => List[a]"),
        "range" => op(Op::Range, "(int, int) => List[int]"),
        "select" => bind(Binder::Select, "(List[a], (a) => bool) => List[a]"),
        "foldl" => bind(Binder::Foldl, "(List[a], b, (b, a) => b) => b"),
        "foldr" => bind(Binder::Foldr, "(List[a], b, (a, b) => b) => b"),

        "Tup" => (Form::Op(Op::Tuple), Special),
        "item" => (Form::Item, Special),
        "Rec" => (Form::Record, Special),
        "field" => (Form::Field, Special),
        "with" => (Form::With, Special),
        "fieldNames" => op(Op::FieldNames, "({ | r }) => Set[str]"),
        "variant" => (Form::Variant, Special),

        "assign" => (Form::Assign, Fixed("(a, a) => bool")),
        "actionAll" => (Form::Op(Op::All), Repeated("(bool) => bool")),
        "actionAny" => (Form::Op(Op::Any), Repeated("(bool) => bool")),
        "oneOf" => (Form::OneOf, Fixed("(Set[a]) => a")),
        "apalache::generate" => (Form::Generate, Fixed("(int) => a")),
        "then" => op(Op::Then, logical),
        "expect" => op(Op::Expect, logical),
        "reps" => bind(Binder::Reps, "(int, (int) => bool) => bool"),
        "fail" => op(Op::Fail, "(bool) => bool"),
        "assert" => op(Op::Assert, "(bool) => bool"),
        "q::debug" => (Form::Op(Op::Debug), Special),

        "always" => op(Op::Always, "(bool) => bool"),
        "eventually" => op(Op::Eventually, "(bool) => bool"),
        "next" => op(Op::Next, "(a) => a"),
        "leadsTo" => op(Op::LeadsTo, logical),
        "enabled" => op(Op::Enabled, "(bool) => bool"),
        "orKeep" => op(Op::OrKeep, on_action),
        "mustChange" => op(Op::MustChange, on_action),
        "weakFair" => op(Op::WeakFair, on_action),
        "strongFair" => op(Op::StrongFair, on_action),

        "q::lastTrace" => (Form::Unavailable, Fixed("List[a]")),
        "q::test" => (Form::Unavailable, Fixed("(int, int, int, bool, bool, bool) => bool")),
        "q::testOnce" => (Form::Unavailable, Fixed("(int, int, bool, bool, bool) => bool")),
        "matchVariant" => (Form::Unavailable, Special),
        _ => return None,
    };
    Some(Builtin { form, signature })
}
