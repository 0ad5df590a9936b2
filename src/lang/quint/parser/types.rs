//! The syntax of types.

use super::{Parser, Result};
use crate::lang::quint::ast::{Decl, Def, Expr, Name, Param, Qualifier, Type};
use crate::lang::quint::lexer::Class;

impl Parser<'_> {
    pub fn ty(&mut self) -> Result<Type> {
        self.nested(|this| {
            let left = this.map_type()?;
            Ok(if this.eat("=>") { Type::Operator(vec![left], Box::new(this.ty()?)) } else { left })
        })
    }

    fn map_type(&mut self) -> Result<Type> {
        let key = self.simple_type()?;
        Ok(if self.eat("->") { Type::Map(Box::new(key), Box::new(self.nested(Self::map_type)?)) } else { key })
    }

    fn simple_type(&mut self) -> Result<Type> {
        if self.eat("(") {
            let mut types = self.items(")", Self::ty)?;
            return Ok(match types.len() {
                _ if self.eat("=>") => Type::Operator(types, Box::new(self.ty()?)),
                1 => types.remove(0),
                _ => Type::Tuple(types),
            });
        }
        if self.eat("{") {
            let mut fields = Vec::new();
            while self.peek().class == Class::Word {
                fields.push((self.word()?, self.expect(":").and_then(|()| self.ty())?));
                if !self.eat(",") {
                    break;
                }
            }
            let rest = if self.eat("|") { Some(self.name()?) } else { None };
            self.expect("}")?;
            return Ok(Type::Record(fields, rest));
        }
        let name = self.word().map_err(|_| self.unexpected("a type"))?;
        Ok(Type::Named(name, if self.eat("[") { self.items("]", Self::ty)? } else { Vec::new() }))
    }

    /// A sum type also defines a constructor for each tag.
    pub(super) fn type_definition(&mut self, decls: &mut Vec<Decl>) -> Result<()> {
        self.expect("type")?;
        let name = self.name()?;
        let params = if self.eat("[") { self.items("]", Self::name)? } else { Vec::new() };
        if !self.eat("=") {
            decls.push(Decl::Type(name, params, None));
            return Ok(());
        }
        if !(self.eat("|") || self.peek().class == Class::Word && matches!(self.ahead(1).text, "|" | "(")) {
            decls.push(Decl::Type(name, params, Some(self.ty()?)));
            return Ok(());
        }
        let this = Type::Named(name, params.iter().map(|&param| Type::Named(param, Vec::new())).collect());
        let mut tags = Vec::new();
        while tags.is_empty() || self.eat("|") {
            let tag = self.name()?;
            let payload =
                if self.eat("(") { Some(self.ty().and_then(|ty| self.expect(")").map(|()| ty))?) } else { None };
            let param = Name::new("payload", tag.span);
            let value = if payload.is_some() { Expr::name(param) } else { Expr::apply("Tup", Vec::new(), tag.span) };
            decls.push(Decl::Def(Def {
                qualifier: Qualifier::PureDef,
                name: tag,
                params: payload.iter().map(|ty| Param { name: param, annotation: Some(ty.clone()) }).collect(),
                annotation: Some(this.clone()),
                body: Expr::apply("variant", vec![Expr::label(tag), value], tag.span),
            }));
            tags.push((tag, payload.unwrap_or(Type::Tuple(Vec::new()))));
        }
        decls.push(Decl::Type(name, params, Some(Type::Sum(tags))));
        Ok(())
    }
}
