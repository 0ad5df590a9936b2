//! Modules and what each name in them refers to, across imports, exports, instances and files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ustr::{Ustr, UstrMap};

use super::ast::{self, Decl, Def, Expr, Import, Name, Selection};
use super::builtins::builtin;
use super::parser::{self, Parser};
use crate::error::Diagnostic;
use crate::files::Origin;
use crate::source::Sources;

pub type ModuleId = usize;
pub type DeclId = usize;
pub type InstanceId = usize;

/// The longest chain of imports.
const MAX_IMPORT_DEPTH: usize = 200;
/// The most names in one module's scope; qualified re-exports can double them at each level.
const MAX_NAMES: usize = 200_000;

/// A declaration, and the instances through which it is seen, outermost first.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target {
    pub decl: DeclId,
    pub path: Vec<InstanceId>,
}

impl Target {
    /// The same declaration as seen from outside `outer`.
    pub fn within(&self, outer: &[InstanceId]) -> Target {
        Target { decl: self.decl, path: [outer, &self.path].concat() }
    }
}

#[derive(Clone, Debug)]
struct Entry {
    target: Target,
    exported: bool,
}

pub struct Module {
    pub name: Name,
    pub is_markdown: bool,
    /// The modules that it imports without making an instance.
    pub uses: Vec<ModuleId>,
    values: UstrMap<Entry>,
    types: UstrMap<Entry>,
    imports: Vec<Import>,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Declared,
    Importing,
    Complete,
}

pub struct Instance {
    pub name: Ustr,
    pub importer: ModuleId,
    pub overrides: Vec<(Target, Expr)>,
}

#[derive(Default)]
pub struct Workspace {
    pub sources: Sources,
    pub origin: Origin,
    pub modules: Vec<Module>,
    pub decls: Vec<(ModuleId, Decl)>,
    pub instances: Vec<Instance>,
    files: BTreeMap<PathBuf, u32>,
    /// The `from`s whose files may not have been read yet.
    unread: Vec<Name>,
}

type Result<T> = std::result::Result<T, Diagnostic>;

impl Workspace {
    pub fn new(sources: Sources) -> Workspace {
        Workspace { sources, ..Workspace::default() }
    }

    /// Parses a file of `sources` and declares its modules.
    pub fn add_file(&mut self, file: u32) -> Result<()> {
        self.files.extend(self.origin.identify(self.sources.path(file)).map(|path| (path, file)));
        let modules = parser::parse(self.sources.text(file), self.sources.whole(file), Parser::modules)?;
        modules.into_iter().try_for_each(|module| self.add_module(module).map(drop))
    }

    pub fn add_module(&mut self, module: ast::Module) -> Result<ModuleId> {
        let ast::Module { name, decls, imports, is_markdown } = module;
        if self.module_in(name.span.file, name.text).is_some() {
            return Err(Diagnostic::new("name", name.span, format!("there is already a module `{}`", name.text)));
        }
        let (id, values, types) = (self.modules.len(), UstrMap::default(), UstrMap::default());
        self.unread.extend(imports.iter().filter_map(|import| import.from));
        self.modules.push(Module { name, is_markdown, uses: vec![], values, types, imports, stage: Stage::Declared });
        for decl in decls {
            let name = match &decl {
                Decl::Assume(_) => None,
                Decl::Const(name, _) | Decl::Var(name, _) | Decl::Type(name, ..) | Decl::Def(Def { name, .. }) => {
                    Some(*name)
                }
            };
            self.decls.push((id, decl));
            if let Some(name) = name {
                refuse_builtin(name)?;
                self.enter(id, name, Target { decl: self.decls.len() - 1, path: Vec::new() }, true)?;
            }
        }
        Ok(id)
    }

    /// Adds a definition that is in a module's scope but has no name there.
    pub fn add_anonymous(&mut self, module: ModuleId, def: Def) -> Target {
        self.decls.push((module, Decl::Def(def)));
        Target { decl: self.decls.len() - 1, path: Vec::new() }
    }

    /// Lets a module call a definition by a name, unless that means something else there.
    pub fn offer(&mut self, module: ModuleId, name: Name, target: &Target) {
        if refuse_builtin(name).is_ok() {
            self.modules[module].values.entry(name.text).or_insert(Entry { target: target.clone(), exported: false });
        }
    }

    /// Carries out all imports, reading the files that they name.
    pub fn link(&mut self) -> Result<()> {
        let mut next = 0;
        while next < self.modules.len() {
            self.complete(next, 0)?;
            next += 1;
        }
        Ok(())
    }

    pub fn module_in(&self, file: u32, name: Ustr) -> Option<ModuleId> {
        self.modules.iter().position(|module| module.name.span.file == file && module.name.text == name)
    }

    pub fn modules_named(&self, name: &str) -> Vec<ModuleId> {
        (0..self.modules.len()).filter(|&id| self.modules[id].name.text == name).collect()
    }

    pub fn value(&self, module: ModuleId, name: Ustr) -> Option<&Target> {
        self.modules[module].values.get(&name).map(|entry| &entry.target)
    }

    pub fn type_named(&self, module: ModuleId, name: Ustr) -> Option<DeclId> {
        self.modules[module].types.get(&name).map(|entry| entry.target.decl)
    }

    pub fn type_names(&self, module: ModuleId) -> impl Iterator<Item = &str> {
        self.modules[module].types.keys().map(|name| name.as_str())
    }

    /// All that a module can name, in the order of declaration.
    pub fn values(&self, module: ModuleId) -> Vec<(Ustr, &Target)> {
        let mut all: Vec<_> = self.modules[module].values.iter().map(|(name, entry)| (*name, &entry.target)).collect();
        all.sort_by_key(|&(name, target)| (target, name.len(), name));
        all
    }

    pub fn def(&self, decl: DeclId) -> Option<&Def> {
        match &self.decls[decl].1 {
            Decl::Def(def) | Decl::Assume(def) => Some(def),
            _ => None,
        }
    }

    /// The name that Quint gives in traces and test results: an instance's members carry its importer and its name.
    pub fn qualified(&self, name: Ustr, path: &[InstanceId]) -> String {
        let importer = path.first().map(|&first| self.modules[self.instances[first].importer].name.text);
        let parts = importer.into_iter().chain(path.iter().map(|&instance| self.instances[instance].name));
        itertools::join(parts.chain([name]), "::")
    }

    fn complete(&mut self, id: ModuleId, depth: usize) -> Result<()> {
        if self.modules[id].stage == Stage::Complete {
            return Ok(());
        }
        self.modules[id].stage = Stage::Importing;
        // What this module calls each thing that it imported, for `export` to refer to.
        let mut aliases: UstrMap<(ModuleId, Vec<InstanceId>)> = UstrMap::default();
        let mut imports = std::mem::take(&mut self.modules[id].imports);
        imports.sort_by_key(|import| import.export);
        for Import { export, module, overrides, selection, from } in imports {
            let (source, mut path) = match aliases.get(&module.text).filter(|_| export) {
                Some(alias) => alias.clone(),
                None => (self.find_module(module, from, depth)?, Vec::new()),
            };
            let alias = if let Selection::Qualified(alias) = selection { alias.text } else { module.text };
            if let Some(overrides) = overrides {
                let bind = |(name, value)| Ok((self.constant(source, name)?, value));
                super::infer::distinct(overrides.iter().map(|binding| binding.0))?;
                let overrides = overrides.into_iter().map(bind).collect::<Result<_>>()?;
                self.instances.push(Instance { name: alias, importer: id, overrides });
                path.push(self.instances.len() - 1);
            } else if path.is_empty() {
                self.modules[id].uses.push(source);
            }
            self.copy(source, &path, selection, module, id, export)?;
            aliases.insert(alias, (source, path));
        }
        self.modules[id].stage = Stage::Complete;
        Ok(())
    }

    pub fn constant(&self, module: ModuleId, name: Name) -> Result<Target> {
        let is_constant = |target: &Target| matches!(self.decls[target.decl].1, Decl::Const(..));
        self.value(module, name.text).filter(|target| is_constant(target)).cloned().ok_or_else(|| {
            let message = match self.value(module, name.text) {
                Some(_) => format!("`{}` is not declared with `const`", name.text),
                None => format!("`{}` has no constant `{}`", self.modules[module].name.text, name.text),
            };
            let constants = self.values(module).into_iter().filter(|(_, target)| is_constant(target));
            Diagnostic::new("name", name.span, message).suggesting(&name.text, constants.map(|(name, _)| name.as_str()))
        })
    }

    /// Whether one of the instances through which a constant is seen gives it a value.
    pub fn is_bound(&self, constant: &Target) -> bool {
        let mut overrides = constant.path.iter().flat_map(|&instance| &self.instances[instance].overrides);
        overrides.any(|(bound, _)| bound.decl == constant.decl)
    }

    fn find_module(&mut self, name: Name, from: Option<Name>, depth: usize) -> Result<ModuleId> {
        let file = from.map_or(Ok(name.span.file), |from| self.load(from))?;
        let id = self.module_in(file, name.text).map_or_else(|| self.module_anywhere(name), Ok)?;
        if self.modules[id].stage == Stage::Importing {
            return Err(Diagnostic::new("name", name.span, format!("`{}` imports itself, in a cycle", name.text)));
        }
        if depth >= MAX_IMPORT_DEPTH {
            return Err(Diagnostic::new("limit", name.span, format!("imports nest more than {MAX_IMPORT_DEPTH} deep")));
        }
        self.complete(id, depth + 1).map(|()| id)
    }

    /// As in Quint, a module can be named once any import reads its file.
    fn module_anywhere(&mut self, name: Name) -> Result<ModuleId> {
        while let Some(from) = self.unread.pop() {
            self.load(from)?;
        }
        let refuse = |message: String| {
            Diagnostic::new("name", name.span, message).with_hint("a module in another file needs `from \"./file\"`")
        };
        match self.modules_named(&name.text)[..] {
            [only] => Ok(only),
            [] => Err(refuse(format!("there is no module `{}`", name.text))
                .suggesting(&name.text, self.modules.iter().map(|module| module.name.text.as_str()))),
            _ => Err(refuse(format!("several files have a module `{}`", name.text))),
        }
    }

    fn load(&mut self, from: Name) -> Result<u32> {
        let importer = self.sources.path(from.span.file);
        let relative = format!("{}.qnt", from.text.trim_start_matches("./"));
        let path = importer.parent().unwrap_or(importer).join(relative);
        if let Some(&file) = self.origin.identify(&path).and_then(|path| self.files.get(&path)) {
            return Ok(file);
        }
        let text = self.origin.read(&path).map_err(|error| {
            Diagnostic::new(error.label, from.span, error.message)
                .with_hint("the path is relative to this file and leaves out `.qnt`")
        })?;
        let file = self.sources.add(path, text);
        self.add_file(file).map(|()| file)
    }

    fn copy(
        &mut self,
        source: ModuleId,
        path: &[InstanceId],
        selection: Selection,
        at: Name,
        into: ModuleId,
        export: bool,
    ) -> Result<()> {
        let offered = self.modules[source].values.iter().chain(&self.modules[source].types);
        let offered = offered.filter(|(_, entry)| entry.exported);
        let rename = |name: Ustr| match selection {
            Selection::All => Some(name),
            Selection::One(wanted) => (wanted.text == name).then_some(name),
            Selection::Qualified(prefix) => Some(format!("{}::{name}", prefix.text).into()),
        };
        let mut chosen: Vec<_> =
            offered.clone().filter_map(|(name, entry)| Some((entry.target.within(path), rename(*name)?))).collect();
        if let (Selection::One(wanted), true) = (selection, chosen.is_empty()) {
            return Err(Diagnostic::new("name", wanted.span, format!("`{}` has no `{}`", at.text, wanted.text))
                .suggesting(&wanted.text, offered.map(|(name, _)| name.as_str())));
        }
        if chosen.len() + self.modules[into].values.len() > MAX_NAMES {
            return Err(Diagnostic::new("limit", at.span, format!("more than {MAX_NAMES} names are in scope")));
        }
        chosen.sort();
        chosen.into_iter().try_for_each(|(target, text)| self.enter(into, Name { text, span: at.span }, target, export))
    }

    fn enter(&mut self, module: ModuleId, name: Name, target: Target, exported: bool) -> Result<()> {
        let decl = &self.decls[target.decl].1;
        let module = &mut self.modules[module];
        let table = if matches!(decl, Decl::Type(..)) { &mut module.types } else { &mut module.values };
        let entry = table.entry(name.text).or_insert_with(|| Entry { target: target.clone(), exported });
        let known = &entry.target;
        // One declaration may arrive by several routes; only a variable or constant of two instances is two things.
        let two_instances = !known.path.is_empty() && !target.path.is_empty() && known.path != target.path;
        if known.decl != target.decl || two_instances && matches!(decl, Decl::Var(..) | Decl::Const(..)) {
            return Err(Diagnostic::new("name", name.span, format!("`{}` is defined twice", name.text))
                .with_hint("rename one of them, or import with `as`"));
        }
        if known.path.is_empty() {
            entry.target = target;
        }
        entry.exported |= exported;
        Ok(())
    }
}

pub fn refuse_builtin(name: Name) -> Result<()> {
    match builtin(&name.text) {
        Some(_) => {
            Err(Diagnostic::new("name", name.span, format!("`{}` is built in and cannot be redefined", name.text)))
        }
        None => Ok(()),
    }
}
