//! The model as a TLA+ module. A report holds the digest of this text, so all that a verdict depends on is in it.
//!
//! TLC evaluates lazily and in an order of its own. Where that could hide a run-time error or change a result, the
//! module spells out the model's order.

mod expr;
mod names;
pub mod value;

use std::collections::BTreeSet;
use std::fmt::Write;

use itertools::Itertools;

use self::expr::Printer;
use self::names::{Names, escaped, letters, string};
use crate::model::{DefId, Expr, Level, Model, Program, Property};
use crate::spec::{Check, Required, Spec};

/// Quint's operators that TLA+ lacks or defines otherwise, a paragraph for each. A module has those that it uses.
const PRELUDE: &str = include_str!("prelude.tla");
pub const END: &str = "====\n";

/// The global names of a module, and its text.
pub struct Translation<'p> {
    program: &'p Program,
    pub vars: Vec<String>,
    /// For each definition, its name as part of a step and as part of the initial action, where it is used so.
    defs: Vec<[Option<String>; 2]>,
    /// Whether an action keeps the variables that it does not assign.
    framed: bool,
    names: Names<'static>,
    /// The module but for its last line.
    pub text: String,
}

impl<'p> Translation<'p> {
    /// A module with `Init`, `Next`, `Spec` and the definitions `roots`.
    pub fn new(name: &str, model: &'p Model, roots: impl IntoIterator<Item = DefId>) -> Translation<'p> {
        let (program, mut names) = (&model.program, Names::default());
        let is_action = |def: DefId| program.defs[def].body.level == Level::Action;
        let in_steps = program.reachable(roots.into_iter().chain([model.step])).into_iter().map(|def| (def, false));
        let at_first = program.reachable([model.init]).into_iter().map(|def| (def, is_action(def)));
        let used: BTreeSet<_> = in_steps.chain(at_first).collect();
        let vars = program.vars.iter().map(|var| names.fresh(&var.name)).collect();
        let mut defs = vec![[None, None]; program.defs.len()];
        for &(def, initial) in &used {
            defs[def][usize::from(initial)] = Some(names.fresh(&program.defs[def].name));
        }
        let this = Translation { program, vars, defs, framed: model.control.is_some(), names, text: String::new() };

        let definition = |&(def, initial): &(DefId, bool)| Printer::new(&this, def, initial).definition() + "\n\n";
        let mut body: String = used.iter().map(definition).collect();
        let kept = this.frame(&program.defs[model.step].body);
        let (init, step) = (this.name_as(model.init, true), this.name(model.step));
        // TLC has no state without a variable.
        let (vars, first, kept) = match this.vars.is_empty() {
            true => ("QuintIdle".into(), " /\\ QuintIdle = 0", " /\\ UNCHANGED QuintIdle".into()),
            false => (this.vars.join(", "), "", kept),
        };
        writeln!(body, "Init == {init}{first}\nNext == {step}{kept}\nSpec == Init /\\ [][Next]_vars\n").ok();

        let helpers = helpers(&body);
        let mut text = format!("---- MODULE {name} ----\nEXTENDS Integers, Sequences, FiniteSets, TLC\n\n");
        writeln!(text, "VARIABLES {vars}\nvars == <<{vars}>>\n").ok();
        if helpers.contains("QuintTexts") {
            let texts = program.texts(used.iter().map(|used| used.0), true);
            writeln!(text, "QuintTexts == <<{}>>\n", texts.into_iter().map(string).join(", ")).ok();
        }
        Translation { text: text + &helpers + &body, ..this }
    }

    /// The conjunct, if one is needed, that keeps all variables that an action does not assign.
    fn frame(&self, action: &Expr) -> String {
        let assigned = self.program.assigned(action);
        let kept = self.vars.iter().enumerate().filter(|(var, _)| !assigned.contains(var)).map(|var| var.1).join(", ");
        if kept.is_empty() { kept } else { format!(" /\\ UNCHANGED <<{kept}>>") }
    }

    pub fn name(&self, def: DefId) -> &str {
        self.name_as(def, false)
    }

    /// An action is written twice if both `Init` and `Next` use it, since only the latter primes its variables.
    fn name_as(&self, def: DefId, initial: bool) -> &str {
        self.defs[def][usize::from(initial && self.program.defs[def].body.level == Level::Action)]
            .as_deref()
            .unwrap_or_default()
    }
}

/// The paragraphs of the prelude that `body` needs, directly or through a later one.
fn helpers(body: &str) -> String {
    let mut needed = String::new();
    for paragraph in PRELUDE.trim_end().rsplit("\n\n") {
        let mut defined =
            paragraph.lines().filter(|line| line.starts_with("Quint")).filter_map(|l| l.split('(').next());
        if defined.any(|name| [body, &needed].iter().any(|text| text.contains(&format!("{name}(")))) {
            needed = format!("{paragraph}\n\n{needed}");
        }
    }
    needed
}

/// A spec's module, and the configuration that has TLC check its claims.
#[derive(Clone)]
pub struct Export {
    pub module: String,
    pub config: String,
}

pub fn export(spec: &Spec) -> Export {
    let model = &spec.model;
    let property = |claim: &Required| {
        model.claims.iter().find(|own| own.id == claim.id && claim.check.is_searched()).map(|own| own.property)
    };
    let claimed = |claim: &Required| property(claim)?.predicate();
    let (fragments, own): (Vec<_>, Vec<_>) = spec.required.iter().partition(|c| matches!(c.check, Check::Rust(_)));
    let roots = own.into_iter().filter_map(claimed).chain(spec.observations.iter().map(|observation| observation.1));
    let name = Some(letters(&spec.stem)).filter(|name| name.contains(|c: char| c.is_ascii_alphabetic()));
    let mut translation = Translation::new(name.as_deref().unwrap_or("M"), model, roots);
    let (mut module, mut config) = (std::mem::take(&mut translation.text), "SPECIFICATION Spec\n".to_owned());
    for claim in &spec.required {
        let line = match (&claim.check, claimed(claim)) {
            (Check::Rust(fragment), _) => format!("the Rust fragment {}", escaped(fragment)),
            (_, Some(def)) => {
                let keyword = if property(claim) == Some(Property::Temporal(def)) { "PROPERTY" } else { "INVARIANT" };
                writeln!(config, "{keyword} {}", translation.name(def)).ok();
                format!("{keyword} {}", translation.name(def))
            }
            (Check::State, None) => "CHECK_DEADLOCK TRUE".into(),
            _ => continue,
        };
        writeln!(module, "\\* The claim {}: {line}", escaped(&claim.id)).ok();
    }
    // The tables come last, so that `is_current` can tell the rest without running a fragment.
    for def in fragments.into_iter().filter_map(claimed) {
        translation.defs[def][0] = Some(translation.names.fresh(&model.program.defs[def].name));
        writeln!(module, "{}", Printer::new(&translation, def, false).definition()).ok();
        writeln!(config, "INVARIANT {}", translation.name(def)).ok();
    }
    let deadlock = model.claims.iter().any(|claim| claim.property == Property::NoDeadlock);
    writeln!(config, "CHECK_DEADLOCK {}", deadlock.to_string().to_uppercase()).ok();
    Export { module: module + END, config }
}

/// Whether `stored` is the `module` of a spec whose Rust fragments have not been run, but for their tables.
pub fn is_current(stored: &str, module: &str, spec: &Spec) -> bool {
    let fragments = spec.required.iter().filter(|claim| matches!(claim.check, Check::Rust(_))).count();
    let tables = module.strip_suffix(END).and_then(|head| stored.strip_prefix(head)?.strip_suffix(END));
    tables.is_some_and(|tables| tables.lines().count() <= fragments)
}
