//! Type inference in the style of Hindley and Milner. It also finds unknown names and recursion.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use ustr::{Ustr, UstrMap};

use super::ast::{self, Arm, Decl, Def, Expr, Kind, Name, Param, Qualifier};
use super::builtins::{Form, Signature, builtin};
use super::parser::{self, Parser};
use super::unify::{Head, Ty, Types, position_label};
use super::workspace::{DeclId, ModuleId, Workspace, refuse_builtin};
use crate::budget::deeper;
use crate::error::Diagnostic;
use crate::model::Type;
use crate::source::Span;

/// Polymorphism and aliases can double a type at each use, so both the work and a single type are limited.
const MAX_TYPE_NODES: usize = 5_000_000;
const MAX_TYPE_SIZE: usize = 5_000;

type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy)]
struct Scheme {
    ty: Ty,
    polymorphic: bool,
}

#[derive(Clone, Copy)]
enum Status {
    Unseen,
    Open,
    Typed(Scheme),
}

/// The types of a workspace that has been checked.
pub struct Typing {
    types: Types,
    decls: Vec<Status>,
    generated: FxHashMap<Span, Ty>,
}

impl Typing {
    pub fn is_boolean(&self, decl: DeclId) -> bool {
        self.head(decl) == Some(Head::Bool)
    }

    pub fn is_operator(&self, decl: DeclId) -> bool {
        self.head(decl) == Some(Head::Operator)
    }

    fn head(&self, decl: DeclId) -> Option<Head> {
        let Status::Typed(scheme) = self.decls[decl] else { return None };
        self.types.shape(scheme.ty).map(|shape| shape.0)
    }

    pub fn of_decl(&self, decl: DeclId, span: Span) -> Result<Type> {
        self.export(if let Status::Typed(scheme) = self.decls[decl] { Some(scheme.ty) } else { None }, span)
    }

    /// What a type alias stands for, with [`Type::Opaque`] for its parameters.
    pub fn of_alias(&self, decl: DeclId, span: Span) -> Result<Type> {
        let Status::Typed(scheme) = self.decls[decl] else { return self.export(None, span) };
        self.export(self.types.shape(scheme.ty).and_then(|(_, parts)| parts.last().copied()), span)
    }

    /// What the `apalache::generate` at this place gives.
    pub fn of_generated(&self, span: Span) -> Result<Type> {
        self.export(self.generated.get(&span).copied(), span)
    }

    fn export(&self, ty: Option<Ty>, span: Span) -> Result<Type> {
        ty.and_then(|ty| self.types.export(ty, &mut { MAX_TYPE_SIZE })).ok_or_else(|| too_large(span))
    }
}

fn too_large(span: Span) -> Diagnostic {
    Diagnostic::new("limit", span, "this type is too large")
}

struct Inference<'w> {
    workspace: &'w Workspace,
    types: Types,
    decls: Vec<Status>,
    generated: FxHashMap<Span, Ty>,
    signatures: FxHashMap<&'static str, Ty>,
    module: ModuleId,
    locals: Vec<(Ustr, Scheme)>,
}

pub fn infer(workspace: &Workspace) -> Result<Typing> {
    let mut this = Inference {
        workspace,
        types: Types::default(),
        decls: vec![Status::Unseen; workspace.decls.len()],
        generated: FxHashMap::default(),
        signatures: FxHashMap::default(),
        module: 0,
        locals: Vec::new(),
    };
    for decl in 0..workspace.decls.len() {
        this.declaration(decl, Span::default())?;
    }
    for instance in &workspace.instances {
        for (constant, value) in &instance.overrides {
            let wanted = this.declaration(constant.decl, value.span)?.ty;
            this.module = instance.importer;
            this.check(value, wanted)?;
        }
    }
    Ok(Typing { types: this.types, decls: this.decls, generated: this.generated })
}

impl Inference<'_> {
    fn declaration(&mut self, id: DeclId, used_at: Span) -> Result<Scheme> {
        match self.decls[id] {
            Status::Typed(scheme) => return Ok(scheme),
            Status::Open => {
                return Err(Diagnostic::new("name", used_at, "this refers to itself, directly or through others")
                    .with_hint("Quint has no recursion; use a fold"));
            }
            Status::Unseen => self.decls[id] = Status::Open,
        }
        let (module, decl) = &self.workspace.decls[id];
        let outer = (self.module, std::mem::take(&mut self.locals), std::mem::take(&mut self.types.level));
        self.module = *module;
        let scheme = deeper(|| match decl {
            Decl::Const(name, ty) | Decl::Var(name, ty) => {
                let mut vars = UstrMap::default();
                let ty = self.resolve(ty, &mut vars)?;
                // Quint takes `nat` for a type variable. In a table, it would pass for a range that is checked.
                match vars.keys().min().filter(|_| self.workspace.modules[self.module].is_markdown) {
                    Some(var) => Err(Diagnostic::new("type", name.span, format!("there is no type `{var}`"))
                        .with_hint("a number is an `int`; state its range as an invariant")),
                    None => Ok(Scheme { ty, polymorphic: false }),
                }
            }
            Decl::Def(def) | Decl::Assume(def) => self.definition(def),
            Decl::Type(name, params, meaning) => self.alias(*name, params, meaning.as_ref()),
        })?;
        (self.module, self.locals, self.types.level) = outer;
        self.decls[id] = Status::Typed(scheme);
        Ok(scheme)
    }

    /// An alias is kept as an operator from its parameters to its meaning.
    fn alias(&mut self, name: Name, params: &[Name], meaning: Option<&ast::Type>) -> Result<Scheme> {
        self.generalised(|this| {
            let mut parts: Vec<_> = params.iter().map(|_| this.types.fresh()).collect();
            let mut vars: UstrMap<Ty> = params.iter().map(|param| param.text).zip(parts.clone()).collect();
            parts.push(match meaning {
                Some(ty) => this.resolve(ty, &mut vars)?,
                None => this.types.con(Head::Abstract(name.text), []),
            });
            if let Some(stray) = vars.keys().filter(|var| params.iter().all(|param| param.text != **var)).min() {
                return Err(Diagnostic::new("type", name.span, format!("the type variable `{stray}` is not declared"))
                    .with_hint(format!("write `{}[{stray}]`; the names of types start with a capital", name.text)));
            }
            Ok(this.types.con(Head::Operator, parts))
        })
    }

    fn generalised(&mut self, infer: impl FnOnce(&mut Self) -> Result<Ty>) -> Result<Scheme> {
        self.types.level += 1;
        let ty = infer(self)?;
        self.types.level -= 1;
        Ok(Scheme { ty, polymorphic: self.types.generalise(ty) })
    }

    fn instance(&mut self, scheme: Scheme, span: Span) -> Result<Ty> {
        if self.types.len() > MAX_TYPE_NODES {
            return Err(too_large(span));
        }
        Ok(if scheme.polymorphic { self.types.instantiate(scheme.ty) } else { scheme.ty })
    }

    fn resolve(&mut self, ty: &ast::Type, vars: &mut UstrMap<Ty>) -> Result<Ty> {
        let mut all = |this: &mut Self, types: &mut dyn Iterator<Item = &ast::Type>| {
            types.map(|ty| this.resolve(ty, vars)).collect::<Result<Vec<_>>>()
        };
        Ok(match ty {
            ast::Type::Named(name, args) => {
                let args = all(self, &mut args.iter())?;
                self.named_type(*name, args, vars)?
            }
            ast::Type::Map(key, value) => {
                let parts = all(self, &mut [&**key, value].into_iter())?;
                self.types.con(Head::Map, parts)
            }
            ast::Type::Operator(params, result) => {
                let parts = all(self, &mut params.iter().chain([&**result]))?;
                if params.is_empty() { parts[0] } else { self.types.con(Head::Operator, parts) }
            }
            ast::Type::Tuple(items) => {
                let items = all(self, &mut items.iter())?;
                self.types.tuple(items)
            }
            ast::Type::Record(fields, _) | ast::Type::Sum(fields) => {
                distinct(fields.iter().map(|field| field.0))?;
                let types = all(self, &mut fields.iter().map(|field| &field.1))?;
                let fields = fields.iter().map(|field| field.0.text).zip(types).collect();
                let ast::Type::Record(_, rest) = ty else { return Ok(self.types.with_row(Head::Sum, fields, None)) };
                let rest = rest.map(|rest| *vars.entry(rest.text).or_insert_with(|| self.types.fresh()));
                self.types.with_row(Head::Record, fields, rest)
            }
        })
    }

    fn named_type(&mut self, name: Name, mut args: Vec<Ty>, vars: &mut UstrMap<Ty>) -> Result<Ty> {
        let fail = |message: String| Diagnostic::new("type", name.span, message);
        let head = match (name.text.as_str(), args.len()) {
            ("bool", 0) => Head::Bool,
            ("int", 0) => Head::Int,
            ("str", 0) => Head::Str,
            ("Set", 1) => Head::Set,
            ("List", 1) => Head::List,
            ("Set" | "List", _) => return Err(fail(format!("write `{}[..]` with one element type", name.text))),
            (text, 0) if text.starts_with(char::is_lowercase) && !text.contains("::") => {
                return Ok(*vars.entry(name.text).or_insert_with(|| self.types.fresh()));
            }
            (text, count) => {
                let Some(decl) = self.workspace.type_named(self.module, name.text) else {
                    let known = self.workspace.type_names(self.module).chain(["int", "bool", "str", "Set", "List"]);
                    return Err(fail(format!("there is no type `{text}`")).suggesting(text, known));
                };
                let alias = self.declaration(decl, name.span).and_then(|scheme| self.instance(scheme, name.span))?;
                let meaning = self.types.fresh();
                args.push(meaning);
                let applied = self.types.con(Head::Operator, args);
                return match self.types.unify(applied, alias) {
                    true => Ok(meaning),
                    false => Err(fail(format!("`{text}` does not take {count} type arguments"))),
                };
            }
        };
        Ok(self.types.con(head, args))
    }

    fn definition(&mut self, def: &Def) -> Result<Scheme> {
        if def.qualifier == Qualifier::Nondet {
            return Ok(Scheme { ty: self.signed(def)?, polymorphic: false });
        }
        self.generalised(|this| this.signed(def))
    }

    /// The type of a definition, held to its annotations.
    fn signed(&mut self, def: &Def) -> Result<Ty> {
        let mut vars = UstrMap::default();
        let mut written = |this: &mut Self, ty: &Option<ast::Type>| match ty {
            Some(ty) => this.resolve(ty, &mut vars),
            None => Ok(this.types.fresh()),
        };
        let mut parts = def.params.iter().map(|param| written(self, &param.annotation)).collect::<Result<Vec<_>>>()?;
        let annotation = written(self, &def.annotation)?;
        let whole = !parts.is_empty() && matches!(self.types.shape(annotation), Some((Head::Operator, _)));
        parts.push(if whole { self.types.fresh() } else { annotation });
        let ty = if def.params.is_empty() { annotation } else { self.types.con(Head::Operator, parts.clone()) };
        if whole {
            self.agree(annotation, ty, def.name.span)?;
        }
        if matches!(def.qualifier, Qualifier::Invariant | Qualifier::Observation) && def.params.is_empty() {
            let boolean = self.types.con(Head::Bool, []);
            self.agree(boolean, ty, def.name.span)?;
        }
        self.operator(&def.params, &parts, &def.body)?;
        if !def.params.is_empty() && matches!(self.types.shape(parts[def.params.len()]), Some((Head::Operator, _))) {
            return Err(Diagnostic::new("type", def.body.span, "an operator cannot return an operator"));
        }
        if let Some((var, &ty)) = vars.iter().filter(|(_, ty)| self.types.shape(**ty).is_some()).min() {
            let message = format!("the annotation is too general: `{var}` has to be `{}`", self.types.show(ty));
            return Err(Diagnostic::new("type", def.name.span, message));
        }
        Ok(ty)
    }

    /// Checks a body against the last of `types`, with the parameters bound to the others.
    fn operator(&mut self, params: &[Param], types: &[Ty], body: &Expr) -> Result<()> {
        distinct(params.iter().map(|param| param.name).filter(|name| name.text != "_"))?;
        let outer = self.locals.len();
        for (param, &ty) in params.iter().zip(types) {
            self.bind(param.name, Scheme { ty, polymorphic: false })?;
        }
        self.check(body, types[params.len()])?;
        self.locals.truncate(outer);
        Ok(())
    }

    fn bind(&mut self, name: Name, scheme: Scheme) -> Result<()> {
        refuse_builtin(name).map(|()| self.locals.extend((name.text != "_").then_some((name.text, scheme))))
    }

    fn agree(&mut self, wanted: Ty, found: Ty, span: Span) -> Result<()> {
        if self.types.unify(wanted, found) {
            return Ok(());
        }
        let message = format!("expected `{}`, found `{}`", self.types.show(wanted), self.types.show(found));
        let error = Diagnostic::new("type", span, message);
        Err(match (self.types.shape(wanted), self.types.shape(found)) {
            (Some((Head::Set, _)), Some((Head::List, _))) => {
                error.with_hint("this needs a set; lists have their own operators")
            }
            (Some((Head::List, _)), Some((Head::Map, _))) => error.with_hint("read a map with `.get(key)`"),
            (Some((Head::Set, _)), Some((Head::Map, _))) => error.with_hint("a map's keys are `.keys()`"),
            (_, Some((Head::Operator, _))) => error.with_hint("this is an operator; give it its arguments"),
            (Some((Head::Sum, _)), Some((Head::Sum, _))) => {
                error.with_hint("a `match` needs an arm for each tag, or `_`")
            }
            _ => error,
        })
    }

    fn infer(&mut self, e: &Expr) -> Result<Ty> {
        let ty = self.types.fresh();
        self.check(e, ty).map(|()| ty)
    }

    fn check(&mut self, e: &Expr, wanted: Ty) -> Result<()> {
        let found = match &e.kind {
            Kind::Bool(_) => self.types.con(Head::Bool, []),
            Kind::Int(_) => self.types.con(Head::Int, []),
            Kind::Str(_) => self.types.con(Head::Str, []),
            Kind::Apply(name, args) => deeper(|| self.application(*name, args, e.span))?,
            Kind::Lambda(params, body) => {
                let parts: Vec<_> = (0..=params.len()).map(|_| self.types.fresh()).collect();
                let ty = self.types.con(Head::Operator, parts.clone());
                self.agree(wanted, ty, e.span)?;
                return self.operator(params, &parts, body);
            }
            Kind::Let(def, body) => {
                let (outer, scheme) = (self.locals.len(), self.definition(def)?);
                self.bind(def.name, scheme)?;
                if def.qualifier == Qualifier::Nondet {
                    let boolean = self.types.con(Head::Bool, []);
                    self.agree(wanted, boolean, e.span)?;
                }
                self.check(body, wanted)?;
                self.locals.truncate(outer);
                return Ok(());
            }
            Kind::Match(subject, arms) => return self.arms(subject, arms, wanted),
        };
        self.agree(wanted, found, e.span)
    }

    fn arms(&mut self, subject: &Expr, arms: &[Arm], wanted: Ty) -> Result<()> {
        distinct(arms.iter().filter_map(|arm| arm.tag))?;
        let payloads: Vec<_> = arms.iter().map(|_| self.types.fresh()).collect();
        let tags = arms.iter().zip(&payloads).filter_map(|(arm, &ty)| Some((arm.tag?.text, ty))).collect();
        let rest = arms.iter().any(|arm| arm.tag.is_none()).then(|| self.types.fresh());
        let sum = self.types.with_row(Head::Sum, tags, rest);
        if let Some(early) = arms[..arms.len() - 1].iter().find(|arm| arm.tag.is_none()) {
            return Err(Diagnostic::new("type", early.payload.span, "the arm for `_` has to be the last"));
        }
        let found = self.infer(subject)?;
        if let Some((Head::Sum, row)) = self.types.shape(found) {
            let (tags, open) = self.types.row(row[0]);
            let mut named = arms.iter().filter_map(|arm| arm.tag);
            if let Some(tag) = named.find(|tag| open.is_none() && tags.iter().all(|known| known.0 != tag.text)) {
                return Err(Diagnostic::new(
                    "type",
                    tag.span,
                    format!("`{}` has no tag `{}`", self.types.show(found), tag.text),
                ));
            }
            if let Some((tag, _)) =
                tags.iter().find(|tag| arms.iter().all(|arm| arm.tag.is_some_and(|own| own.text != tag.0)))
            {
                return Err(Diagnostic::new("type", subject.span, format!("this `match` has no arm for `{tag}`"))
                    .with_hint("add one, or one for `_`"));
            }
        }
        self.agree(sum, found, subject.span)?;
        arms.iter().zip(payloads).try_for_each(|(arm, payload)| {
            self.operator(&[Param { name: arm.payload, annotation: None }], &[payload, wanted], &arm.body)
        })
    }

    fn application(&mut self, name: Name, args: &[Expr], span: Span) -> Result<Ty> {
        let scheme = if let Some(local) = self.locals.iter().rfind(|local| local.0 == name.text) {
            local.1
        } else if let Some(target) = self.workspace.value(self.module, name.text) {
            self.declaration(target.decl, name.span)?
        } else if let Some(builtin) = builtin(&name.text) {
            return self.built_in(name, builtin.form, builtin.signature, args, span);
        } else {
            let globals = self.workspace.values(self.module).into_iter().map(|(name, _)| name.as_str());
            let known = globals.chain(self.locals.iter().map(|local| local.0.as_str()));
            return Err(Diagnostic::new("name", name.span, format!("`{}` is not defined", name.text))
                .suggesting(&name.text, known));
        };
        let operator = self.instance(scheme, span)?;
        self.call(name, operator, args)
    }

    fn call(&mut self, name: Name, operator: Ty, args: &[Expr]) -> Result<Ty> {
        if args.is_empty() {
            return Ok(operator);
        }
        let parts = match self.types.shape(operator) {
            Some((Head::Operator, parts)) if parts.len() == args.len() + 1 => parts.to_vec(),
            Some((head, parts)) => {
                let takes = if head == Head::Operator { parts.len() - 1 } else { 0 };
                let message = format!("`{}` takes {takes} argument(s), but is given {}", name.text, args.len());
                return Err(Diagnostic::new("type", name.span, message)
                    .with_hint(format!("its type is `{}`", self.types.show(operator))));
            }
            None => {
                let parts: Vec<_> = (0..=args.len()).map(|_| self.types.fresh()).collect();
                let shape = self.types.con(Head::Operator, parts.clone());
                self.agree(shape, operator, name.span).map(|()| parts)?
            }
        };
        args.iter().zip(&parts).try_for_each(|(arg, &ty)| self.check(arg, ty))?;
        Ok(parts[args.len()])
    }

    fn signature(&mut self, text: &'static str) -> Result<Ty> {
        if !self.signatures.contains_key(text) {
            let written = parser::parse(text, Span::new(0, 0..text.len()), Parser::ty)?;
            let scheme = self.generalised(|this| this.resolve(&written, &mut UstrMap::default()))?;
            self.signatures.insert(text, scheme.ty);
        }
        Ok(self.types.instantiate(self.signatures[text]))
    }

    fn built_in(&mut self, name: Name, form: Form, signature: Signature, args: &[Expr], span: Span) -> Result<Ty> {
        let ty = match signature {
            Signature::Fixed(text) => self.signature(text).and_then(|operator| self.call(name, operator, args))?,
            Signature::Repeated(text) => {
                let operator = self.signature(text)?;
                let parts = self.types.shape(operator).map_or_else(Vec::new, |shape| shape.1.to_vec());
                args.iter().try_for_each(|arg| self.check(arg, parts[0]))?;
                parts[1]
            }
            Signature::Special => self.structural(name, form, args)?,
        };
        if form == Form::Generate {
            self.generated.insert(span, ty);
        }
        Ok(ty)
    }

    /// The built-ins whose type depends on a label, or on how many arguments there are.
    fn structural(&mut self, name: Name, form: Form, args: &[Expr]) -> Result<Ty> {
        use crate::model::Op;
        let misuse =
            || Diagnostic::new("type", name.span, format!("`{}` cannot be used with these arguments", name.text));
        let label = |e: &Expr| e.as_label().ok_or_else(misuse);
        Ok(match (form, args) {
            (Form::Op(Op::Tuple), _) => {
                let items = args.iter().map(|arg| self.infer(arg)).collect::<Result<Vec<_>>>()?;
                self.types.tuple(items)
            }
            (Form::Op(Op::Tuples), _) => {
                let items: Vec<_> = args.iter().map(|_| self.types.fresh()).collect();
                for (arg, &item) in args.iter().zip(&items) {
                    let set = self.types.con(Head::Set, [item]);
                    self.check(arg, set)?;
                }
                let tuple = self.types.tuple(items);
                self.types.con(Head::Set, [tuple])
            }
            (Form::Op(Op::Debug), [value]) => self.infer(value)?,
            (Form::Op(Op::Debug), _) => {
                self.signature("(str, a) => a").and_then(|operator| self.call(name, operator, args))?
            }
            (Form::Record, _) if args.len().is_multiple_of(2) => {
                let field = |pair: &[Expr]| Ok((label(&pair[0])?, self.infer(&pair[1])?));
                let fields = args.chunks(2).map(field).collect::<Result<Vec<_>>>()?;
                distinct(
                    fields.iter().zip(args.chunks(2)).map(|(field, pair)| Name { text: field.0, span: pair[0].span }),
                )?;
                self.types.with_row(Head::Record, fields, None)
            }
            (Form::Field, [record, key]) => self.member(record, Head::Record, label(key)?, key.span)?.1,
            (Form::With, [record, key, value]) => {
                let (record, field) = self.member(record, Head::Record, label(key)?, key.span)?;
                self.check(value, field).map(|()| record)?
            }
            (Form::Item, [tuple, Expr { kind: Kind::Int(position), span }]) => {
                let position = usize::try_from(position).ok().filter(|&position| position > 0);
                let position =
                    position.ok_or_else(|| Diagnostic::new("type", *span, "the items of a tuple count from 1"))?;
                self.member(tuple, Head::Tuple, position_label(position), *span)?.1
            }
            (Form::Variant, [tag, payload]) => {
                let (tags, rest) = (vec![(label(tag)?, self.infer(payload)?)], self.types.fresh());
                self.types.with_row(Head::Sum, tags, Some(rest))
            }
            _ => return Err(misuse()),
        })
    }

    /// The types of a record or tuple and of one of its members.
    fn member(&mut self, whole: &Expr, head: Head, label: Ustr, span: Span) -> Result<(Ty, Ty)> {
        let (found, member, rest) = (self.infer(whole)?, self.types.fresh(), self.types.fresh());
        let wanted = self.types.with_row(head, vec![(label, member)], Some(rest));
        if self.types.unify(wanted, found) {
            return Ok((found, member));
        }
        let what = if head == Head::Tuple {
            format!("item {}", label.trim_start_matches('0'))
        } else {
            format!("field `{label}`")
        };
        let error = Diagnostic::new("type", span, format!("`{}` has no {what}", self.types.show(found)));
        Err(match self.types.shape(found) {
            Some((Head::Record, row)) => {
                error.suggesting(&label, self.types.row(row[0]).0.iter().map(|f| f.0.as_str()))
            }
            _ if builtin(&label).is_some() => error.with_hint(format!("to call the operator, write `.{label}()`")),
            _ => error,
        })
    }
}

pub fn distinct(names: impl Iterator<Item = Name>) -> Result<()> {
    match names.duplicates_by(|name| name.text).next() {
        Some(name) => Err(Diagnostic::new("name", name.span, format!("`{}` appears twice", name.text))),
        None => Ok(()),
    }
}
