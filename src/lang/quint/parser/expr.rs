//! The syntax of expressions, by precedence climbing.

use dashu_int::IBig;

use super::{Parser, Result, unpack};
use crate::error::Diagnostic;
use crate::lang::quint::ast::{Arm, Expr, Kind, Name, Param, Qualifier};
use crate::lang::quint::lexer::Class;
use crate::source::Span;

const ASSIGNMENT: u8 = 7;
const NEGATION: u8 = 11;
/// How often one declaration may be parsed again with another end for a local definition.
const MAX_RETRIES: usize = 256;

fn infix(sign: &str) -> Option<(&'static str, u8)> {
    Some(match sign {
        "->" => ("Tup", 1),
        "implies" => ("implies", 2),
        "leadsTo" => ("leadsTo", 3),
        "iff" => ("iff", 4),
        "or" => ("or", 5),
        "and" => ("and", 6),
        "==" => ("eq", 8),
        "!=" => ("neq", 8),
        "<" => ("ilt", 8),
        "<=" => ("ilte", 8),
        ">" => ("igt", 8),
        ">=" => ("igte", 8),
        "+" => ("iadd", 9),
        "-" => ("isub", 9),
        "*" => ("imul", 10),
        "/" => ("idiv", 10),
        "%" => ("imod", 10),
        "^" => ("ipow", 12),
        _ => return None,
    })
}

/// Nothing separates a local definition from its body, so in `val x = f (a)` or `val x = y and { .. }` a token may
/// continue the one or start the other. As in Quint, it continues unless the rest then fails to parse.
#[derive(Default)]
pub struct Forks {
    /// The tokens outside brackets, in the definition being parsed, that could start its body.
    seen: Vec<usize>,
    /// The one of them that is taken to do so.
    stop: Option<usize>,
    retries: usize,
}

impl Parser<'_> {
    pub fn expr(&mut self) -> Result<Expr> {
        self.above(0)
    }

    pub(super) fn bracketed<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let seen = self.forks.seen.len();
        let parsed = rule(self);
        self.forks.seen.truncate(seen);
        parsed
    }

    /// Whether the next token carries on the expression before it.
    fn continues(&mut self) -> bool {
        let apart = |a: Span, b: Span| a.end < b.start;
        let (before, token, after) = (self.tokens[self.at - 1], self.peek(), self.ahead(1));
        let could_start = match token.text {
            "(" | "[" => apart(before.span, token.span),
            // Quint takes the last `-` that will do, so once one is in question, all later ones are.
            "-" => {
                apart(before.span, token.span) && !apart(token.span, after.span)
                    || self.forks.seen.iter().rev().any(|&at| self.tokens[at].text == "-")
            }
            "and" | "or" => matches!(after.text, "{" | "("),
            _ => false,
        };
        if could_start {
            self.forks.seen.push(self.at);
        }
        self.forks.stop != Some(self.at)
    }

    /// An expression whose operators bind tighter than `floor`.
    fn above(&mut self, floor: u8) -> Result<Expr> {
        self.nested(|this| {
            let start = this.peek().span;
            let mut left = this.prefix()?;
            let mut chain = None;
            while this.continues() {
                left = match (this.peek().text, infix(this.peek().text)) {
                    (".", _) => this.dotted(left, start)?,
                    ("[", _) => {
                        this.advance();
                        let index = this.enclosed("]")?;
                        Expr::apply("nth", vec![left, index], this.since(start))
                    }
                    (_, Some((name, power))) if power > floor => {
                        let sign = this.advance().span;
                        let right = this.above(if name == "ipow" { NEGATION } else { power })?;
                        // A run of `and`s or of `or`s is one call, which keeps long conditions shallow.
                        if let Kind::Apply(_, args) = &mut left.kind
                            && chain.replace(name) == Some(name)
                            && matches!(name, "and" | "or")
                        {
                            args.push(right);
                            left.span = this.since(start);
                            continue;
                        }
                        chain = Some(name);
                        Expr { kind: Kind::Apply(Name::new(name, sign), vec![left, right]), span: this.since(start) }
                    }
                    _ => break,
                };
                this.descend()?;
            }
            Ok(left)
        })
    }

    fn enclosed(&mut self, close: &str) -> Result<Expr> {
        self.bracketed(|this| this.expr().and_then(|inner| this.expect(close).map(|()| inner)))
    }

    fn opens_call(&mut self) -> bool {
        self.sees("(") && self.continues() && self.eat("(")
    }

    fn dotted(&mut self, left: Expr, start: Span) -> Result<Expr> {
        self.advance();
        let name = self.word()?;
        if self.opens_call() {
            let args = std::iter::once(left).chain(self.items(")", Self::expr)?).collect();
            return Ok(Expr { kind: Kind::Apply(name, args), span: self.since(start) });
        }
        let (accessor, key) = match name.text.strip_prefix('_').and_then(|digits| digits.parse::<u32>().ok()) {
            Some(position) => ("item", Expr { kind: Kind::Int(position.into()), span: name.span }),
            None => ("field", Expr::label(name)),
        };
        Ok(Expr::apply(accessor, vec![left, key], self.since(start)))
    }

    fn prefix(&mut self) -> Result<Expr> {
        let (token, next) = (self.peek(), self.ahead(1).text);
        let start = token.span;
        if let Some(qualifier) = self.qualifier()? {
            return self.local_definition(qualifier, start);
        }
        if self.sees_lambda() {
            return self.lambda();
        }
        let call = |this: &mut Self, name: &str, args| Ok(Expr::apply(name, args, this.since(start)));
        match (token.class, token.text) {
            (Class::Text, _) => self.string().map(Expr::label),
            (Class::Number, _) => {
                let digits = self.advance().text.replace('_', "");
                let value = IBig::from_str_with_radix_prefix(&digits)
                    .map_err(|_| Diagnostic::new("syntax", start, "this is not a number"))?;
                Ok(Expr { kind: Kind::Int(value.0), span: start })
            }
            (_, "true" | "false") => Ok(Expr { kind: Kind::Bool(self.advance().text == "true"), span: start }),
            (_, "all" | "any" | "and" | "or") if next == "{" => {
                self.at += 2;
                let args = self.items("}", Self::expr)?;
                if args.is_empty() {
                    return Err(Diagnostic::new("syntax", self.since(start), "this block is empty"));
                }
                call(
                    self,
                    [("all", "actionAll"), ("any", "actionAny")]
                        .iter()
                        .find(|b| b.0 == token.text)
                        .map_or(token.text, |b| b.1),
                    args,
                )
            }
            (_, "if") => {
                self.advance();
                self.expect("(")?;
                let (condition, then) = (self.enclosed(")")?, self.expr()?);
                self.expect("else")?;
                let otherwise = self.expr()?;
                call(self, "ite", vec![condition, then, otherwise])
            }
            (_, "match") => self.match_arms(),
            (_, "-") => {
                self.advance();
                let operand = self.above(NEGATION)?;
                call(self, "iuminus", vec![operand])
            }
            (_, "(") => {
                self.advance();
                let mut items = self.items(")", Self::expr)?;
                if items.len() == 1 { Ok(items.remove(0)) } else { call(self, "Tup", items) }
            }
            (_, "[") => {
                self.advance();
                let items = self.items("]", Self::expr)?;
                call(self, "List", items)
            }
            (_, "{") if next == "..." || next == "}" || self.ahead(2).text == ":" => self.record(),
            (_, "{") => {
                self.advance();
                self.enclosed("}")
            }
            (Class::Word, _) => {
                let callable = matches!(token.text, "and" | "or" | "iff" | "implies" | "leadsTo") && next == "(";
                let name =
                    if callable { self.word() } else { self.name() }.map_err(|_| self.unexpected("an expression"))?;
                if self.eat("'") {
                    self.expect("=")?;
                    let value = self.above(ASSIGNMENT)?;
                    return call(self, "assign", vec![Expr::name(name), value]);
                }
                let args = if self.opens_call() { self.items(")", Self::expr)? } else { Vec::new() };
                Ok(Expr { kind: Kind::Apply(name, args), span: self.since(start) })
            }
            _ => Err(self.unexpected("an expression")),
        }
    }

    fn local_definition(&mut self, qualifier: Qualifier, start: Span) -> Result<Expr> {
        if matches!(qualifier, Qualifier::Invariant | Qualifier::Observation) {
            let message = format!("an `{}` belongs at the top level of a module", qualifier.keyword());
            return Err(Diagnostic::new("syntax", start, message));
        }
        let (at, seen, outer_stop) = (self.at, self.forks.seen.len(), self.forks.stop);
        let mut untried = None;
        let mut furthest: Option<(usize, Diagnostic)> = None;
        loop {
            let defs = self.definition(qualifier);
            let found = self.forks.seen.split_off(seen);
            self.forks.stop = outer_stop;
            let error = match defs.and_then(|defs| Ok((defs, self.expr()?))) {
                Ok((defs, body)) => return Ok(defs.into_iter().rfold(body, |body, def| Expr::after(def, body))),
                Err(error) => error,
            };
            let (reached, error) = furthest.filter(|best| best.0 >= self.at).unwrap_or((self.at, error));
            self.forks.stop = untried.get_or_insert(found).pop();
            if self.forks.stop.is_none() || self.forks.retries >= MAX_RETRIES {
                (self.at, self.forks.stop) = (reached, outer_stop);
                return Err(error);
            }
            furthest = Some((reached, error));
            self.forks.retries += 1;
            self.forks.seen.truncate(seen);
            self.at = at;
        }
    }

    fn sees_lambda(&self) -> bool {
        let opened = (0..2).take_while(|&i| self.ahead(i).text == "(").count();
        let names = (opened..).take_while(|&i| self.ahead(i).class == Class::Word || self.ahead(i).text == ",").count();
        let end = opened + if opened == 0 { names.min(1) } else { names };
        names > 0 && (end..end + opened).all(|i| self.ahead(i).text == ")") && self.ahead(end + opened).text == "=>"
    }

    fn lambda(&mut self) -> Result<Expr> {
        let start = self.peek().span;
        let mut parts = Vec::new();
        let names = if !self.eat("(") {
            vec![self.name()?]
        } else if self.eat("(") {
            let whole = Name::new(&format!("pattern#{}", start.start), start);
            parts = unpack(whole, self.items(")", Self::name)?, Qualifier::Val);
            self.expect(")")?;
            vec![whole]
        } else {
            self.items(")", Self::name)?
        };
        self.expect("=>")?;
        let body = parts.into_iter().rfold(self.expr()?, |body, def| Expr::after(def, body));
        let params = names.into_iter().map(|name| Param { name, annotation: None }).collect();
        Ok(Expr { kind: Kind::Lambda(params, Box::new(body)), span: self.since(start) })
    }

    fn record(&mut self) -> Result<Expr> {
        let start = self.advance().span;
        let mut base = None;
        let fields = self.items("}", |this| {
            if !this.sees("...") {
                return Ok(Some([Expr::label(this.word()?), this.expect(":").and_then(|()| this.expr())?]));
            }
            let dots = this.advance().span;
            match base.replace(this.expr()?) {
                Some(_) => Err(Diagnostic::new("syntax", dots, "a record can spread only one other")),
                None => Ok(None),
            }
        })?;
        let (mut fields, span) = (fields.into_iter().flatten(), self.since(start));
        match base {
            None => Ok(Expr::apply("Rec", fields.flatten().collect(), span)),
            Some(base) => fields.try_fold(base, |record, [label, value]| {
                self.descend().map(|()| Expr::apply("with", vec![record, label, value], span))
            }),
        }
    }

    fn match_arms(&mut self) -> Result<Expr> {
        let start = self.advance().span;
        let subject = self.expr()?;
        self.expect("{")?;
        self.eat("|");
        let mut arms = Vec::new();
        while arms.is_empty() || self.eat("|") {
            let tag = self.name()?;
            let mut payload = Name::new("_", tag.span);
            if self.eat("(") {
                payload = self.name()?;
                self.expect(")")?;
            }
            self.expect("=>")?;
            arms.push(Arm { tag: (tag.text != "_").then_some(tag), payload, body: self.bracketed(Self::expr)? });
        }
        self.expect("}")?;
        Ok(Expr { kind: Kind::Match(Box::new(subject), arms), span: self.since(start) })
    }
}
