//! The types of variables.

use ustr::Ustr;

/// Fields and tags are sorted by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    Bool,
    Int,
    Str,
    Set(Box<Type>),
    /// With its length, if all its values have the same.
    List(Box<Type>, Option<usize>),
    Map(Box<Type>, Box<Type>),
    Tuple(Vec<Type>),
    Record(Vec<(Ustr, Type)>),
    Sum(Vec<(Ustr, Type)>),
    /// An abstract type, or one that the spec leaves open.
    Opaque,
}
