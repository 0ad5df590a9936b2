//! A recursive-descent parser for Quint: the cursor and the declarations.

mod expr;
mod types;

use super::ast::{Decl, Def, Expr, Import, Kind, Module, Name, Param, Qualifier, Selection, Type};
use super::lexer::{self, Class, Token};
use crate::error::Diagnostic;
use crate::source::Span;

/// How deep expressions and types may nest. A chain of operators or of local definitions counts as nesting.
pub const MAX_NESTING: usize = 2000;

const KEYWORDS: &[&str] = &[
    "module", "const", "var", "assume", "val", "pure", "type", "def", "action", "run", "temporal", "nondet", "int",
    "str", "bool", "all", "any", "if", "else", "and", "or", "iff", "implies", "leadsTo", "match", "import", "export",
    "true", "false",
];

type Result<T> = std::result::Result<T, Diagnostic>;

pub struct Parser<'s> {
    tokens: Vec<Token<'s>>,
    at: usize,
    depth: usize,
    forks: expr::Forks,
}

/// Parses all of `text[span]` with `rule`.
pub fn parse<'s, T>(text: &'s str, span: Span, rule: impl FnOnce(&mut Parser<'s>) -> Result<T>) -> Result<T> {
    let mut parser = Parser { tokens: lexer::tokens(text, span)?, at: 0, depth: 0, forks: expr::Forks::default() };
    let parsed = rule(&mut parser)?;
    if parser.at_end() { Ok(parsed) } else { Err(parser.unexpected("the end")) }
}

impl<'s> Parser<'s> {
    pub fn modules(&mut self) -> Result<Vec<Module>> {
        let mut modules = Vec::new();
        while modules.is_empty() || !self.at_end() {
            self.expect("module")?;
            let mut module = Module { name: self.name()?, decls: Vec::new(), imports: Vec::new(), is_markdown: false };
            self.expect("{")?;
            self.declarations(&mut module)?;
            self.expect("}")?;
            modules.push(module);
        }
        Ok(modules)
    }

    pub fn declarations(&mut self, module: &mut Module) -> Result<()> {
        while !self.at_end() && !self.sees("}") {
            self.forks = expr::Forks::default();
            match self.peek().text {
                "import" | "export" => module.imports.push(self.import()?),
                "type" => self.type_definition(&mut module.decls)?,
                "const" | "var" => {
                    let declare = if self.advance().text == "var" { Decl::Var } else { Decl::Const };
                    let name = self.name()?;
                    self.expect(":")?;
                    module.decls.push(declare(name, self.ty()?));
                }
                "assume" => {
                    self.advance();
                    let name = self.name()?;
                    self.expect("=")?;
                    module.decls.push(Decl::Assume(Def::predicate(Qualifier::Val, name, self.expr()?)));
                }
                _ => {
                    let Some(qualifier) = self.qualifier()? else { return Err(self.unexpected("a declaration")) };
                    module.decls.extend(self.definition(qualifier)?.into_iter().map(Decl::Def));
                }
            }
        }
        Ok(())
    }

    /// `a in S, b in T`, as the `nondet`s that it stands for.
    pub fn inputs(&mut self) -> Result<Vec<Def>> {
        self.items("", |this| {
            let name = this.name()?;
            this.expect("in")?;
            let set = this.expr()?;
            Ok(Def::new(Qualifier::Nondet, name, Expr::apply("oneOf", vec![set.clone()], set.span)))
        })
    }

    /// The inside of an `all { }`.
    pub fn conjuncts(&mut self) -> Result<Vec<Expr>> {
        self.items("", Self::expr)
    }

    /// `NAME = EXPR`.
    pub fn binding(&mut self) -> Result<(Name, Expr)> {
        Ok((self.name()?, self.expect("=").and_then(|()| self.expr())?))
    }

    pub fn name(&mut self) -> Result<Name> {
        if KEYWORDS.contains(&self.peek().text) {
            return Err(self.unexpected("a name").with_hint(format!("`{}` is a keyword of Quint", self.peek().text)));
        }
        self.word()
    }

    fn import(&mut self) -> Result<Import> {
        let export = self.advance().text == "export";
        let module = self.name()?;
        let overrides = if !export && self.eat("(") { Some(self.items(")", Self::binding)?) } else { None };
        let selection = if self.eat(".") {
            if self.eat("*") { Selection::All } else { Selection::One(self.name()?) }
        } else {
            Selection::Qualified(if self.eat("as") { self.name()? } else { module })
        };
        let from = if self.eat("from") { Some(self.string()?) } else { None };
        Ok(Import { export, module, overrides, selection, from })
    }

    fn qualifier(&mut self) -> Result<Option<Qualifier>> {
        let names_one = self.ahead(1).class == Class::Word && !KEYWORDS.contains(&self.ahead(1).text);
        let qualifier = match self.peek().text {
            "val" => Qualifier::Val,
            "def" => Qualifier::Def,
            "action" => Qualifier::Action,
            "run" => Qualifier::Run,
            "temporal" => Qualifier::Temporal,
            "nondet" => Qualifier::Nondet,
            // These two are also ordinary names.
            "invariant" if names_one => Qualifier::Invariant,
            "observation" if names_one => Qualifier::Observation,
            "pure" => {
                self.advance();
                match self.peek().text {
                    "val" => Qualifier::PureVal,
                    "def" => Qualifier::PureDef,
                    _ => return Err(self.unexpected("`val` or `def`")),
                }
            }
            _ => return Ok(None),
        };
        self.advance();
        Ok(Some(qualifier))
    }

    /// What follows a qualifier. A pattern gives one definition for the whole and one for each part.
    fn definition(&mut self, qualifier: Qualifier) -> Result<Vec<Def>> {
        let start = self.peek().span;
        let mut parts = Vec::new();
        let whole = Name::new(&format!("pattern#{}", start.start), start);
        let name = if self.eat("(") {
            parts = unpack(whole, self.items(")", Self::name)?, qualifier);
            whole
        } else if self.eat("{") {
            let field = |name| Expr::apply("field", vec![Expr::name(whole), Expr::label(name)], name.span);
            parts =
                self.items("}", Self::name)?.into_iter().map(|name| Def::new(qualifier, name, field(name))).collect();
            whole
        } else {
            self.name()?
        };
        let param = |this: &mut Self| Ok(Param { name: this.name()?, annotation: this.annotation()? });
        let params = if self.eat("(") { self.items(")", param)? } else { Vec::new() };
        let annotation = self.annotation()?;
        self.expect("=")?;
        let body = self.expr()?;
        self.eat(";");
        parts.insert(0, Def { qualifier, name, params, annotation, body });
        Ok(parts)
    }

    fn annotation(&mut self) -> Result<Option<Type>> {
        if self.eat(":") { self.ty().map(Some) } else { Ok(None) }
    }

    /// Items between commas, up to and including `close`. A final comma is allowed.
    fn items<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.bracketed(|this| {
            let mut items = Vec::new();
            while !this.eat(close) {
                items.push(item(this)?);
                if !this.eat(",") && !this.sees(close) {
                    return Err(this.unexpected(&if close.is_empty() {
                        "`,`".into()
                    } else {
                        format!("`,` or `{close}`")
                    }));
                }
            }
            Ok(items)
        })
    }

    /// Counts one level of nesting, until the caller restores `depth`.
    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(Diagnostic::new("limit", self.peek().span, format!("nested more than {MAX_NESTING} deep")));
        }
        Ok(())
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let parsed = self.descend().and_then(|()| crate::budget::deeper(|| rule(self)));
        self.depth = depth;
        parsed
    }

    fn word(&mut self) -> Result<Name> {
        if self.peek().class != Class::Word {
            return Err(self.unexpected("a name"));
        }
        let token = self.advance();
        Ok(Name::new(token.text, token.span))
    }

    fn string(&mut self) -> Result<Name> {
        if self.peek().class != Class::Text {
            return Err(self.unexpected("a string"));
        }
        let token = self.advance();
        Ok(Name::new(&token.text[1..token.text.len() - 1].replace("\r\n", "\n").replace(r"\|", "|"), token.span))
    }

    fn ahead(&self, distance: usize) -> Token<'s> {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> Token<'s> {
        self.ahead(0)
    }

    fn at_end(&self) -> bool {
        self.peek().class == Class::End
    }

    fn advance(&mut self) -> Token<'s> {
        let token = self.peek();
        self.at += usize::from(token.class != Class::End);
        token
    }

    fn sees(&self, text: &str) -> bool {
        self.peek().text == text
    }

    fn eat(&mut self, text: &str) -> bool {
        self.sees(text) && {
            self.advance();
            true
        }
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(&format!("`{text}`"))) }
    }

    /// From `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at.saturating_sub(1)].span)
    }

    fn unexpected(&self, wanted: &str) -> Diagnostic {
        let token = self.peek();
        let found = if self.at_end() { "the end".into() } else { format!("`{}`", token.text) };
        let error = Diagnostic::new("syntax", token.span, format!("expected {wanted}, found {found}"));
        match token.text {
            "=" if wanted == "`:`" => {
                error.with_hint("a `const` or `var` has a type and no value; `pure val` has a value")
            }
            "." if self.tokens[self.at.saturating_sub(1)].text == "." => error.with_hint("write a range as `1.to(10)`"),
            "'" if wanted == "an expression" => error.with_hint("a string has double quotes"),
            "<" if wanted == "a declaration" => error.with_hint("write a type as `Set[int]`"),
            "=" => error.with_hint("compare with `==`; assign with `x' = ..`"),
            "|" if self.ahead(1).text == "|" => error.with_hint("write `or`"),
            _ => error,
        }
    }
}

/// A definition for each named item of the tuple `whole`.
fn unpack(whole: Name, names: Vec<Name>, qualifier: Qualifier) -> Vec<Def> {
    let part = |(name, position): (Name, usize)| {
        let position = Expr { kind: Kind::Int(position.into()), span: name.span };
        Def::new(qualifier, name, Expr::apply("item", vec![Expr::name(whole), position], name.span))
    };
    names.into_iter().zip(1..).filter(|(name, _)| name.text != "_").map(part).collect()
}
