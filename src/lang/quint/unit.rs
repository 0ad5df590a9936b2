//! One spec's modules on their way to a model: the main module, what the command line adds, and the assumptions.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;

use super::ast::{Decl, Def, Expr, Name, Qualifier};
use super::infer::{self, Typing};
use super::lower::Lowering;
use super::modes;
use super::parser::{self, Parser};
use super::workspace::{Instance, InstanceId, ModuleId, Target, Workspace};
use crate::budget::Budget;
use crate::error::{Diagnostic, Error};
use crate::eval::{Evaluator, Halt};
use crate::files::Origin;
use crate::lang::contract::Aliases;
use crate::lang::inputs::Extras;
use crate::lang::{Selection, file_stem};
use crate::model::{Level, Value};
use crate::source::Sources;

/// In [`Evaluator::work`]. No verdict rests on an assumption, so one that takes more is passed over.
const ASSUMPTION_EFFORT: u64 = 20_000_000;

pub struct Unit {
    pub workspace: Workspace,
    pub main: ModuleId,
    /// Binds the constants that the command line gives.
    root: Option<InstanceId>,
}

impl Unit {
    /// Carries out the imports. The first module is the main one until [`Unit::select`] says otherwise.
    pub fn link(workspace: Workspace) -> Result<Unit, Error> {
        let mut unit = Unit { workspace, main: 0, root: None };
        unit.workspace.link().map_err(|error| unit.locate(error))?;
        Ok(unit)
    }

    pub fn read(path: &Path) -> Result<Unit, Error> {
        Unit::read_from(path, Origin::Disk)
    }

    pub fn read_from(path: &Path, origin: Origin) -> Result<Unit, Error> {
        let mut workspace = Workspace::new(Sources::default());
        let file = workspace.sources.add(path, origin.read(path)?);
        workspace.origin = origin;
        workspace.add_file(file).map_err(|error| error.locate(&workspace.sources))?;
        Unit::link(workspace)
    }

    pub fn locate(&self, diagnostic: Diagnostic) -> Error {
        diagnostic.locate(&self.workspace.sources)
    }

    /// Chooses the main module and binds its constants.
    pub fn select(&mut self, selection: &Selection) -> Result<(), Error> {
        let modules = &self.workspace.modules;
        let path = self.workspace.sources.path(0);
        let wanted = selection.main.clone().unwrap_or_else(|| file_stem(path));
        let own = modules.iter().filter(|module| module.name.span.file == 0);
        // An imported module is the main one only on request, or the claims of the given file would go unchecked.
        let imported = selection.main.as_deref().map(|name| self.workspace.modules_named(name));
        self.main = match (self.workspace.module_in(0, wanted.as_str().into()), imported.as_deref()) {
            (Some(main), _) | (None, Some(&[main])) => main,
            (None, None) if own.clone().count() == 1 => 0,
            _ => {
                let names = own.map(|module| module.name.text).join(", ");
                return Err(Error::new("no_main_module", format!("{} has no module `{wanted}`", path.display()))
                    .with_hint(format!("choose one with `--main`: {names}")));
            }
        };
        self.bind(&selection.constants)
    }

    pub fn bind(&mut self, constants: &[String]) -> Result<(), Error> {
        let mut overrides = Vec::new();
        for text in constants {
            let (name, value) = self.argument("--const", text, |parser| parser.binding())?;
            overrides.push((self.workspace.constant(self.main, name).map_err(|error| self.locate(error))?, value));
            if overrides.last().is_some_and(|(constant, _)| self.workspace.is_bound(constant)) {
                let message = format!("`{}` is already bound by an import", name.text);
                return Err(self
                    .locate(Diagnostic::new("name", name.span, message))
                    .with_hint("name the module that declares it with `--main`"));
            }
        }
        self.root = Some(self.workspace.instances.len());
        self.workspace.instances.push(Instance { name: "".into(), importer: self.main, overrides });
        Ok(())
    }

    /// Parses the value of a command-line flag.
    pub fn argument<T>(
        &mut self,
        flag: &str,
        text: &str,
        rule: impl FnOnce(&mut Parser) -> Result<T, Diagnostic>,
    ) -> Result<T, Error> {
        let sources = &mut self.workspace.sources;
        let file = sources.add(flag, text);
        parser::parse(sources.text(file), sources.whole(file), rule).map_err(|error| error.locate(sources))
    }

    /// The definition that an expression names, or else a new one for it.
    pub fn predicate(&mut self, qualifier: Qualifier, e: Expr) -> (String, Target) {
        let text = self.workspace.sources.text(e.span.file)[e.span.range()].to_owned();
        let named = e.as_name().and_then(|name| self.workspace.value(self.main, name.text));
        if let Some(target) = named.filter(|target| self.workspace.def(target.decl).is_some()) {
            return (text, target.clone());
        }
        let def = Def::predicate(qualifier, Name::new(&text, e.span), e);
        (text, self.workspace.add_anonymous(self.main, def))
    }

    /// The claims that the values of a flag give.
    pub fn claims(&mut self, flag: &str, texts: &[String]) -> Result<Vec<(String, Target)>, Error> {
        let mut claims = Vec::new();
        for text in texts {
            let conjuncts = self.argument(flag, text, |parser| parser.conjuncts())?;
            claims.extend(conjuncts.into_iter().map(|e| self.predicate(Qualifier::Temporal, e)));
        }
        Ok(claims)
    }

    pub(in crate::lang) fn extras(&mut self, selection: &Selection) -> Result<Extras<Target>, Error> {
        let mut values = |flag: &str, texts: &[String], make: fn(Qualifier, Name, Expr) -> Def| {
            let mut values = Vec::new();
            for text in texts {
                for e in self.argument(flag, text, |parser| parser.conjuncts())? {
                    let text = self.workspace.sources.text(e.span.file)[e.span.range()].to_owned();
                    let def = make(Qualifier::Val, Name::new(&text, e.span), e);
                    values.push((text, self.workspace.add_anonymous(self.main, def)));
                }
            }
            Ok::<_, Error>(values)
        };
        Ok(Extras {
            inputs: values("--input", &selection.inputs, Def::new)?,
            assumptions: values("--assume", &selection.assumptions, Def::predicate)?,
            observed: values("--observe", &selection.observed, Def::new)?,
        })
    }

    /// The predicate that `--inductive-invariant` gives.
    pub fn inductive(&mut self, selection: &Selection) -> Result<Option<(String, Target)>, Error> {
        let Some(text) = &selection.inductive else { return Ok(None) };
        let e = self.argument("--inductive-invariant", text, |parser| parser.expr())?;
        let def = Def::predicate(Qualifier::Val, Name::new(text, e.span), e);
        Ok(Some((text.clone(), self.workspace.add_anonymous(self.main, def))))
    }

    pub fn check(&self) -> Result<Typing, Error> {
        let typing = infer::infer(&self.workspace).and_then(|typing| modes::check(&self.workspace).map(|()| typing));
        typing.map_err(|error| self.locate(error))
    }

    pub fn lowering<'w>(&'w self, typing: &'w Typing) -> Lowering<'w> {
        Lowering::new(&self.workspace, typing, self.main, self.root)
    }

    pub fn aliases(&self, typing: &Typing) -> Aliases {
        let alias = |(id, (_, decl)): (usize, &(_, Decl))| match decl {
            Decl::Type(name, _, Some(_)) => Some((name.text, typing.of_alias(id, name.span).ok()?)),
            _ => None,
        };
        self.workspace.decls.iter().enumerate().filter_map(alias).collect()
    }

    /// Evaluates the `assume`s of every module instance that `lowered` draws on, and warns of those that it cannot.
    pub fn check_assumptions(
        &self,
        typing: &Typing,
        lowered: &Lowering,
        budget: &Budget,
    ) -> Result<Vec<String>, Error> {
        let mut warnings = Vec::new();
        let mut todo: Vec<_> = lowered.used.iter().cloned().chain([(self.main, Vec::new())]).collect();
        let mut instances = BTreeSet::new();
        while let Some((module, path)) = todo.pop() {
            if instances.insert((module, path.clone())) {
                todo.extend(self.workspace.modules[module].uses.iter().map(|&used| (used, path.clone())));
            }
        }
        for (decl, (module, declared)) in self.workspace.decls.iter().enumerate() {
            let Decl::Assume(assumption) = declared else { continue };
            for (_, path) in instances.iter().filter(|instance| instance.0 == *module) {
                let mut lowering = self.lowering(typing);
                // An assumption about constants that nothing binds or reads constrains nothing.
                let Ok(def) = lowering.def(&Target { decl, path: path.clone() }) else { continue };
                let mut evaluator = Evaluator::new(&lowering.program, budget);
                evaluator.limit_work(ASSUMPTION_EFFORT);
                let is_constant = lowering.program.defs[def].body.level == Level::Constant;
                let why = match is_constant.then(|| evaluator.evaluate(def).map_err(|halt| *halt)) {
                    Some(Ok(Value::Bool(false))) => "is false".to_owned(),
                    Some(Err(Halt::Error(_, why))) => format!("fails: {why}"),
                    Some(Ok(_)) => continue,
                    _ => {
                        let place = self.workspace.sources.place(assumption.body.span);
                        warnings.push(format!("{place}: this assumption could not be evaluated, and may be false"));
                        continue;
                    }
                };
                let message = format!("this assumption {why} for the given constants");
                return Err(self.locate(Diagnostic::new("false_assumption", assumption.body.span, message)));
            }
        }
        warnings.dedup();
        Ok(warnings)
    }
}
