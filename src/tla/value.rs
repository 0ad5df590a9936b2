//! Reads values as TLC prints them. Lists, tuples, maps, records and variants are all functions there, so the type says
//! which is meant.

use itertools::Itertools;
use logos::Logos;

use super::names::unstring;
use crate::budget::deeper;
use crate::model::{Type, Value};

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"\s+")]
enum Token<'t> {
    #[regex(r"-?[0-9]+", |lexer| lexer.slice().parse().ok())]
    Int(i32),
    #[regex(r#""([^"\\]|\\.)*""#)]
    Text(&'t str),
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*")]
    Word(&'t str),
    #[regex(r"<<|>>|\|->|:>|@@|\.\.|/\\|[\[\]{}(),=]")]
    Sign(&'t str),
}

struct Reader<'t>(std::iter::Peekable<std::vec::IntoIter<Token<'t>>>);

/// The values of `/\ x = 1 /\ y = 2`, by name. Every function is a [`Value::Map`] until it is [`typed`].
pub fn bindings(text: &str) -> Option<Vec<(&str, Value)>> {
    let tokens: Vec<_> = Token::lexer(text).try_collect().ok()?;
    let (mut reader, mut bindings) = (Reader(tokens.into_iter().peekable()), Vec::new());
    while reader.0.peek().is_some() {
        reader.eat("/\\");
        let Token::Word(name) = reader.0.next()? else { return None };
        reader.eat("=")?;
        bindings.push((name, reader.value()?));
    }
    Some(bindings)
}

impl Reader<'_> {
    fn eat(&mut self, sign: &str) -> Option<()> {
        self.0.next_if(|token| *token == Token::Sign(sign)).map(drop)
    }

    fn items<T>(&mut self, between: &str, end: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self.eat(end).is_none() {
            items.push(deeper(|| item(self))?);
            self.eat(between);
        }
        Some(items)
    }

    fn entry(&mut self, key: Value, arrow: &str) -> Option<(Value, Value)> {
        self.eat(arrow)?;
        Some((key, self.value()?))
    }

    fn value(&mut self) -> Option<Value> {
        Some(match self.0.next()? {
            Token::Int(low) if self.eat("..").is_some() => {
                let Token::Int(high) = self.0.next()? else { return None };
                Value::set((low..=high).map(|n| Value::Int(n.into())).collect())
            }
            Token::Int(n) => Value::Int(n.into()),
            Token::Text(text) => Value::str(&unstring(text)?),
            Token::Word(word @ ("TRUE" | "FALSE")) => Value::Bool(word == "TRUE"),
            Token::Sign("{") => Value::set(self.items(",", "}", Self::value)?),
            Token::Sign("<<") => Value::map((1..).map(Value::Int).zip(self.items(",", ">>", Self::value)?).collect()),
            Token::Sign("(") => {
                Value::map(self.items("@@", ")", |this| this.value().and_then(|k| this.entry(k, ":>")))?)
            }
            Token::Sign("[") => Value::map(self.items(",", "]", |this| match this.0.next()? {
                Token::Word(name) => this.entry(Value::str(name), "|->"),
                _ => None,
            })?),
            _ => return None,
        })
    }
}

/// `None` if the value is not of this type.
pub fn typed(value: &Value, ty: &Type) -> Option<Value> {
    Some(match (value, ty) {
        (Value::Bool(_), Type::Bool) | (Value::Int(_), Type::Int) | (Value::Str(_), Type::Str) => value.clone(),
        (Value::Set(items), Type::Set(ty)) => Value::set(items.iter().map(|v| typed(v, ty)).collect::<Option<_>>()?),
        (Value::Map(entries), Type::List(ty, _)) => {
            Value::List(entries.iter().map(|entry| typed(&entry.1, ty)).collect::<Option<_>>()?)
        }
        (Value::Map(entries), Type::Map(key, value)) => {
            Value::map(entries.iter().map(|(k, v)| typed(k, key).zip(typed(v, value))).collect::<Option<_>>()?)
        }
        (Value::Map(entries), Type::Tuple(types)) if entries.len() == types.len() => {
            Value::Tuple(entries.iter().zip(types).map(|(entry, ty)| typed(&entry.1, ty)).collect::<Option<_>>()?)
        }
        (Value::Map(entries), Type::Record(fields)) if entries.len() == fields.len() => {
            let fields = entries.iter().zip(fields).map(|(entry, (name, ty))| Some((*name, typed(&entry.1, ty)?)));
            Value::Record(fields.collect::<Option<_>>()?)
        }
        (Value::Map(entries), Type::Sum(tags)) => {
            let [(Value::Str(tag), payload)] = &**entries else { return None };
            Value::variant(*tag, typed(payload, &tags.iter().find(|known| known.0 == *tag)?.1)?)
        }
        _ => return None,
    })
}
