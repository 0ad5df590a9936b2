//! Rust types for those of the model.

use std::fmt::Write;

use heck::{ToSnakeCase, ToUpperCamelCase};
use indexmap::IndexMap;
use itertools::{EitherOrBoth, Itertools};
use ustr::Ustr;

use crate::conformance::script::{Result, convention};
use crate::lang::contract::Contract;
use crate::model::{Type, Value};
use crate::source::Span;

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final fn \
    for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait true try \
    type typeof unsafe unsized use virtual where while yield Self";
/// The names that the generated module itself uses.
const TAKEN: &str = "State Implementation Fixtures Wrapped Subject Suite Modelled Value Error LazyLock BTreeMap BTreeSet \
    String Vec Option Result Some None Ok Err Sized Default Self T";
/// That of the run-time part's tuples.
const MAX_PARTS: usize = 8;

pub fn is_keyword(name: &str) -> bool {
    KEYWORDS.split_ascii_whitespace().any(|word| word == name)
}

/// Rust identifiers for names of the model, which have to stay distinct. Only ASCII is kept.
pub fn identifiers<'a>(
    names: impl IntoIterator<Item = (&'a str, Span)>,
    convert: fn(&str) -> String,
) -> Result<Vec<String>> {
    let mut taken = IndexMap::new();
    for (name, span) in names {
        let own = convert(&name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let own = if own.starts_with(char::is_alphabetic) { own } else { convert(&format!("n{own}")) };
        if let Some(other) = taken.insert(own.clone(), name) {
            return Err(convention(
                span,
                format!("`{other}` and `{name}` both map to Rust identifier `{own}`"),
                "rename one of them",
            ));
        }
    }
    Ok(taken.into_keys().collect())
}

/// A keyword gets a trailing underscore.
pub fn snake(name: &str) -> String {
    Some(name.to_snake_case()).map(|own| if is_keyword(&own) { own + "_" } else { own }).unwrap_or_default()
}

fn camel(name: &str) -> String {
    Some(name.to_upper_camel_case()).map(|own| if is_keyword(&own) { own + "_" } else { own }).unwrap_or_default()
}

/// What a value shows of its type; the rest is [`Type::Opaque`]. `None` if Rust cannot hold it.
pub fn type_of(value: &Value) -> Option<Type> {
    let of_all = |items: &mut dyn Iterator<Item = &Value>| {
        items.map(type_of).try_fold(Type::Opaque, |ty, own| merge(&ty, &own?)).map(Box::new)
    };
    Some(match value {
        Value::Bool(_) => Type::Bool,
        Value::Int(_) => Type::Int,
        Value::Str(_) => Type::Str,
        Value::Tuple(items) => Type::Tuple(items.iter().map(type_of).collect::<Option<_>>()?),
        Value::Record(fields) => {
            Type::Record(fields.iter().map(|(name, own)| Some((*name, type_of(own)?))).collect::<Option<_>>()?)
        }
        Value::Variant(tag, payload) => Type::Sum(vec![(*tag, type_of(&Value::payload(payload))?)]),
        Value::List(items) => Type::List(of_all(&mut items.iter())?, None),
        Value::Set(items) => Type::Set(of_all(&mut items.iter())?),
        Value::Map(entries) => {
            Type::Map(of_all(&mut entries.iter().map(|own| &own.0))?, of_all(&mut entries.iter().map(|own| &own.1))?)
        }
        Value::Big(_) | Value::Lazy(_) => return None,
    })
}

/// All that two views of one type show; `None` if they are of different types.
pub fn merge(a: &Type, b: &Type) -> Option<Type> {
    let both = |a: &Type, b: &Type| merge(a, b).map(Box::new);
    let named = |a: &[(Ustr, Type)], b: &[(Ustr, Type)], open: bool| {
        let each = a.iter().merge_join_by(b, |a, b| a.0.cmp(&b.0)).map(|pair| match pair {
            EitherOrBoth::Both(a, b) => Some((a.0, merge(&a.1, &b.1)?)),
            EitherOrBoth::Left(only) | EitherOrBoth::Right(only) => open.then(|| only.clone()),
        });
        each.collect::<Option<Vec<_>>>()
    };
    Some(match (a, b) {
        (Type::Opaque, known) | (known, Type::Opaque) => known.clone(),
        (Type::Set(a), Type::Set(b)) => Type::Set(both(a, b)?),
        (Type::List(a, _), Type::List(b, _)) => Type::List(both(a, b)?, None),
        (Type::Map(a, x), Type::Map(b, y)) => Type::Map(both(a, b)?, both(x, y)?),
        (Type::Tuple(a), Type::Tuple(b)) if a.len() == b.len() => {
            Type::Tuple(a.iter().zip(b).map(|(a, b)| merge(a, b)).collect::<Option<_>>()?)
        }
        (Type::Record(a), Type::Record(b)) => Type::Record(named(a, b, false)?),
        (Type::Sum(a), Type::Sum(b)) => Type::Sum(named(a, b, true)?),
        _ => return (a == b).then(|| a.clone()),
    })
}

pub struct Types<'c> {
    contract: &'c Contract,
    /// The structs and enums so far.
    named: IndexMap<Type, String>,
    pub definitions: String,
}

impl<'c> Types<'c> {
    /// `state` is the record that is called `State`.
    pub fn new(contract: &'c Contract, state: &Type, span: Span) -> Result<Types<'c>> {
        let mut this = Types { contract, named: IndexMap::new(), definitions: String::new() };
        this.define(state, "State".into(), span).map(|_| this)
    }

    /// The Rust type. A struct or enum that the model has no name for is called after `place`.
    pub fn name(&mut self, ty: &Type, place: &str, span: Span) -> Result<String> {
        let mut inner = |ty: &Type, role: &str| self.name(ty, &format!("{place}_{role}"), span);
        Ok(match ty {
            Type::Bool => "bool".into(),
            Type::Int => "i64".into(),
            Type::Str => "String".into(),
            Type::Opaque => "()".into(),
            Type::List(item, _) => format!("Vec<{}>", inner(item, "item")?),
            Type::Set(item) => format!("BTreeSet<{}>", inner(item, "item")?),
            Type::Map(key, value) => format!("BTreeMap<{}, {}>", inner(key, "key")?, inner(value, "value")?),
            Type::Tuple(parts) if parts.len() > MAX_PARTS => {
                return Err(convention(span, format!("a tuple has more than {MAX_PARTS} parts"), "make it a record"));
            }
            Type::Tuple(parts) => {
                let parts: Vec<_> =
                    parts.iter().zip(1..).map(|(part, number)| inner(part, &number.to_string())).try_collect()?;
                format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" })
            }
            Type::Record(_) | Type::Sum(_) => {
                // A value shows only its own tags, so the type is the first known one that has them.
                let completes = |known: &Type| merge(known, ty).filter(|whole| tags(whole) == tags(known));
                if let Some((_, name)) = self.named.iter().find(|(known, _)| completes(known).as_ref() == Some(*known))
                {
                    return Ok(name.clone());
                }
                let alias = self
                    .contract
                    .aliases
                    .iter()
                    .filter(|alias| alias.1 != Type::Opaque)
                    .find_map(|(name, known)| Some((name.as_str(), completes(known)?)));
                let (wanted, whole) = alias.unwrap_or((place, ty.clone()));
                let wanted = identifiers([(wanted, span)], camel)?.concat();
                let is_free = |name: &String| {
                    !TAKEN.split_ascii_whitespace().chain(self.named.values().map(|own| &**own)).contains(&**name)
                };
                let name =
                    [wanted.clone()].into_iter().chain((2..).map(|number| format!("{wanted}{number}"))).find(is_free);
                self.define(&whole, name.unwrap_or_default(), span)?
            }
        })
    }

    fn define(&mut self, ty: &Type, name: String, span: Span) -> Result<String> {
        self.named.insert(ty.clone(), name.clone());
        let (is_struct, parts) = match ty {
            Type::Record(parts) => (true, &parts[..]),
            Type::Sum(parts) => (false, &parts[..]),
            _ => (true, &[][..]),
        };
        let names =
            identifiers(parts.iter().map(|part| (part.0.as_str(), span)), if is_struct { snake } else { camel })?;
        let [mut members, mut to, mut from] = [const { String::new() }; 3];
        for ((label, ty), own) in parts.iter().zip(names) {
            let (label, ty) = (format!("{:?}", label.as_str()), self.name(ty, label, span)?);
            let lines = match (is_struct, ty == "()") {
                (true, _) => [
                    format!("pub {own}: {ty}"),
                    format!("({label}, self.{own}.to_value())"),
                    format!("{own}: rt::field(value, {label})?"),
                ],
                (_, true) => [
                    own.clone(),
                    format!("Self::{own} => Value::Variant({label}.into(), None)"),
                    format!("{label} => Self::{own}"),
                ],
                _ => [
                    format!("{own}({ty})"),
                    format!("Self::{own}(payload) => Value::variant({label}.into(), payload.to_value())"),
                    format!("{label} => Self::{own}(Modelled::from_value(&Value::payload(payload))?)"),
                ],
            };
            for (text, line, indent) in itertools::izip!([&mut members, &mut to, &mut from], lines, [4, 12, 12]) {
                writeln!(text, "{:indent$}{line},", "").ok();
            }
        }
        let (keyword, to, from) = match is_struct {
            true => ("struct", format!("rt::record([\n{to}        ])"), format!("Some(Self {{\n{from}        }})")),
            false => (
                "enum",
                format!("match self {{\n{to}        }}"),
                format!(
                    "let Value::Variant(tag, payload) = value else {{ return None }};\n        Some(match tag.as_str() {{\n{from}            _ => return None,\n        }})"
                ),
            ),
        };
        self.definitions += &format!(
            "#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]\npub {keyword} {name} {{\n{members}}}\n\n\
             impl Modelled for {name} {{\n    fn to_value(&self) -> Value {{\n        {to}\n    }}\n\n    \
             fn from_value(value: &Value) -> Option<Self> {{\n        {from}\n    }}\n}}\n\n"
        );
        Ok(name)
    }
}

fn tags(ty: &Type) -> usize {
    if let Type::Sum(tags) = ty { tags.len() } else { 0 }
}
