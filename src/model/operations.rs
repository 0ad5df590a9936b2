//! The operations of a model: the transitions or named actions that its step chooses among.

use itertools::Itertools;

use super::{Choice, DefId, Expr, Kind, Level, Op, Program};
use crate::source::Span;

/// Beyond this many branches, the rest of a step counts as operations as it stands.
const MAX_BRANCHES: usize = 1 << 14;

#[derive(Clone, Debug)]
pub struct Operation {
    pub name: String,
    pub span: Span,
    /// The named action, if it is one.
    pub def: Option<DefId>,
    /// The ways to it: which branch is taken at each `any` of the step.
    pub paths: Vec<Vec<usize>>,
}

#[derive(Clone, Debug)]
enum Tree {
    Operation(usize),
    Any(Vec<Tree>),
}

#[derive(Clone, Debug)]
pub struct Operations {
    pub list: Vec<Operation>,
    tree: Tree,
}

/// An action without the choices and definitions in front of it.
fn core(mut e: &Expr) -> &Expr {
    while let Kind::Pick { body, .. } | Kind::Let { body, .. } = &e.kind {
        e = body;
    }
    e
}

/// The named action that a branch takes, perhaps under further conditions.
fn named(e: &Expr) -> Option<DefId> {
    match &core(e).kind {
        Kind::Call(def, _) if e.level == Level::Action => Some(*def),
        _ => guarded(e).and_then(named),
    }
}

/// The one action of an `all` whose other parts are conditions.
fn guarded(e: &Expr) -> Option<&Expr> {
    let Kind::Op(Op::All, parts) = &core(e).kind else { return None };
    parts.iter().filter(|part| part.level == Level::Action).exactly_one().ok()
}

/// Whether an action only chooses among named ones.
fn is_group(e: &Expr) -> bool {
    matches!(&core(e).kind, Kind::Op(Op::Any, branches) if branches.iter().all(|e| named(e).is_some()))
}

struct Finder<'p> {
    program: &'p Program,
    found: indexmap::IndexMap<(Option<DefId>, Span), Operation>,
    path: Vec<usize>,
    branches: usize,
}

impl Finder<'_> {
    fn tree(&mut self, e: &Expr, within: DefId) -> Tree {
        let (program, room) = (self.program, self.branches < MAX_BRANCHES);
        match &core(e).kind {
            Kind::Call(def, _) if room && e.level == Level::Action && is_group(&program.defs[*def].body) => {
                self.tree(&program.defs[*def].body, *def)
            }
            Kind::Op(Op::Any, branches) if room && e.level == Level::Action => {
                self.branches += branches.len();
                let branch = |(index, branch)| {
                    self.path.push(index);
                    let tree = crate::budget::deeper(|| self.tree(branch, within));
                    self.path.pop();
                    tree
                };
                Tree::Any(branches.iter().enumerate().map(branch).collect())
            }
            _ if let Some(choice) = guarded(e).filter(|&own| room && is_group(own)) => self.tree(choice, within),
            _ => {
                let (def, own) = (named(e), &program.defs[named(e).unwrap_or(within)]);
                let (name, span) = match self.path.last().filter(|_| def.is_none()) {
                    Some(branch) => (format!("{} #{}", own.name, branch + 1), e.span),
                    None => (own.name.to_string(), own.span),
                };
                let entry = self.found.entry((def, span));
                let index = entry.index();
                entry.or_insert(Operation { name, span, def, paths: Vec::new() }).paths.push(self.path.clone());
                Tree::Operation(index)
            }
        }
    }
}

impl Operations {
    pub fn of(program: &Program, step: DefId) -> Operations {
        let body = &program.defs[step].body;
        if body.level != Level::Action {
            return Operations { list: Vec::new(), tree: Tree::Any(Vec::new()) };
        }
        let mut finder = Finder { program, found: Default::default(), path: Vec::new(), branches: 0 };
        let tree = finder.tree(body, step);
        Operations { list: finder.found.into_values().collect(), tree }
    }

    /// The operation of a step that takes these branches.
    pub fn by_branches(&self, mut branches: impl Iterator<Item = usize>) -> Option<usize> {
        let mut tree = &self.tree;
        loop {
            match tree {
                Tree::Operation(index) => return Some(*index),
                Tree::Any(trees) => tree = trees.get(branches.next()?)?,
            }
        }
    }

    pub fn by_choices(&self, choices: &[Choice]) -> Option<usize> {
        self.by_branches(
            choices.iter().filter_map(|choice| if let Choice::Branch(n) = choice { Some(*n) } else { None }),
        )
    }
}

impl Operation {
    /// Defines the step with nothing but this operation left in it.
    pub fn define(&self, program: &mut Program, step: DefId) -> DefId {
        let at = super::At(self.span);
        let ways: Vec<_> = self.paths.iter().map(|path| restricted(program, step, path)).collect();
        program.define(&self.name, at.op(Op::Any, ways.into_iter().map(|way| at.call(program, way))))
    }
}

fn restricted(program: &mut Program, def: DefId, path: &[usize]) -> DefId {
    fn along(program: &mut Program, e: &Expr, path: &[usize]) -> Expr {
        let kind = match (&e.kind, path) {
            (Kind::Op(Op::Any, branches), [branch, rest @ ..]) => return along(program, &branches[*branch], rest),
            (Kind::Call(def, args), [_, ..]) => Kind::Call(restricted(program, *def, path), args.clone()),
            (_, [_, ..]) => e.kind.map_actions(|body| along(program, body, path)),
            _ => return e.clone(),
        };
        Expr::new(kind, e.span, &program.defs)
    }
    program.redefine(def, |program, body| along(program, body, path))
}
