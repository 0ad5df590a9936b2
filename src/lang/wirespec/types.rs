//! The types of fields and parameters, and the values that a bound leaves them.

use std::rc::Rc;

use dashu_int::IBig;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use wirespec_syntax::ast::{
    AstArrayCount, AstExpr, AstLiteralValue, AstStateMachineDecl, AstTopItem, AstTypeDeclBody, AstTypeExpr,
};

use super::Result;
use super::library::{File, Library, Meaning};
use super::machine::{Machine, invalid};
use crate::error::Diagnostic;
use crate::model::Type;
use crate::source::Span;
use crate::spec::ValueBound;

/// How deep machines, arrays and aliases may be nested, and how many scalars a type may hold.
const MAX_NESTING: usize = 64;
const MAX_SCALARS: usize = 1 << 14;
/// Of a declared width.
const MAX_BITS: usize = 1 << 12;

#[derive(Clone)]
pub enum Ty<'l> {
    Bool,
    /// The width is `None` where none is declared. Byte strings and packets are opaque numbers.
    Int {
        signed: bool,
        bits: Option<usize>,
    },
    Machine(Rc<Machine<'l>>, usize),
    Array(Box<Ty<'l>>, usize),
}

impl<'l> Ty<'l> {
    pub fn machine(machine: &Rc<Machine<'l>>) -> Ty<'l> {
        let fields = machine.states.iter().flat_map(|state| &state.fields);
        Ty::Machine(machine.clone(), fields.fold(1, |sum: usize, field| sum.saturating_add(field.ty.scalars())))
    }

    fn scalars(&self) -> usize {
        match self {
            Ty::Bool | Ty::Int { .. } => 1,
            Ty::Machine(_, scalars) => *scalars,
            Ty::Array(item, length) => item.scalars().saturating_mul(*length),
        }
    }

    /// Whether a value of this type can be stored as one of the other. Whether a number fits is for `TypeOK` to say.
    pub fn matches(&self, other: &Ty<'l>) -> bool {
        match (self, other) {
            (Ty::Bool, Ty::Bool) | (Ty::Int { .. }, Ty::Int { .. }) => true,
            (Ty::Machine(a, _), Ty::Machine(b, _)) => Rc::ptr_eq(a, b),
            (Ty::Array(a, n), Ty::Array(b, m)) => n == m && a.matches(b),
            _ => false,
        }
    }

    /// Of an integer, whether it is signed and its bits.
    pub fn width(&self) -> Option<(bool, Option<usize>)> {
        if let Ty::Int { signed, bits } = *self { Some((signed, bits)) } else { None }
    }

    pub fn describe(&self) -> String {
        match self {
            Ty::Bool => "bool".into(),
            Ty::Int { .. } => "an integer".into(),
            Ty::Machine(machine, _) => machine.name.into(),
            Ty::Array(item, length) => format!("[{}; {length}]", item.describe()),
        }
    }

    pub fn lowered(&self) -> Type {
        match self {
            Ty::Bool => Type::Bool,
            Ty::Int { .. } => Type::Int,
            Ty::Array(item, length) => Type::List(Box::new(item.lowered()), Some(*length)),
            Ty::Machine(machine, _) => {
                let sorted = |mut parts: Vec<(ustr::Ustr, Type)>| {
                    parts.sort();
                    parts
                };
                let tags = machine.states.iter().map(|state| {
                    let fields =
                        sorted(state.fields.iter().map(|field| (field.name.into(), field.ty.lowered())).collect());
                    (state.name.into(), if fields.is_empty() { Type::Tuple(Vec::new()) } else { Type::Record(fields) })
                });
                Type::Sum(sorted(tags.collect()))
            }
        }
    }
}

/// The least and the greatest value of an integer type.
pub fn domain(signed: bool, bits: Option<usize>, bound: ValueBound, span: Span) -> Result<(IBig, IBig)> {
    Ok(match (bound, bits) {
        (ValueBound::Below(n), Some(bits @ 1..64)) if n > 1 << (bits - usize::from(signed)) => {
            domain(signed, Some(bits), ValueBound::Full, span)?
        }
        (ValueBound::Below(n), _) => (if signed { IBig::ONE - n } else { IBig::ZERO }, IBig::from(n) - 1),
        (ValueBound::Full, Some(bits @ ..=MAX_BITS)) if signed => {
            (-(IBig::ONE << (bits - 1)), (IBig::ONE << (bits - 1)) - 1)
        }
        (ValueBound::Full, Some(bits @ ..=MAX_BITS)) => (IBig::ZERO, (IBig::ONE << bits) - 1),
        _ => {
            return Err(invalid(
                span,
                format!("`--bound full` needs a declared width of at most {MAX_BITS} bits here"),
            ));
        }
    })
}

pub struct Resolver<'l> {
    pub library: &'l Library,
    /// `None` while a machine's fields are being resolved.
    machines: FxHashMap<(File, &'l str), Option<Rc<Machine<'l>>>>,
    nesting: usize,
    pub warnings: Vec<(Span, String)>,
}

impl<'l> Resolver<'l> {
    pub fn new(library: &'l Library) -> Resolver<'l> {
        Resolver { library, machines: FxHashMap::default(), nesting: 0, warnings: Vec::new() }
    }

    /// `span` is where it is used.
    pub fn machine(&mut self, file: File, syntax: &'l AstStateMachineDecl, span: Span) -> Result<Rc<Machine<'l>>> {
        let key = (file, &*syntax.name);
        if let Some(known) = self.machines.get(&key) {
            return known
                .clone()
                .ok_or_else(|| invalid(span, format!("`{}` contains itself through this field", key.1)));
        }
        self.machines.insert(key, None);
        let machine = Machine::new(self, file, syntax).inspect_err(|_| _ = self.machines.remove(&key))?;
        self.machines.insert(key, Some(machine.clone()));
        Ok(machine)
    }

    pub fn ty(&mut self, file: File, syntax: &'l AstTypeExpr, span: Span) -> Result<Ty<'l>> {
        self.nesting += 1;
        let ty = (self.nesting <= MAX_NESTING).then(|| self.resolve(file, syntax, span)).transpose();
        self.nesting -= 1;
        ty?.filter(|ty| ty.scalars() <= MAX_SCALARS).ok_or_else(|| {
            Diagnostic::new(
                "limit",
                span,
                format!("a type is over {MAX_NESTING} deep or holds over {MAX_SCALARS} values"),
            )
        })
    }

    fn resolve(&mut self, file: File, syntax: &'l AstTypeExpr, span: Span) -> Result<Ty<'l>> {
        let unsigned = |bits| Ty::Int { signed: false, bits };
        Ok(match syntax {
            AstTypeExpr::Named { name, .. } => return self.named(file, name, span),
            AstTypeExpr::Bits { width, .. } => unsigned(Some(usize::from(*width))),
            AstTypeExpr::Bytes { fixed_size, size_expr, .. } => {
                let size =
                    fixed_size.map(|size| size as usize).or_else(|| self.count(file, size_expr.as_ref()?, span).ok());
                unsigned(size.map(|size| size.saturating_mul(8)))
            }
            AstTypeExpr::Array { element_type, count: AstArrayCount::Expr(count), .. } => {
                Ty::Array(Box::new(self.ty(file, element_type, span)?), self.count(file, count, span)?)
            }
            // The value of a variable-length integer, which is as wide as its widest form.
            AstTypeExpr::Match { branches, .. } => {
                let forms = branches
                    .iter()
                    .map(|branch| self.ty(file, &branch.result_type, span))
                    .collect::<Result<Vec<_>>>()?;
                unsigned(forms.iter().try_fold(0, |most, form| {
                    if let Ty::Int { bits, .. } = form { Some(most.max((*bits)?)) } else { None }
                }))
            }
            _ => return Err(Diagnostic::new("unsupported", span, "a state machine cannot hold a value of this type")),
        })
    }

    pub fn named(&mut self, file: File, name: &str, span: Span) -> Result<Ty<'l>> {
        let unsigned = |bits| Ty::Int { signed: false, bits };
        let width = name.strip_prefix(['u', 'i']).and_then(width_of);
        Ok(match (name, width, self.library.meaning(file, name, span)?) {
            ("bool", ..) => Ty::Bool,
            ("bit", ..) => unsigned(Some(1)),
            (_, Some(bits @ (8 | 16 | 24 | 32 | 64)), _) => Ty::Int { signed: name.starts_with('i'), bits: Some(bits) },
            (.., Some(Meaning::Item(home, item))) => match item {
                AstTopItem::StateMachine(machine) => Ty::machine(&self.machine(home, machine, span)?),
                AstTopItem::Enum(own) => unsigned(own.underlying_type.get(1..).and_then(width_of)),
                AstTopItem::Flags(own) => unsigned(own.underlying_type.get(1..).and_then(width_of)),
                AstTopItem::ContinuationVarInt(own) => {
                    unsigned(Some(usize::from(own.value_bits) * usize::from(own.max_bytes)))
                }
                AstTopItem::Type(own) => match &own.body {
                    AstTypeDeclBody::Alias { target } => self.ty(home, target, span)?,
                    AstTypeDeclBody::Fields { fields } => match &fields[..] {
                        [_, value] if matches!(value.type_expr, AstTypeExpr::Match { .. }) => {
                            self.ty(home, &value.type_expr, span)?
                        }
                        _ => unsigned(None),
                    },
                },
                AstTopItem::Const(_) => {
                    return Err(Diagnostic::new("type", span, format!("`{name}` is a constant, not a type")));
                }
                _ => unsigned(None),
            },
            (.., Some(Meaning::Missing(import))) => {
                let warning =
                    format!("the module `{}` was not found, so `{name}` counts as an unsigned integer", import.module);
                self.warnings.push((self.library.span(file, import.span), warning));
                unsigned(None)
            }
            _ => {
                return Err(Diagnostic::new(
                    "name",
                    self.library.word(span, name),
                    format!("there is no type `{name}`"),
                ));
            }
        })
    }

    /// A constant, or a member of an enum; of the enum `within`, if that is given.
    pub fn constant(
        &self,
        file: File,
        within: Option<&str>,
        name: &str,
        span: Span,
    ) -> Result<Option<AstLiteralValue>> {
        let values = |_, item: &AstTopItem| {
            let (owner, members) = match item {
                AstTopItem::Const(own) if own.name == name && within.is_none() => return vec![own.value.clone()],
                AstTopItem::Enum(own) => (&own.name, &own.members),
                AstTopItem::Flags(own) => (&own.name, &own.members),
                _ => return Vec::new(),
            };
            let named =
                members.iter().filter(|member| member.name == name && within.is_none_or(|within| within == owner));
            named.map(|member| AstLiteralValue::Int(member.value)).collect()
        };
        self.library.candidates(file, within.unwrap_or(name), values).into_iter().dedup().at_most_one().map_err(|_| {
            Diagnostic::new("name", span, format!("`{name}` has several values"))
                .with_hint("rename one, or write `Enum::Member`")
        })
    }

    /// The length of an array.
    pub fn count(&self, file: File, e: &AstExpr, span: Span) -> Result<usize> {
        let value = match e {
            AstExpr::Int { value, .. } => Some(AstLiteralValue::Int(*value)),
            AstExpr::NameRef { name, .. } => self.constant(file, None, name, span)?,
            _ => None,
        };
        match value {
            Some(AstLiteralValue::Int(count)) if (0..=MAX_SCALARS as i64).contains(&count) => Ok(count as usize),
            _ => Err(invalid(span, format!("a length has to be a number up to {MAX_SCALARS}, or a constant that is"))),
        }
    }
}

/// `16` of `16le`.
fn width_of(text: &str) -> Option<usize> {
    text.trim_end_matches("be").trim_end_matches("le").parse().ok()
}
