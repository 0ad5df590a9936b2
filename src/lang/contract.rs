//! A model as conformance tests need it: its actions keep their parameters, and its runs are there.

use std::path::Path;

use ustr::Ustr;

use super::{Language, Selection, markdown, quint};
use crate::error::Error;
use crate::files::Origin;
use crate::model::{DefId, Program, Type};
use crate::source::Span;

/// The named types. A parameter of one is [`Type::Opaque`].
pub type Aliases = Vec<(Ustr, Type)>;

/// Actions that one call of the code carries out, in order.
#[derive(Clone, Debug)]
pub struct Primitive {
    pub name: String,
    pub actions: Vec<String>,
    pub span: Span,
}

pub struct Contract {
    /// The module, or the intent id.
    pub name: String,
    pub program: Program,
    /// The initial action and the step, if they were asked for.
    pub machine: Option<[DefId; 2]>,
    /// Those marked `@conformance`.
    pub runs: Vec<DefId>,
    pub primitives: Vec<Primitive>,
    pub aliases: Aliases,
}

impl Contract {
    /// Without `machine`, a Quint module need have no `init` and `step`.
    pub fn load(path: &Path, origin: &Origin, selection: &Selection, machine: bool) -> Result<Contract, Error> {
        match Language::of(path) {
            Some(Language::Quint) => quint::annotated::contract(path, origin, selection, machine),
            Some(Language::Markdown) => markdown::contract(path, origin, selection),
            _ => Err(Error::new("no_specs", format!("{} is no .qnt or .md file", path.display()))),
        }
    }
}
