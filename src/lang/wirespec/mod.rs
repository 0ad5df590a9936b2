//! The state machines of wirespec. Its own crate parses them; each becomes a spec with one variable.

mod choice;
mod claims;
mod expr;
mod library;
mod lower;
mod machine;
mod step;
mod types;

use std::rc::Rc;

use itertools::Itertools;
use wirespec_syntax::ast::{AstAnnotationArg, AstLiteralValue, AstStateMachineDecl, AstTopItem};

use self::library::Library;
use self::lower::{Lowering, STATE};
use self::machine::{Machine, invalid};
use self::step::Aim;
use self::types::{Resolver, Ty};
use super::quint::add_claim;
use super::{Input, InputSet, Selection, file_stem};
use crate::error::{Diagnostic, Error, nearest};
use crate::model::{At, Model, Op};
use crate::source::Span;
use crate::spec::{Arrow, Check, Diagram, Required, Spec, ValueBound};

const DEFAULT_BOUND: u64 = 3;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The machines of a file. It is checked as a whole, so an error in one leaves none.
pub fn load(input: &Input, selection: &Selection) -> std::result::Result<InputSet, Error> {
    let Selection { init, step, invariants, temporal, inductive, inputs, assumptions, observed, .. } = selection;
    if [init, step, inductive].iter().any(|flag| flag.is_some())
        || [invariants, temporal, inputs, assumptions, observed].iter().any(|flag| !flag.is_empty())
    {
        let message = format!("{} takes no flags that are written in Quint", input.path.display());
        return Err(Error::new("usage", message).with_hint(if observed.is_empty() {
            "state a claim in the machine, with `verify property`"
        } else {
            "leave out `--observe`; the whole machine is observed"
        }));
    }
    let (library, mut set) = (Library::read(&input.path)?, InputSet::default());
    let machines = library
        .items(0)
        .iter()
        .filter_map(|item| if let AstTopItem::StateMachine(own) = item { Some(own) } else { None });
    let (mut resolver, mut stems) = (Resolver::new(&library), rustc_hash::FxHashSet::default());
    for syntax in machines.filter(|own| selection.main.as_ref().is_none_or(|main| *main == own.name)) {
        let span = library.word(library.span(0, syntax.span), &syntax.name);
        let spec = match stems.insert(&syntax.name) {
            true => {
                resolver.machine(0, syntax, span).and_then(|machine| spec(&mut resolver, &machine, syntax, selection))
            }
            false => Err(invalid(span, format!("there is already a machine `{}`", syntax.name))),
        };
        let stem = format!("{}_{}", file_stem(&input.path), syntax.name);
        set.specs.push(Spec {
            stem,
            path: input.path.clone(),
            ..spec.map_err(|error| error.locate(&library.sources))?
        });
    }
    if set.specs.is_empty() {
        let named = selection.main.as_ref().map(|main| format!(" `{main}`")).unwrap_or_default();
        let why = format!("{} has no state machine{named}", input.path.display());
        if input.named { return Err(Error::new("no_specs", why)) } else { set.warnings.push(why) }
    }
    let warning = |(span, text)| format!("{}: {text}", library.sources.place(span));
    set.warnings.extend(resolver.warnings.into_iter().unique().map(warning));
    Ok(set)
}

/// The `N` of `@verify(bound = N)`.
fn annotated_bound(syntax: &AstStateMachineDecl, span: Span) -> Result<u64> {
    let is_slip = |name: &&String| *name != "verify" && nearest(name, ["verify"]).is_some();
    if let Some(name) = syntax.annotations.iter().map(|own| &own.name).find(is_slip) {
        return Err(invalid(span, format!("`@{name}` would be ignored")).with_hint("write `@verify`"));
    }
    let arguments = syntax.annotations.iter().filter(|own| own.name == "verify").flat_map(|own| &own.args);
    match arguments.at_most_one() {
        Ok(None) => Ok(DEFAULT_BOUND),
        Ok(Some(AstAnnotationArg::NamedValue { name, value: AstLiteralValue::Int(n @ 1..) })) if name == "bound" => {
            Ok(*n as u64)
        }
        _ => Err(invalid(span, "`@verify` takes one `bound = N`, with an N of at least 1")),
    }
}

fn spec<'l>(
    resolver: &mut Resolver<'l>,
    machine: &Rc<Machine<'l>>,
    syntax: &'l AstStateMachineDecl,
    selection: &Selection,
) -> Result<Spec> {
    let (at, bound) =
        (At(machine.span), selection.bound.unwrap_or(ValueBound::Below(annotated_bound(syntax, machine.span)?)));
    resolver.warnings.extend(machine.warnings());
    let (mut lowering, mut calls) = (Lowering::new(resolver, bound), Vec::new());
    lowering.program.declare("state", Ty::machine(machine).lowered(), at.0);
    // A wildcard is one operation, however many states it leaves.
    for group in machine.transitions.chunk_by(|a, b| std::ptr::eq(a.on, b.on)) {
        let (at, take) =
            (At(group[0].span), |own| lowering.transition(machine, own, at.var(STATE), "", Aim::Take(&|new| new)));
        let ways: Vec<_> = group.iter().map(take).try_collect()?;
        let action = <[_; 1]>::try_from(ways).map_or_else(|ways| at.op(Op::Any, ways), |[only]| only);
        let def = lowering.define(machine.events[group[0].event].name, action);
        calls.push(at.call(&lowering.program, def));
    }
    let step = lowering.define("step", at.op(Op::Any, calls));
    let claims = lowering.claims(machine, &syntax.verify_declarations, step, selection.deadlock)?;
    // Only now is it known which fields are read.
    let mut choices = Vec::new();
    let start = at.assign(STATE, lowering.start(machine, "", &mut choices)?);
    let init = lowering.define("init", choices.iter().rfold(start, |body, choice| choice.pick(body)));

    let (mut model, mut required) =
        (Model { program: lowering.program, init, step, control: Some(STATE), claims: Vec::new() }, Vec::new());
    for def in claims {
        let (id, span) = (model.program.defs[def].name.to_string(), model.program.defs[def].span);
        add_claim(&mut model, &id, def, false)?;
        required.push(Required { id, check: Check::State, span });
    }
    model.add_built_in_claims(false);
    let arrow = |own: &machine::Transition| Arrow {
        id: machine.events[own.event].name.into(),
        from: own.from,
        to: own.to,
        prose_guard: false,
    };
    let diagram = Some(Diagram {
        states: machine.states.iter().map(|state| state.name.into()).collect(),
        spans: machine.states.iter().map(|state| state.span).collect(),
        initial: machine.initial,
        arrows: machine.transitions.iter().map(arrow).collect(),
    });
    let is_built_in = |id: &String| ["TypeOK", "NoDeadlock"].contains(&&**id) || id.starts_with("GuardExclusive_");
    let built_in = required.iter().map(|claim| claim.id.clone()).filter(is_built_in).collect();
    Ok(Spec { built_in, diagram, value_bound: Some(bound), ..Spec::new(machine.name, model, required) })
}
