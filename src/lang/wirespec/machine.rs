//! A state machine with its names resolved, its wildcards expanded and wirespec's static checks done.

use std::rc::Rc;

use itertools::Itertools;
use wirespec_syntax::ast::{AstEventDecl, AstLiteralValue, AstStateMachineDecl, AstTransitionDecl};

use super::Result;
use super::library::File;
use super::types::{Resolver, Ty};
use crate::error::Diagnostic;
use crate::source::Span;

pub struct Machine<'l> {
    pub name: &'l str,
    pub file: File,
    pub span: Span,
    pub states: Vec<State<'l>>,
    pub initial: usize,
    /// In the order of their first mention, which is how a `delegate` numbers them.
    pub events: Vec<Event<'l>>,
    pub transitions: Vec<Transition<'l>>,
}

pub struct State<'l> {
    pub name: &'l str,
    pub span: Span,
    pub terminal: bool,
    pub fields: Vec<Field<'l>>,
}

/// Or a parameter.
pub struct Field<'l> {
    pub name: &'l str,
    pub span: Span,
    pub ty: Ty<'l>,
    pub default: Option<&'l AstLiteralValue>,
}

pub struct Event<'l> {
    pub name: &'l str,
    pub params: Vec<Field<'l>>,
}

#[derive(Clone, Copy)]
pub struct Transition<'l> {
    pub from: usize,
    pub to: usize,
    pub event: usize,
    /// Its own `on` clause.
    pub on: &'l AstEventDecl,
    pub syntax: &'l AstTransitionDecl,
    pub span: Span,
}

pub fn invalid(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("invalid_model", span, message)
}

fn distinct<'a>(what: &str, names: impl Iterator<Item = (&'a str, Span)>) -> Result<()> {
    match names.duplicates_by(|name| name.0).next() {
        Some((name, span)) => Err(invalid(span, format!("there is already a {what} `{name}`"))),
        None => Ok(()),
    }
}

impl<'l> Machine<'l> {
    pub fn new(resolver: &mut Resolver<'l>, file: File, syntax: &'l AstStateMachineDecl) -> Result<Rc<Machine<'l>>> {
        let library = resolver.library;
        let named = |span, name| library.word(library.span(file, span), name);
        let mut field = |name: &'l str, span, ty, default| {
            let span = named(span, name);
            Ok(Field { name, span, ty: resolver.ty(file, ty, span)?, default })
        };
        let (span, mut states, mut events) = (named(syntax.span, &syntax.name), Vec::new(), Vec::new());
        for state in &syntax.states {
            let fields =
                state.fields.iter().map(|own| field(&own.name, own.span, &own.type_expr, own.default_value.as_ref()));
            let fields: Vec<_> = fields.collect::<Result<_>>()?;
            distinct("field", fields.iter().map(|field| (field.name, field.span)))?;
            states.push(State {
                name: &state.name,
                span: named(state.span, &state.name),
                terminal: state.is_terminal,
                fields,
            });
        }
        distinct("state", states.iter().map(|state| (state.name, state.span)))?;
        for event in syntax.transitions.iter().flat_map(|own| &own.events).unique_by(|event| &event.name) {
            let params = event.params.iter().map(|param| field(&param.name, param.span, &param.type_expr, None));
            let params: Vec<_> = params.collect::<Result<_>>()?;
            distinct("parameter", params.iter().map(|param| (param.name, param.span)))?;
            events.push(Event { name: &event.name, params });
        }
        let mut this = Machine { name: &syntax.name, file, span, states, initial: 0, events, transitions: Vec::new() };
        if syntax.initial_state.is_empty() {
            return Err(invalid(span, format!("`{}` has no initial state", this.name)).with_hint("add `initial NAME`"));
        }
        this.initial =
            this.state(&syntax.initial_state, library.word(library.word(span, "initial"), &syntax.initial_state))?;

        let mut wildcards = Vec::new();
        for own in &syntax.transitions {
            let (span, state) = (library.span(file, own.span), |name| this.state(name, named(own.span, name)));
            let from = (own.src_state != "*").then(|| state(&own.src_state)).transpose()?;
            let to = state(&own.dst_state)?;
            if own.events.is_empty() {
                return Err(invalid(span, "this transition has no event").with_hint("add `on NAME`"));
            }
            for on in &own.events {
                let event = this.events.iter().position(|event| event.name == on.name).unwrap_or_default();
                for (param, first) in on.params.iter().zip(&this.events[event].params) {
                    let span = named(param.span, &param.name);
                    if resolver.ty(file, &param.type_expr, span)?.width() != first.ty.width() {
                        let warning = format!("`{}` has the type that the first `on {}` gives it", param.name, on.name);
                        resolver.warnings.push((span, warning));
                    }
                }
                let transition = Transition { from: from.unwrap_or_default(), to, event, on, syntax: own, span };
                if from.is_some() { this.transitions.push(transition) } else { wildcards.push(transition) }
            }
        }
        let explicit = this.by_trigger().into_keys().collect::<rustc_hash::FxHashSet<_>>();
        for (wildcard, from) in wildcards.iter().cartesian_product(0..this.states.len()) {
            if !this.states[from].terminal && !explicit.contains(&(from, wildcard.event)) {
                this.transitions.push(Transition { from, ..*wildcard });
            }
        }
        this.check().map(|()| Rc::new(this))
    }

    pub fn state(&self, name: &str, span: Span) -> Result<usize> {
        self.states.iter().position(|state| state.name == name).ok_or_else(|| {
            Diagnostic::new("name", span, format!("`{}` has no state `{name}`", self.name))
                .suggesting(name, self.states.iter().map(|state| state.name))
        })
    }

    /// The transitions for each state and event.
    pub fn by_trigger(&self) -> indexmap::IndexMap<(usize, usize), Vec<&Transition<'l>>> {
        let mut groups = indexmap::IndexMap::<_, Vec<_>>::new();
        self.transitions.iter().for_each(|own| groups.entry((own.from, own.event)).or_default().push(own));
        groups
    }

    fn check(&self) -> Result<()> {
        let mut has_exit = vec![false; self.states.len()];
        for ((from, event), group) in self.by_trigger() {
            let (state, event) = (&self.states[from], self.events[event].name);
            has_exit[from] = true;
            if state.terminal {
                return Err(invalid(
                    group[0].span,
                    format!("the terminal state `{}` cannot have a transition", state.name),
                ));
            }
            if let Some(bare) = group.iter().rfind(|own| own.syntax.guard.is_none()).filter(|_| group.len() > 1) {
                let message =
                    format!("`{}` has several transitions on `{event}`, and this one has no guard", state.name);
                return Err(invalid(bare.span, message));
            }
        }
        let misplaced =
            |own: &&Transition| own.syntax.delegate.is_some() && (own.from != own.to || !own.syntax.actions.is_empty());
        if let Some(own) = self.transitions.iter().find(misplaced) {
            return Err(invalid(own.span, "`delegate` is allowed only on a self-loop without an action"));
        }
        match self.states.iter().zip(has_exit).find(|(state, has_exit)| !state.terminal && !has_exit) {
            Some((state, _)) => Err(invalid(state.span, format!("`{}` has no transition", state.name))
                .with_hint("give it one, or mark it `[terminal]`")),
            None => Ok(()),
        }
    }

    /// The states that the arrows, whatever their guards, do not connect to the start or to an end.
    pub fn warnings(&self) -> Vec<(Span, String)> {
        let connected = |mut todo: Vec<usize>, forward: bool| {
            let arrows =
                self.transitions.iter().map(|own| if forward { (own.from, own.to) } else { (own.to, own.from) });
            let (mut arrows, mut seen) = (arrows.into_group_map(), vec![false; self.states.len()]);
            while let Some(state) = todo.pop() {
                seen[state] = true;
                todo.extend(arrows.remove(&state).unwrap_or_default());
            }
            seen
        };
        let ends = self.states.iter().positions(|state| state.terminal).collect_vec();
        let (has_end, reached, ending) =
            (!ends.is_empty(), connected(vec![self.initial], true), connected(ends, false));
        let mut warnings = Vec::new();
        for (state, reached, ending) in itertools::izip!(&self.states, reached, ending) {
            let faults = [
                (!reached, "cannot be reached from the initial state"),
                (has_end && !ending, "cannot reach a terminal state"),
            ];
            let faults = faults.into_iter().filter(|fault| fault.0);
            warnings.extend(faults.map(|(_, fault)| (state.span, format!("`{}::{}` {fault}", self.name, state.name))));
        }
        warnings
    }
}
