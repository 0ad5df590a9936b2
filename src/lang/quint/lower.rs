//! From checked Quint to the model. Only what the requested definitions reach is lowered, once for each instance.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use ustr::Ustr;

use super::ast::{self, Decl, Name, Param, Qualifier};
use super::builtins::{Form, builtin};
use super::infer::Typing;
use super::workspace::{InstanceId, ModuleId, Target, Workspace};
use crate::budget::deeper;
use crate::error::Diagnostic;
use crate::model::{
    Arm, At, Binder, Def, DefId, Expr, Kind, LazySet, Level, Op, Program, Slot, Value, VarId, Variable,
};
use crate::source::Span;

/// How deep an expression may be, counted through the definitions that it calls.
const MAX_DEPTH: u16 = 5000;
/// Inlining can double the size at each level.
const MAX_NODES: usize = 4_000_000;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Where a piece of syntax stands: its module, the instance of it, and the local names.
#[derive(Clone)]
struct Scope<'w> {
    module: ModuleId,
    path: Rc<[InstanceId]>,
    locals: Option<Rc<Local<'w>>>,
}

struct Local<'w> {
    name: Ustr,
    meaning: Operand<'w>,
    outer: Option<Rc<Local<'w>>>,
}

#[derive(Clone)]
enum Operand<'w> {
    Value(Expr),
    /// Syntax that is lowered anew at each call. Without parameters, the body is itself an operator.
    Operator(&'w [Param], &'w ast::Expr, Scope<'w>),
}

impl<'w> Scope<'w> {
    fn with(&self, name: Name, meaning: Operand<'w>) -> Scope<'w> {
        Scope { locals: Some(Rc::new(Local { name: name.text, meaning, outer: self.locals.clone() })), ..self.clone() }
    }

    fn local(&self, name: Ustr) -> Option<&Operand<'w>> {
        let mut locals = std::iter::successors(self.locals.as_deref(), |local| local.outer.as_deref());
        locals.find(|local| local.name == name).map(|local| &local.meaning)
    }
}

pub struct Lowering<'w> {
    workspace: &'w Workspace,
    typing: &'w Typing,
    main: ModuleId,
    /// The instance that binds constants from the command line.
    root: Option<InstanceId>,
    pub program: Program,
    /// The instances of modules that anything was taken from.
    pub used: BTreeSet<(ModuleId, Vec<InstanceId>)>,
    defs: FxHashMap<Target, DefId>,
    vars: FxHashMap<Target, VarId>,
    /// The locals of the definition being lowered.
    slots: Vec<Ustr>,
    nodes: usize,
    nesting: u16,
}

impl<'w> Lowering<'w> {
    pub fn new(workspace: &'w Workspace, typing: &'w Typing, main: ModuleId, root: Option<InstanceId>) -> Lowering<'w> {
        Lowering {
            workspace,
            typing,
            main,
            root,
            program: Program { sources: workspace.sources.clone(), ..Program::default() },
            used: BTreeSet::new(),
            defs: FxHashMap::default(),
            vars: FxHashMap::default(),
            slots: Vec::new(),
            nodes: 0,
            nesting: 0,
        }
    }

    /// Lowers a definition or a constant, and all that it refers to.
    pub fn def(&mut self, target: &Target) -> Result<DefId> {
        if let Some(&id) = self.defs.get(target) {
            return Ok(id);
        }
        let (name, params, body, mut scope) = self.source(target)?;
        self.used.insert((self.workspace.decls[target.decl].0, target.path.clone()));
        let outer = std::mem::take(&mut self.slots);
        for param in params {
            scope = self.binding(param.name, &scope).1;
        }
        let body = self.lower(body, &scope, Vec::new());
        let locals = std::mem::replace(&mut self.slots, outer);
        self.program.defs.push(Def { name: name.text, arity: params.len(), locals, body: body?, span: name.span });
        self.defs.insert(target.clone(), self.program.defs.len() - 1);
        Ok(self.program.defs.len() - 1)
    }

    /// Variables are numbered as they are first met.
    pub fn var(&mut self, target: &Target, name: Name) -> Result<VarId> {
        if let Some(&id) = self.vars.get(target) {
            return Ok(id);
        }
        let qualified = self.workspace.qualified(name.text, &target.path).into();
        let seen_as = match self.workspace.value(self.main, name.text) {
            Some(same) if same == target => Some(name.text),
            _ => self.workspace.values(self.main).into_iter().find(|entry| entry.1 == target).map(|entry| entry.0),
        };
        let mut shown = seen_as.unwrap_or(qualified);
        let in_main = |name| seen_as.is_none() && self.workspace.value(self.main, name).is_some();
        while in_main(shown) || self.program.vars.iter().any(|var| var.name == shown) {
            shown =
                format!("{}::{shown}", self.workspace.modules[self.workspace.decls[target.decl].0].name.text).into();
        }
        let qualified = if target.path.is_empty() { shown } else { qualified };
        let ty = self.typing.of_decl(target.decl, name.span)?;
        self.program.vars.push(Variable { name: shown, qualified, ty, copy_of: None, span: name.span });
        self.vars.insert(target.clone(), self.program.vars.len() - 1);
        Ok(self.program.vars.len() - 1)
    }

    /// The syntax that a definition or constant stands for.
    fn source(&self, target: &Target) -> Result<(Name, &'w [Param], &'w ast::Expr, Scope<'w>)> {
        let workspace = self.workspace;
        let scope = |module, path: &[InstanceId]| Scope { module, path: path.into(), locals: None };
        let name = match &workspace.decls[target.decl] {
            (module, Decl::Def(def) | Decl::Assume(def)) => {
                return Ok((def.name, &def.params, &def.body, scope(*module, &target.path)));
            }
            (_, Decl::Const(name, _) | Decl::Var(name, _) | Decl::Type(name, ..)) => *name,
        };
        let instances = target.path.iter().enumerate().rev().map(|(depth, &id)| (id, depth, depth + 1));
        for (id, outside, inside) in instances.chain(self.root.map(|root| (root, 0, 0))) {
            let instance = &workspace.instances[id];
            let binds = |bound: &Target| bound.decl == target.decl && target.path[inside..].starts_with(&bound.path);
            if let Some((_, value)) = instance.overrides.iter().rfind(|(bound, _)| binds(bound)) {
                return Ok((name, &[], value, scope(instance.importer, &target.path[..outside])));
            }
        }
        Err(Diagnostic::new("unbound_constant", name.span, format!("the constant `{}` has no value", name.text))
            .with_hint(format!("give `--const {}=..`, or name with `--main` a module that binds it", name.text)))
    }

    fn node(&mut self, kind: Kind, span: Span) -> Result<Expr> {
        let e = Expr::new(kind, span, &self.program.defs);
        self.nodes += 1;
        if e.depth > MAX_DEPTH || self.nodes > MAX_NODES { Err(too_large(span)) } else { Ok(e) }
    }

    fn slot(&mut self, name: Ustr) -> Slot {
        self.slots.push(name);
        self.slots.len() - 1
    }

    /// A new local, and the scope that has it.
    fn binding(&mut self, name: Name, scope: &Scope<'w>) -> (Slot, Scope<'w>) {
        let slot = self.slot(name.text);
        (slot, scope.with(name, local(slot, name.span)))
    }

    fn is_operator(&self, e: &'w ast::Expr, scope: &Scope<'w>, depth: u16) -> bool {
        let inner = |e, scope: &Scope<'w>| depth < MAX_DEPTH && deeper(|| self.is_operator(e, scope, depth + 1));
        match &e.kind {
            ast::Kind::Lambda(..) => true,
            ast::Kind::Let(def, body) if !def.params.is_empty() || matches!(def.body.kind, ast::Kind::Lambda(..)) => {
                inner(body, &scope.with(def.name, Operand::Operator(&def.params, &def.body, scope.clone())))
            }
            ast::Kind::Let(def, body) => inner(body, &scope.with(def.name, local(0, e.span))),
            ast::Kind::Apply(name, args) if name.text == "ite" && args.len() == 3 => inner(&args[1], scope),
            ast::Kind::Apply(name, args) if args.is_empty() => {
                if let Some(local) = scope.local(name.text) {
                    return matches!(local, Operand::Operator(..));
                }
                match self.workspace.value(scope.module, name.text) {
                    Some(target) => self.typing.is_operator(target.decl),
                    None => builtin(&name.text).is_some_and(|builtin| builtin.needs_arguments()),
                }
            }
            _ => false,
        }
    }

    fn operand(&mut self, e: &'w ast::Expr, scope: &Scope<'w>) -> Result<Operand<'w>> {
        if self.is_operator(e, scope, 0) {
            return Ok(Operand::Operator(&[], e, scope.clone()));
        }
        self.lower(e, scope, Vec::new()).map(Operand::Value)
    }

    /// Lowers `e`, applied to `args` if it is an operator.
    fn lower(&mut self, e: &'w ast::Expr, scope: &Scope<'w>, args: Vec<Operand<'w>>) -> Result<Expr> {
        if self.nesting > MAX_DEPTH {
            return Err(too_large(e.span));
        }
        self.nesting += 1;
        let lowered = deeper(|| match &e.kind {
            ast::Kind::Bool(b) => self.node(Kind::Const(Value::Bool(*b)), e.span),
            ast::Kind::Int(n) => self.node(Kind::Const(n.clone().into()), e.span),
            ast::Kind::Str(text) => self.node(Kind::Const(Value::Str(*text)), e.span),
            ast::Kind::Lambda(params, body) => self.inline(params, body, scope, args, false),
            ast::Kind::Apply(name, own) if own.is_empty() => self.call(*name, args, scope, e.span),
            ast::Kind::Apply(name, own) if args.is_empty() => {
                let args = own.iter().map(|arg| self.operand(arg, scope)).collect::<Result<_>>()?;
                self.call(*name, args, scope, e.span)
            }
            ast::Kind::Apply(name, own) if name.text == "ite" => {
                let given = [Vec::new(), args.clone(), args];
                let parts = own.iter().zip(given).map(|(part, args)| self.lower(part, scope, args));
                let parts = parts.collect::<Result<_>>()?;
                self.node(Kind::Op(Op::Ite, parts), e.span)
            }
            ast::Kind::Apply(..) => Err(not_first_order(e.span)),
            ast::Kind::Let(def, body) => self.local_definition(def, body, scope, args, e.span),
            ast::Kind::Match(subject, arms) => {
                let subject = self.lower(subject, scope, Vec::new())?;
                let arm = |arm: &'w ast::Arm| {
                    let (payload, scope) = self.binding(arm.payload, scope);
                    Ok(Arm {
                        tag: arm.tag.map(|tag| tag.text),
                        payload,
                        body: self.lower(&arm.body, &scope, args.clone())?,
                    })
                };
                let arms = arms.iter().map(arm).collect::<Result<_>>()?;
                self.node(Kind::Match(Box::new(subject), arms), e.span)
            }
        });
        self.nesting -= 1;
        lowered
    }

    fn local_definition(
        &mut self,
        def: &'w ast::Def,
        body: &'w ast::Expr,
        scope: &Scope<'w>,
        args: Vec<Operand<'w>>,
        span: Span,
    ) -> Result<Expr> {
        if !def.params.is_empty() {
            return self.lower(
                body,
                &scope.with(def.name, Operand::Operator(&def.params, &def.body, scope.clone())),
                args,
            );
        }
        match self.operand(&def.body, scope)? {
            Operand::Value(set) if def.qualifier == Qualifier::Nondet => {
                let (slot, scope) = self.binding(def.name, scope);
                let body = Box::new(self.lower(body, &scope, args)?);
                self.node(Kind::Pick { slot, set: Box::new(set), body }, span)
            }
            Operand::Value(value) if value.level <= Level::State => {
                let (slot, value) = (self.slot(def.name.text), Arc::new(value));
                let read = self.node(Kind::Lazy(slot, value.clone()), def.name.span)?;
                let body = Box::new(self.lower(body, &scope.with(def.name, Operand::Value(read)), args)?);
                self.node(Kind::Let { slot, value, lazy: true, body }, span)
            }
            by_name => self.lower(body, &scope.with(def.name, by_name), args),
        }
    }

    /// The body of an operator in place of its call. Values are still evaluated first, unless `by_name`.
    fn inline(
        &mut self,
        params: &'w [Param],
        body: &'w ast::Expr,
        scope: &Scope<'w>,
        args: Vec<Operand<'w>>,
        by_name: bool,
    ) -> Result<Expr> {
        if params.is_empty() {
            return self.lower(body, scope, args);
        }
        if params.len() != args.len() {
            return Err(not_first_order(body.span));
        }
        let (mut scope, mut first) = (scope.clone(), Vec::new());
        for (param, arg) in params.iter().zip(args) {
            scope = match arg {
                Operand::Value(value)
                    if !by_name
                        && value.level <= Level::State
                        && !matches!(value.kind, Kind::Const(_) | Kind::Local(_)) =>
                {
                    let (slot, inner) = self.binding(param.name, &scope);
                    first.push((slot, value));
                    inner
                }
                arg => scope.with(param.name, arg),
            };
        }
        let lowered = self.lower(body, &scope, Vec::new())?;
        first.into_iter().try_rfold(lowered, |inner, (slot, value)| {
            self.node(Kind::Let { slot, value: Arc::new(value), lazy: false, body: Box::new(inner) }, body.span)
        })
    }

    fn apply(&mut self, callee: &Operand<'w>, args: Vec<Operand<'w>>, span: Span) -> Result<Expr> {
        match callee {
            Operand::Operator(params, body, scope) => self.inline(params, body, scope, args, false),
            Operand::Value(value) if args.is_empty() => {
                value.walk(&mut |_| self.nodes += 1);
                self.node(value.kind.clone(), span)
            }
            Operand::Value(_) => Err(not_first_order(span)),
        }
    }

    fn call(&mut self, name: Name, args: Vec<Operand<'w>>, scope: &Scope<'w>, span: Span) -> Result<Expr> {
        if let Some(local) = scope.local(name.text) {
            return self.apply(local, args, span);
        }
        let Some(target) = self.workspace.value(scope.module, name.text) else {
            return self.built_in(name, args, span);
        };
        let target = target.within(&scope.path);
        if let Decl::Var(declared, _) = self.workspace.decls[target.decl].1 {
            let var = self.var(&target, declared)?;
            return self.node(Kind::Var(var), span);
        }
        let (_, params, body, home) = self.source(&target)?;
        let temporal = self.workspace.def(target.decl).is_some_and(|def| def.qualifier == Qualifier::Temporal);
        let constructs =
            matches!(&body.kind, ast::Kind::Apply(name, _) if name.text == "variant" && name.span == body.span);
        let plain = |arg: &Operand| matches!(arg, Operand::Value(value) if value.level <= Level::State);
        if constructs || params.len() != args.len() || !args.iter().all(plain) || temporal && !args.is_empty() {
            self.used.insert((home.module, home.path.to_vec()));
            return self.inline(params, body, &home, args, constructs || temporal).map(|e| Expr { span, ..e });
        }
        let (def, args) = (self.def(&target)?, values(args, span)?);
        self.node(Kind::Call(def, args.into()), span)
    }

    fn built_in(&mut self, name: Name, mut args: Vec<Operand<'w>>, span: Span) -> Result<Expr> {
        let unavailable = || Diagnostic::new("unsupported", span, format!("`{}` cannot be used here", name.text));
        let builtin = builtin(&name.text).filter(|builtin| !args.is_empty() || !builtin.needs_arguments());
        let form = builtin.ok_or_else(|| not_first_order(span))?.form;
        if let Form::Bind(binder) = form {
            let operator = args.pop().ok_or_else(unavailable)?;
            return self.binder(binder, values(args, span)?, &operator, span);
        }
        let mut args = values(args, span)?.into_iter();
        let mut next = || args.next().map(Box::new).ok_or_else(unavailable);
        let label =
            |e: Box<Expr>| if let Kind::Const(Value::Str(text)) = e.kind { Ok(text) } else { Err(unavailable()) };
        let kind = match form {
            Form::Ints => Kind::Const(LazySet::Int.into()),
            Form::Nats => Kind::Const(LazySet::Nat.into()),
            Form::Bools => Kind::Const(Value::set(vec![Value::Bool(false), Value::Bool(true)])),
            Form::Field => Kind::Field(next()?, label(next()?)?),
            Form::With => Kind::With(next()?, label(next()?)?, next()?),
            Form::Item => match (next()?, next()?.kind) {
                (tuple, Kind::Const(Value::Int(position @ 1..))) => Kind::Item(tuple, position as usize - 1),
                _ => return Err(unavailable()),
            },
            Form::Record => {
                let mut fields = Vec::new();
                while let Ok(name) = next() {
                    fields.push((label(name)?, *next()?));
                }
                fields.sort_by_key(|field| field.0);
                Kind::Record(fields.into())
            }
            Form::Variant => match (label(next()?)?, next()?) {
                (tag, unit) if matches!(&unit.kind, Kind::Op(Op::Tuple, items) if items.is_empty()) => {
                    Kind::Const(Value::Variant(tag, None))
                }
                (tag, payload) => Kind::Variant(tag, payload),
            },
            Form::Assign => match next()?.kind {
                Kind::Var(var) => Kind::Assign(var, next()?),
                _ => return Err(unavailable()),
            },
            // These two stand only in a `nondet`, which picks from the set that they give here.
            Form::OneOf => return next().map(|set| *set),
            Form::Generate => Kind::Values(self.typing.of_generated(span)?, next()?),
            Form::Op(Op::Debug) if args.len() == 1 => {
                let value = args.next().ok_or_else(unavailable)?;
                let text = &self.workspace.sources.text(value.span.file)[value.span.range()];
                Kind::Op(Op::Debug, [At(span).constant(Value::str(text)), value].into())
            }
            Form::Op(op) => Kind::Op(op, args.collect()),
            Form::Bind(_) | Form::Unavailable => return Err(unavailable()),
        };
        self.node(kind, span)
    }

    fn binder(&mut self, binder: Binder, args: Vec<Expr>, operator: &Operand<'w>, span: Span) -> Result<Expr> {
        let written = match operator {
            Operand::Operator(_, ast::Expr { kind: ast::Kind::Lambda(params, _), .. }, _) => &params[..],
            _ => &[],
        };
        let arity = if matches!(binder, Binder::Fold | Binder::Foldl | Binder::Foldr) { 2 } else { 1 };
        let name = |index: usize| written.get(index).map_or_else(|| "x".into(), |param| param.name.text);
        let slots: Vec<_> = (0..arity).map(|index| self.slot(name(index))).collect();
        let (first, last) = (slots[0], slots[arity - 1]);
        let (item, acc) = if binder == Binder::Foldr { (first, last) } else { (last, first) };
        let body = Box::new(self.apply(operator, slots.into_iter().map(|slot| local(slot, span)).collect(), span)?);
        self.node(Kind::Bind { binder, args: args.into(), item, acc, body }, span)
    }
}

fn local<'w>(slot: Slot, span: Span) -> Operand<'w> {
    Operand::Value(At(span).local(slot))
}

fn values(args: Vec<Operand>, span: Span) -> Result<Vec<Expr>> {
    args.into_iter().map(|arg| if let Operand::Value(e) = arg { Ok(e) } else { Err(not_first_order(span)) }).collect()
}

fn not_first_order(span: Span) -> Diagnostic {
    Diagnostic::new("unsupported", span, "an operator can be called or passed to another, but not stored or returned")
}

fn too_large(span: Span) -> Diagnostic {
    let message = format!("the spec is more than {MAX_DEPTH} calls deep or {MAX_NODES} operators large when expanded");
    Diagnostic::new("limit", span, message)
}
