//! The syntax of kernel claims.

use crate::claims::kernel::{Comparison, Formula, Morphism, Object, Term};
use crate::error::Diagnostic;
use crate::source::Span;

const MAX_NESTING: usize = 200;

type Result<T> = std::result::Result<T, Diagnostic>;

struct Parser<'t> {
    rest: &'t str,
    whole: Span,
    /// The bound variables, outermost first.
    bound: Vec<(&'t str, Object)>,
}

pub fn parse(text: &str, span: Span) -> Result<Formula> {
    let mut parser = Parser { rest: text.trim_start(), whole: span, bound: Vec::new() };
    let formula = parser.formula(0)?;
    if parser.rest.is_empty() { Ok(formula) } else { Err(parser.expected("`∧` or the end")) }
}

impl<'t> Parser<'t> {
    fn error(&self, from: &str, message: String) -> Diagnostic {
        let start = self.whole.end - from.len() as u32;
        let length = from.split(char::is_whitespace).next().map_or(0, str::len) as u32;
        Diagnostic::new("kernel_grammar", Span { start, end: start + length, ..self.whole }, message)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let error = self.error(self.rest, format!("expected {what}"));
        match self.rest.starts_with(['∨', '→', '!', '≠', '&']) {
            true => error.with_hint("the only connectives are `∧` and `¬`; `a ∨ b` is `¬(¬a ∧ ¬b)`"),
            false => error,
        }
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expect(&mut self, sign: &str) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    fn take(&mut self, what: &str, first: fn(char) -> bool, more: fn(char) -> bool) -> Result<&'t str> {
        let tail = self.rest.strip_prefix(first).ok_or_else(|| self.expected(what))?.trim_start_matches(more);
        let word = &self.rest[..self.rest.len() - tail.len()];
        self.rest = tail.trim_start();
        Ok(word)
    }

    fn name(&mut self) -> Result<&'t str> {
        self.take(
            "a name",
            |c| c.is_ascii_alphabetic() || c == '_',
            |c| c.is_ascii_alphanumeric() || c == '_' || c == '-',
        )
    }

    fn path(&mut self) -> Result<String> {
        let mut path = self.name()?.to_owned();
        while self.eat(".") {
            path = format!("{path}.{}", self.name()?);
        }
        Ok(path)
    }

    fn one_of<T: Copy>(&mut self, what: &str, known: &[(&str, T)]) -> Result<T> {
        let (from, name) = (self.rest, self.name()?);
        known.iter().find(|entry| entry.0 == name).map(|entry| entry.1).ok_or_else(|| {
            let names = itertools::join(known.iter().map(|entry| entry.0), ", ");
            self.error(from, format!("`{name}` is not {what}")).with_hint(format!("there are: {names}"))
        })
    }

    fn object(&mut self) -> Result<Object> {
        self.one_of("an object", &Object::ALL)
    }

    fn morphism(&mut self) -> Result<Morphism> {
        self.one_of("a morphism", &Morphism::ALL)
    }

    fn formula(&mut self, depth: usize) -> Result<Formula> {
        let mut factors = vec![self.factor(depth)?];
        while self.eat("∧") {
            factors.push(self.factor(depth)?);
        }
        Ok(if factors.len() == 1 { factors.remove(0) } else { Formula::And(factors) })
    }

    fn factor(&mut self, depth: usize) -> Result<Formula> {
        if depth > MAX_NESTING {
            return Err(self.error(self.rest, format!("nested more than {MAX_NESTING} deep")));
        }
        if self.eat("¬") {
            return Ok(Formula::Not(Box::new(self.factor(depth + 1)?)));
        }
        if self.eat("(") {
            return self.formula(depth + 1).and_then(|inner| self.expect(")").map(|()| inner));
        }
        let universal = self.eat("∀");
        if !universal && !self.eat("∃") {
            return self.atom();
        }
        let (name, object) = (self.name()?, self.expect("∈").and_then(|()| self.object())?);
        self.expect(":")?;
        self.bound.push((name, object));
        let body = Box::new(self.formula(depth + 1)?);
        self.bound.pop();
        Ok(Formula::Quantified { universal, name: name.to_owned(), object, body })
    }

    fn atom(&mut self) -> Result<Formula> {
        let from = self.rest;
        if let Ok(name) = self.name()
            && self.eat("(")
        {
            let atom = match name {
                "resolves" => Formula::Resolves(self.morphism()?),
                "unique" => Formula::Unique(self.morphism()?),
                "acyclic" => match self.morphism()? {
                    morphism if morphism.can_cycle() => Formula::Acyclic(morphism),
                    other => {
                        return Err(self.error(
                            from,
                            format!("`{other}` leads to another sort of row, so it cannot form a cycle"),
                        ));
                    }
                },
                "reachable" => {
                    let (start, goal) = (self.path()?, self.expect(",").and_then(|()| self.path())?);
                    Formula::Reachable(start, goal, self.expect(",").and_then(|()| self.morphism())?)
                }
                _ => {
                    return Err(
                        self.error(from, format!("`{name}` is not `resolves`, `unique`, `acyclic` or `reachable`"))
                    );
                }
            };
            return self.expect(")").map(|()| atom);
        }
        self.rest = from;
        let left = self.term()?;
        let comparison = Comparison::ALL.into_iter().find(|(sign, _)| self.eat(sign));
        Ok(Formula::Compare(left, comparison.ok_or_else(|| self.expected("a comparison"))?.1, self.term()?))
    }

    fn term(&mut self) -> Result<Term> {
        let from = self.rest;
        if self.eat("|") {
            return self.object().and_then(|object| self.expect("|").map(|()| Term::Count(object)));
        }
        if self.eat("⊥") {
            return Ok(Term::Bottom);
        }
        if let Ok(digits) = self.take("", |c| c.is_ascii_digit() || c == '-', |c| c.is_ascii_digit()) {
            return digits
                .parse()
                .map(Term::Integer)
                .map_err(|_| self.error(from, "this is not a 64-bit integer".into()));
        }
        let name = self.name().map_err(|_| self.expected("a value"))?;
        let Some(variable) = self.bound.iter().rposition(|bound| bound.0 == name) else {
            self.rest = from;
            return self.path().map(Term::Id);
        };
        if !self.eat(".") {
            return Ok(Term::Row(variable, None));
        }
        let (morphism, object) = (self.morphism()?, self.bound[variable].1);
        if !morphism.starts_at(object) {
            return Err(self.error(from, format!("a {object:?} has no `{morphism}`")));
        }
        Ok(Term::Row(variable, Some(morphism)))
    }
}
