//! The model as a TLA+ module. A report holds the digest of this text, so all that a verdict depends on is in it.

mod expr;
mod names;

use std::collections::BTreeSet;
use std::fmt::Write;

use itertools::Itertools;

use self::expr::Printer;
use self::names::{Names, escaped, letters};
use crate::model::{DefId, Expr, Kind, Level, Program, Property, VarId};
use crate::spec::{Check, Spec};

/// Quint's operators that TLA+ lacks or defines otherwise. A module has those that it uses.
const HELPERS: [(&str, &str); 7] = [
    (
        "QuintDiv",
        "QuintDiv(q__a, q__b) == IF q__b < 0 THEN (IF q__a < 0 THEN (-q__a) \\div (-q__b) ELSE -(q__a \\div (-q__b)))\n    ELSE (IF q__a < 0 THEN -((-q__a) \\div q__b) ELSE q__a \\div q__b)",
    ),
    (
        "QuintRem",
        "QuintRem(q__a, q__b) == LET q__m == IF q__b < 0 THEN -q__b ELSE q__b IN IF q__a < 0 THEN -((-q__a) % q__m) ELSE q__a % q__m",
    ),
    (
        "QuintSet",
        "QuintSet(q__f, q__k, q__v) == IF q__k \\in DOMAIN q__f THEN [q__f EXCEPT ![q__k] = q__v] ELSE q__f[q__k]",
    ),
    ("QuintOnly", "QuintOnly(q__s) == CHOOSE q__x \\in q__s : Cardinality(q__s) = 1"),
    (
        "QuintRange",
        "QuintRange(q__a, q__b) == IF q__a <= q__b THEN [q__i \\in 1..(q__b - q__a) |-> q__a + q__i - 1]\n    ELSE [q__i \\in 1..(q__a - q__b) |-> q__a - q__i + 1]",
    ),
    (
        "QuintSlice",
        "QuintSlice(q__l, q__a, q__b) == CASE 0 <= q__a /\\ q__a <= q__b /\\ q__b <= Len(q__l) -> SubSeq(q__l, q__a + 1, q__b)",
    ),
    (
        "QuintToMap",
        "QuintToMap(q__s) == [q__k \\in {q__p[1] : q__p \\in q__s} |-> (CHOOSE q__p \\in q__s : q__p[1] = q__k)[2]]",
    ),
];

/// The global names, and what each definition assigns.
struct Context<'p> {
    program: &'p Program,
    vars: Vec<String>,
    /// For each definition, its name as part of a step and as part of the initial action, where it is used so.
    defs: Vec<[Option<String>; 2]>,
    assigned: Vec<BTreeSet<VarId>>,
}

impl Context<'_> {
    fn assigns(&self, e: &Expr) -> BTreeSet<VarId> {
        let mut vars = BTreeSet::new();
        e.walk(&mut |e| match e.kind {
            Kind::Assign(var, _) => drop(vars.insert(var)),
            Kind::Call(def, _) => vars.extend(&self.assigned[def]),
            _ => {}
        });
        vars
    }

    /// An action is written twice if both `Init` and `Next` use it, since only the latter primes its variables.
    fn name(&self, def: DefId, initial: bool) -> &str {
        self.defs[def][usize::from(initial && self.program.defs[def].body.level == Level::Action)]
            .as_deref()
            .unwrap_or_default()
    }
}

pub fn module(spec: &Spec) -> String {
    let (model, program, mut names) = (&spec.model, &spec.model.program, Names::default());
    let claimed = |claim: &crate::spec::Required| match claim.check {
        Check::Temporal(def) => Some(def),
        Check::State => model
            .claims
            .iter()
            .find(|own| own.id == claim.id)
            .and_then(|own| if let Property::Invariant(def) = own.property { Some(def) } else { None }),
        _ => None,
    };
    let roots =
        spec.required.iter().filter_map(claimed).chain(spec.observations.iter().map(|observation| observation.1));
    let mut todo: Vec<_> = roots.chain([model.step]).map(|def| (def, false)).chain([(model.init, true)]).collect();
    let mut used = BTreeSet::new();
    while let Some((def, initial)) = todo.pop() {
        let (body, initial) = (&program.defs[def].body, initial && program.defs[def].body.level == Level::Action);
        if used.insert((def, initial)) {
            body.walk(&mut |e| {
                todo.extend(if let Kind::Call(callee, _) = e.kind { Some((callee, initial)) } else { None })
            });
        }
    }
    let vars = program.vars.iter().map(|var| names.fresh(&var.name)).collect();
    let mut context = Context { program, vars, defs: vec![[None, None]; program.defs.len()], assigned: Vec::new() };
    program.defs.iter().for_each(|def| context.assigned.push(context.assigns(&def.body)));
    used.iter().for_each(|&(def, initial)| {
        context.defs[def][usize::from(initial)] = Some(names.fresh(&program.defs[def].name))
    });

    let mut body = String::new();
    for &(def, initial) in &used {
        writeln!(body, "{}\n", Printer::new(&context, &names, def, initial).definition()).ok();
    }
    let kept = (0..program.vars.len())
        .filter(|var| !context.assigned[model.step].contains(var))
        .map(|var| &context.vars[var])
        .join(", ");
    let kept = if kept.is_empty() { kept } else { format!(" /\\ UNCHANGED <<{kept}>>") };
    let (init, step) = (context.name(model.init, true), context.name(model.step, false));
    writeln!(body, "Init == {init}\nNext == {step}{kept}\nSpec == Init /\\ [][Next]_vars\n").ok();

    let name = Some(letters(&spec.stem))
        .filter(|name| name.contains(|c: char| c.is_ascii_alphabetic()))
        .unwrap_or_else(|| "M".into());
    let mut text = format!("---- MODULE {name} ----\nEXTENDS Integers, Sequences, FiniteSets, TLC\n\n");
    if !context.vars.is_empty() {
        writeln!(text, "VARIABLES {}", context.vars.join(", ")).ok();
    }
    writeln!(text, "vars == <<{}>>\n", context.vars.join(", ")).ok();
    text.extend(HELPERS.iter().filter(|helper| body.contains(helper.0)).map(|helper| format!("{}\n\n", helper.1)));
    text += &body;
    for claim in &spec.required {
        let line = match (&claim.check, claimed(claim)) {
            (Check::Rust(fragment), _) => format!("the Rust fragment {}", escaped(fragment)),
            (Check::Temporal(_), Some(def)) => format!("PROPERTY {}", context.name(def, false)),
            (_, Some(def)) => format!("INVARIANT {}", context.name(def, false)),
            (Check::State, None) => "CHECK_DEADLOCK TRUE".into(),
            _ => continue,
        };
        writeln!(text, "\\* The claim {}: {line}", escaped(&claim.id)).ok();
    }
    text + "====\n"
}
