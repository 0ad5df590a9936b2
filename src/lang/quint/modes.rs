//! Checks each definition's qualifier against what its body reads and writes, and that assignments add up.

use std::collections::BTreeMap;

use itertools::Itertools;
use ustr::Ustr;

use super::ast::{Decl, Def, Expr, Kind, Name, Qualifier};
use super::builtins::{Form, builtin};
use super::workspace::{DeclId, ModuleId, Target, Workspace};
use crate::budget::deeper;
use crate::error::Diagnostic;
use crate::model::{Binder, Op};
use crate::source::Span;

type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Default)]
struct Effect {
    reads: bool,
    updates: BTreeMap<Target, Ustr>,
    temporal: bool,
    /// A parameter stands in it where an action could, so it may update more.
    open: bool,
    /// Where it uses an action as a mere formula, which only a temporal definition may.
    misplaced: Option<Name>,
}

impl Effect {
    fn include(&mut self, other: Effect) {
        self.reads |= other.reads;
        self.temporal |= other.temporal;
        self.open |= other.open;
        self.misplaced = self.misplaced.or(other.misplaced);
        self.updates.extend(other.updates);
    }

    /// The effect of an operand of `operator`, which passes no updates on.
    fn into_operand(self, operator: Name) -> Effect {
        let acts = !self.updates.is_empty();
        let misplaced = self.misplaced.or(acts.then_some(operator));
        Effect { reads: self.reads, temporal: self.temporal || acts, misplaced, ..Effect::default() }
    }
}

struct Checker<'w> {
    workspace: &'w Workspace,
    decls: Vec<Option<Effect>>,
    module: ModuleId,
    locals: Vec<(Ustr, Effect)>,
}

/// The workspace must have been typed, so that names resolve and nothing is recursive.
pub fn check(workspace: &Workspace) -> Result<()> {
    let mut checker = Checker { workspace, decls: vec![None; workspace.decls.len()], module: 0, locals: Vec::new() };
    (0..workspace.decls.len()).try_for_each(|decl| checker.declaration(decl).map(drop))?;
    for instance in &workspace.instances {
        checker.module = instance.importer;
        for (_, value) in &instance.overrides {
            let effect = checker.effect(value)?;
            if effect.reads || effect.temporal || !effect.updates.is_empty() {
                return Err(fault(value.span, "the value of a constant cannot depend on variables"));
            }
        }
    }
    Ok(())
}

fn fault(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("mode", span, message)
}

impl Checker<'_> {
    fn declaration(&mut self, id: DeclId) -> Result<Effect> {
        if let Some(effect) = &self.decls[id] {
            return Ok(effect.clone());
        }
        let (module, decl) = &self.workspace.decls[id];
        let outer = (std::mem::replace(&mut self.module, *module), std::mem::take(&mut self.locals));
        let effect = match self.workspace.def(id) {
            Some(def) if def.qualifier == Qualifier::Nondet => {
                return Err(fault(def.name.span, "`nondet` belongs inside an action"));
            }
            Some(def) => Effect { open: false, ..deeper(|| self.definition(def))? },
            None => Effect { reads: matches!(decl, Decl::Var(..)), ..Effect::default() },
        };
        (self.module, self.locals) = outer;
        Ok(self.decls[id].insert(effect).clone())
    }

    fn under(&mut self, names: impl Iterator<Item = Name>, effect: Effect, body: &Expr) -> Result<Effect> {
        let outer = self.locals.len();
        self.locals.extend(names.map(|name| (name.text, effect.clone())));
        let effect = self.effect(body);
        self.locals.truncate(outer);
        effect
    }

    fn definition(&mut self, def: &Def) -> Result<Effect> {
        let params = def.params.iter().map(|param| param.name);
        let effect = self.under(params, Effect { open: true, ..Effect::default() }, &def.body)?;
        let (needed, why) = match (effect.reads, def.params.is_empty()) {
            _ if effect.temporal => (Qualifier::Temporal, "is temporal".into()),
            _ if !effect.updates.is_empty() => (Qualifier::Action, format!("assigns {}", names(&effect))),
            (true, false) => (Qualifier::Def, "has parameters and reads variables".into()),
            (false, false) => (Qualifier::PureDef, "has parameters".into()),
            (true, true) if def.qualifier == Qualifier::PureVal => (Qualifier::Val, "reads variables".into()),
            _ => return Ok(effect),
        };
        if needed <= def.qualifier {
            return Ok(Effect { misplaced: None, ..effect });
        }
        if let Some(operator) = effect.misplaced {
            return Err(fault(
                operator.span,
                format!("`{}` cannot take an action, except in a temporal definition", operator.text),
            )
            .with_hint("combine actions with `all { }` and `any { }`, and choose values with `nondet`"));
        }
        Err(fault(
            def.name.span,
            format!("`{}` is declared `{}`, but it {why}", def.name.text, def.qualifier.keyword()),
        )
        .with_hint(format!("that takes `{}`", needed.keyword())))
    }

    fn effect(&mut self, e: &Expr) -> Result<Effect> {
        match &e.kind {
            Kind::Bool(_) | Kind::Int(_) | Kind::Str(_) => Ok(Effect::default()),
            Kind::Lambda(params, body) => {
                self.under(params.iter().map(|param| param.name), Effect { open: true, ..Effect::default() }, body)
            }
            Kind::Let(def, body) if def.qualifier == Qualifier::Nondet => {
                let mut effect = match &def.body.kind {
                    Kind::Apply(name, args) if args.len() == 1 && def.params.is_empty() && draws(*name) => {
                        self.effect(&args[0])?.into_operand(*name)
                    }
                    _ => return Err(fault(def.body.span, "a `nondet` has to be `oneOf(..)` of a set")),
                };
                effect.include(self.under([def.name].into_iter(), Effect::default(), body)?);
                Ok(effect)
            }
            Kind::Let(def, body) => {
                let effect = self.definition(def)?;
                self.under([def.name].into_iter(), effect, body)
            }
            Kind::Match(subject, arms) => {
                let mut effect = self.effect(subject)?.into_operand(Name::new("match", e.span));
                let arm = |arm: &super::ast::Arm| {
                    Ok((self.under([arm.payload].into_iter(), Effect::default(), &arm.body)?, arm.body.span))
                };
                let arms = arms.iter().map(arm).collect::<Result<_>>()?;
                effect.include(self.alternatives(arms)?);
                Ok(effect)
            }
            Kind::Apply(name, args) => deeper(|| self.application(*name, args)),
        }
    }

    fn application(&mut self, name: Name, args: &[Expr]) -> Result<Effect> {
        let mut operands = args.iter().map(|arg| Ok((self.effect(arg)?, arg.span))).collect::<Result<Vec<_>>>()?;
        let mut effect = Effect::default();
        let Some(builtin) = builtin(&name.text) else {
            effect = self.named(name)?;
            for (operand, _) in operands {
                let formula = effect.temporal;
                effect.include(if formula {
                    Effect { misplaced: None, ..operand.into_operand(name) }
                } else {
                    operand
                });
            }
            // An action's own assignments tell what it is; its arguments are then plain values.
            effect.open &= effect.updates.is_empty();
            return Ok(effect);
        };
        match builtin.form {
            _ if draws(name) => {
                return Err(fault(name.span, format!("`{}` can only be the whole of a `nondet`", name.text))
                    .with_hint("write `nondet x = S.oneOf()` and use `x`"));
            }
            Form::Assign if args.len() == 2 => {
                let shadowed = |var: &Name| self.locals.iter().any(|local| local.0 == var.text);
                let var = args[0].as_name().filter(|var| !shadowed(var));
                let target = var.and_then(|var| self.workspace.value(self.module, var.text));
                let target = target.filter(|target| matches!(self.workspace.decls[target.decl].1, Decl::Var(..)));
                let (var, target) =
                    var.zip(target).ok_or_else(|| fault(args[0].span, "only a variable can be assigned"))?;
                effect = operands.remove(1).0.into_operand(name);
                effect.updates.insert(target.clone(), var.text);
            }
            Form::Op(Op::All) => {
                for (operand, span) in operands {
                    if let Some((_, var)) = operand.updates.iter().find(|(var, _)| effect.updates.contains_key(var)) {
                        return Err(fault(span, format!("`{var}` is assigned twice")));
                    }
                    effect.include(operand);
                }
            }
            Form::Op(Op::Any | Op::Then) => effect = self.alternatives(operands)?,
            Form::Op(Op::Ite) if args.len() == 3 => {
                effect = operands.remove(0).0.into_operand(name);
                effect.include(self.alternatives(operands)?);
            }
            Form::Op(Op::Enabled) => effect.reads = true,
            Form::Op(Op::Fail | Op::Expect) | Form::Bind(Binder::Reps) | Form::Unavailable => {
                let action = usize::from(builtin.form == Form::Bind(Binder::Reps));
                for (index, (operand, _)) in operands.into_iter().enumerate() {
                    if index != action && builtin.form != Form::Unavailable && !operand.updates.is_empty() {
                        return Err(fault(args[index].span, format!("this part of `{}` cannot assign", name.text)));
                    }
                    effect.include(operand);
                }
            }
            Form::Op(op @ (Op::Always | Op::Eventually | Op::Next | Op::LeadsTo | Op::Assert)) => {
                for (operand, span) in operands {
                    if !operand.updates.is_empty() {
                        return Err(fault(span, format!("`{}` cannot take an action", name.text)));
                    }
                    effect.include(operand.into_operand(name));
                }
                effect.temporal |= op != Op::Assert && effect.reads;
            }
            Form::Op(Op::OrKeep | Op::MustChange | Op::WeakFair | Op::StrongFair) => effect.temporal = true,
            _ => operands.into_iter().for_each(|(operand, _)| effect.include(operand.into_operand(name))),
        }
        Ok(effect)
    }

    fn named(&mut self, name: Name) -> Result<Effect> {
        if let Some(local) = self.locals.iter().rfind(|local| local.0 == name.text) {
            return Ok(local.1.clone());
        }
        let Some(target) = self.workspace.value(self.module, name.text) else { return Ok(Effect::default()) };
        let mut effect = self.declaration(target.decl)?;
        effect.updates = effect.updates.into_iter().map(|(var, name)| (var.within(&target.path), name)).collect();
        Ok(effect)
    }

    /// Branches, which all have to assign the same variables.
    fn alternatives(&self, branches: Vec<(Effect, Span)>) -> Result<Effect> {
        let mut all = Effect::default();
        branches.iter().for_each(|(branch, _)| all.include(branch.clone()));
        let short = branches.iter().find(|(branch, _)| !branch.open && branch.updates.len() < all.updates.len());
        match short.filter(|_| !self.workspace.modules[self.module].is_markdown) {
            None => Ok(all),
            Some((branch, span)) => {
                all.updates.retain(|var, _| !branch.updates.contains_key(var));
                Err(fault(*span, format!("this does not assign {}, as the parts beside it do", names(&all)))
                    .with_hint("to keep a value, write `x' = x`"))
            }
        }
    }
}

fn draws(name: Name) -> bool {
    builtin(&name.text).is_some_and(|builtin| matches!(builtin.form, Form::OneOf | Form::Generate))
}

fn names(effect: &Effect) -> String {
    effect.updates.values().map(|name| format!("`{name}`")).join(", ")
}
