//! Each operation from an arbitrary state that meets the invariants.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::guards::{Part, Waivable};
use super::{Category, Result, Session, quoted, show_state};
use crate::budget::Undecided;
use crate::circuit::action::{Leaf, Splitting};
use crate::circuit::flatten::Flattener;
use crate::circuit::graph::{Bit, NodeId, Num, Wire};
use crate::circuit::substitute::{Substitution, Unbound};
use crate::circuit::symbol::Sym;
use crate::engine::smt::unroll::{decode, one_step};
use crate::eval::{Evaluator, Label};
use crate::model::{State, Value};
use crate::report::itf;

/// Into how many cases the picks of two operations are split to compare them, and how many wide ones are matched up.
const CASES: usize = 256;
const MATCHED_INPUTS: usize = 4;
/// How many reachable states are tried as the start of a violation.
const SAMPLES: usize = 48;
/// A solver carries the terms of all earlier queries, so after this many operations it is replaced.
const SOLVER_LIFE: usize = 128;

/// An operation from the arbitrary state.
struct Step<'w> {
    own: &'w Waivable,
    leaf: Leaf,
    next: Vec<Sym>,
}

/// An operation that changes something, and an example of that.
struct Live<'w>(&'w Waivable, State, State);

impl Session<'_> {
    /// `consistent` says that some state meets the invariants, and `all` that none of them is left out.
    pub(super) fn operations(&mut self, operations: &[Waivable], consistent: bool, all: bool, prose: &BTreeSet<&str>) {
        let mut live: Vec<Live> = Vec::new();
        for (number, own) in operations.iter().enumerate() {
            if number % SOLVER_LIFE == 0 && operations.len() > SOLVER_LIFE {
                self.restart();
            }
            self.about(&own.operation.name, own.operation.span, |this| {
                this.focus(own.source)?;
                let step = this.step(own)?;
                if !this.can_be_taken(&step, consistent)? || !consistent {
                    return Ok(());
                }
                let broken = this.broken(&step)?;
                if this.preserves(&step, &broken)? && all {
                    this.overstrong(&step, &broken)?;
                }
                // Prose may tell such an operation from another, or say what it is for.
                if !prose.contains(&*own.operation.name)
                    && let Some(own) = this.effect(&step)?
                {
                    live.extend((!this.is_duplicate(&own, &live)?).then_some(own));
                }
                Ok(())
            });
        }
    }

    fn step<'w>(&mut self, own: &'w Waivable) -> Result<Step<'w>> {
        let (_, leaf) = one_step(&mut self.symbols, &self.state, own.def, None)?;
        Ok(Step { own, next: self.after(&leaf), leaf })
    }

    fn after(&self, leaf: &Leaf) -> Vec<Sym> {
        let mut next = self.state.clone();
        leaf.updates.iter().for_each(|&(var, value)| next[var] = value);
        next
    }

    /// That just these parts of the guard are waived.
    fn waiving(&mut self, step: &Step, waived: impl Fn(usize) -> bool) -> Bit {
        let waivers = &self.state[self.task.model.program.vars.len()..][..step.own.parts.len()];
        let each =
            waivers.iter().enumerate().map(|(part, &waiver)| self.symbols.bit(waiver) ^ !waived(part)).collect_vec();
        self.symbols.graph.all(each)
    }

    fn valid(&mut self) -> Bit {
        self.symbols.graph.all(self.invariants.iter().map(|own| own.holds))
    }

    /// That the state meets the invariants and the operation is taken as it is written.
    fn taken(&mut self, step: &Step) -> [Bit; 3] {
        [self.valid(), self.waiving(step, |_| false), step.leaf.guard]
    }

    fn can_be_taken(&mut self, step: &Step, consistent: bool) -> Result<bool> {
        let (Waivable { operation, parts, other_reads, .. }, [_, strict, guard]) = (step.own, self.taken(step));
        let invariants = if consistent { self.invariants.clone() } else { Vec::new() };
        let Some((against, mut certain)) = self.conflict(&[strict, guard], &invariants)? else { return Ok(true) };
        let program = self.symbols.program;
        if certain && self.record.is_bounded(&program.reads(&program.defs[step.own.plain].body)) {
            // It is still certain if the parts that read no collection are enough.
            let bounded = parts.iter().map(|part| self.record.is_bounded(&part.reads)).collect_vec();
            let given = [self.waiving(step, |part| bounded[part]), self.symbols.graph.or(guard, step.leaf.error)];
            certain = !self.record.is_bounded(other_reads)
                && !self.possible(against.iter().map(|own| own.holds).chain(given))?;
        }
        let (name, ids) = (&operation.name, against.iter().map(|own| &*own.id).collect_vec());
        let (category, message) = match ids.is_empty() {
            true => (Category::UnsatisfiablePrecondition, format!("no state lets `{name}` be taken")),
            false => (
                Category::UnreachableOperation,
                format!("`{name}` can be taken only in states that break {}", quoted(&ids)),
            ),
        };
        let finding = self.record.add_negative(certain, category, &[name], operation.span, message);
        finding.evidence.extend((!ids.is_empty()).then(|| ("invariants".into(), ids.into())));
        Ok(false)
    }

    /// For each invariant, when the next state breaks it though the first did not.
    fn broken(&mut self, step: &Step) -> Result<Vec<Bit>> {
        let mut flattener = Flattener::new(&mut self.symbols, &step.next);
        let broken = |own: &super::Invariant| {
            flattener.violation(own.def).map(|bit| if bit == !own.holds { Bit::FALSE } else { bit })
        };
        self.invariants.iter().map(broken).collect()
    }

    fn preserves(&mut self, step: &Step, broken: &[Bit]) -> Result<bool> {
        let (taken, mut open) = (self.taken(step), broken.to_vec());
        loop {
            let some = self.symbols.graph.any(open.iter().copied());
            let Some(mut solution) = self.solve(taken.into_iter().chain([some]))? else { return Ok(open == broken) };
            let which = open
                .iter()
                .position(|&bit| solution.bit(&mut self.symbols.graph, bit) == Bit::TRUE)
                .unwrap_or_default();
            let sampled = self.is_sampled()?;
            let reachable =
                self.solve(taken.into_iter().chain([std::mem::replace(&mut open[which], Bit::FALSE), sampled]))?;
            self.violation(step, which, reachable.unwrap_or(solution))?;
        }
    }

    /// That the state is one that a short run reached.
    fn is_sampled(&mut self) -> Result<Bit> {
        let (states, mut each) = (&self.reach.states, Vec::new());
        let state = self.symbols.product(None, self.state[..self.task.model.program.vars.len()].to_vec());
        for sample in states.iter().step_by(states.len().div_ceil(SAMPLES).max(1)) {
            let sample = self.symbols.constant(&Value::Tuple(sample.as_slice().into()))?;
            each.push(self.symbols.equal(state, sample)?);
        }
        Ok(self.symbols.graph.any(each))
    }

    /// Reports a violation, once the evaluator has confirmed it.
    fn violation(&mut self, step: &Step, which: usize, mut solution: Substitution) -> Result<()> {
        let (model, before) = (self.task.model, self.concrete(&self.state.clone(), &mut solution)?);
        let choices = decode(&mut self.symbols, &step.leaf.decisions, |graph, wire| solution.wire(graph, wire));
        let (mut evaluator, mut label) = (Evaluator::new(self.symbols.program, self.task.budget), Label::default());
        evaluator.enter(before.iter().cloned());
        let valid = model.claims.iter().all(|claim| match claim.property {
            crate::model::Property::Invariant(def) => evaluator.holds(def) == Ok(true),
            _ => true,
        });
        let after = evaluator.follow(step.own.plain, &choices, &mut label).ok().flatten().filter(|after| {
            evaluator.enter(after.iter().cloned());
            valid && evaluator.holds(self.invariants[which].def) == Ok(false)
        });
        let (name, id) = (&step.own.operation.name, &self.invariants[which].id);
        let after = after
            .ok_or_else(|| Undecided::Unknown(format!("the evaluator did not confirm that it can break `{id}`")))?;
        let reachable = self.reach.reaches(&before);
        let finding = self.record.add(
            Category::InvariantViolationByOperation,
            &[name, id],
            step.own.operation.span,
            format!("`{name}` can break `{id}`"),
        );
        show_state(finding, model, "before", None, &before);
        if !label.inputs.is_empty() {
            finding.showing(
                "inputs",
                itf::inputs(&label),
                label.inputs.iter().map(|(name, value)| format!("{name} = {value}")).join(", "),
            );
        }
        show_state(finding, model, "after", Some(&before), &after);
        finding.showing("reachable", reachable, reachable.map_or("not known", |yes| if yes { "yes" } else { "no" }));
        Ok(())
    }

    fn overstrong(&mut self, step: &Step, broken: &[Bit]) -> Result<()> {
        let (parts, valid, guard) = (&step.own.parts, self.valid(), step.leaf.guard);
        let broken = self.symbols.graph.any(broken.iter().copied());
        let (harm, all) = (self.symbols.graph.and(guard, broken), self.waiving(step, |_| true));
        if parts.len() < 2 || !self.possible([valid, all, harm])? {
            return Ok(());
        }
        let (harm, mut waived) = (self.symbols.graph.or(harm, step.leaf.error), Vec::new());
        for (part, Part { span, .. }) in parts.iter().enumerate() {
            let weaker = self.waiving(step, |own| own == part || waived.contains(&own));
            if self.possible([valid, weaker, harm])? {
                continue;
            }
            waived.push(part);
            // A part that the others imply rules nothing out.
            let (Some(allowed), name) = (self.ruled_out(step, part)?, &step.own.operation.name) else { continue };
            let program = self.symbols.program;
            let certain = !self.record.is_bounded(&(0..program.vars.len()).collect());
            let message = format!("no invariant needs this part of the guard of `{name}`");
            let finding = self.record.add_negative(certain, Category::OverstrongPrecondition, &[name], *span, message);
            show_state(finding, self.task.model, "refused", None, &allowed);
        }
        Ok(())
    }

    /// A valid state in which one part alone stands in the way.
    fn ruled_out(&mut self, step: &Step, part: usize) -> Result<Option<State>> {
        let (valid, only) = (self.valid(), self.waiving(step, |own| own == part));
        let waiver = self.symbols.bit(self.state[self.task.model.program.vars.len() + part]);
        let mut strictly = Substitution::new(Unbound::Same);
        strictly.bind(waiver.node(), Wire::Bit(Bit::FALSE));
        let refused = !strictly.bit(&mut self.symbols.graph, step.leaf.guard);
        self.solve([valid, only, step.leaf.guard, refused])?
            .map(|mut solution| self.concrete(&self.state.clone(), &mut solution))
            .transpose()
    }

    fn same(&mut self, a: &[Sym], b: &[Sym]) -> Result<Bit> {
        let [a, b] = [a, b].map(|state| self.symbols.product(None, state.to_vec()));
        self.symbols.equal(a, b)
    }

    fn effect<'w>(&mut self, step: &Step<'w>) -> Result<Option<Live<'w>>> {
        let (taken, state, operation) = (self.taken(step), self.state.clone(), &step.own.operation);
        let changes = !self.same(&state, &step.next)?;
        if !self.possible(taken.into_iter().chain([changes]))? {
            let certain = changes == Bit::FALSE || !self.record.is_bounded(&(0..state.len()).collect());
            let message = format!("`{}` changes nothing", operation.name);
            self.record.add_negative(
                certain,
                Category::IneffectiveOperation,
                &[&operation.name],
                operation.span,
                message,
            );
            return Ok(None);
        }
        let mut solution = self.example.clone();
        Ok(Some(Live(step.own, self.concrete(&state, &mut solution)?, self.concrete(&step.next, &mut solution)?)))
    }

    fn is_duplicate(&mut self, own: &Live, earlier: &[Live]) -> Result<bool> {
        let program = self.symbols.program;
        let mut evaluator = Evaluator::new(program, self.task.budget);
        for other in earlier.iter().filter(|other| other.0.source.zip(own.0.source).is_none_or(|(a, b)| a == b)) {
            let mut may_do = |Live(doer, ..): &Live, Live(_, before, after): &Live| {
                evaluator.limit_work(evaluator.work() + (1 << 12));
                evaluator.enter(before.iter().cloned());
                let mut done = false;
                let walked = evaluator.successors(doer.plain, |next| {
                    done |= next.state() == *after;
                    std::ops::ControlFlow::Continue(())
                });
                let written = || program.assigned(&program.defs[doer.plain].body);
                done || walked.is_err()
                    && (0..after.len()).all(|var| before[var] == after[var] || written().contains(&var))
            };
            if may_do(other, own)
                && may_do(own, other)
                && self.includes(own.0, other.0)?
                && self.includes(other.0, own.0)?
            {
                let (names, span) = ([&*other.0.operation.name, &own.0.operation.name], own.0.operation.span);
                let certain = [own, other]
                    .iter()
                    .all(|live| !self.record.is_bounded(&program.reads(&program.defs[live.0.plain].body)));
                let message = format!("`{}` makes the same steps as `{}`", names[1], names[0]);
                self.record.add_negative(certain, Category::DuplicateOperation, &names, span, message);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The cases of an operation, and the wide integers that it picks. `None` if it picks something else that is wide.
    fn cases(&mut self, own: &Waivable) -> Result<Option<(Vec<Leaf>, Vec<NodeId>)>> {
        let known = self.symbols.graph.size();
        let leaves = Flattener::new(&mut self.symbols, &self.state)
            .leaves(own.plain, Splitting { room: CASES, inputs: true, tracked: None })?;
        let graph = &self.symbols.graph;
        let inputs = (known..graph.size()).filter(|&id| graph.node(id).is_input()).collect_vec();
        Ok((inputs.len() <= MATCHED_INPUTS && inputs.iter().all(|&id| graph.range_of(id).is_some()))
            .then_some((leaves, inputs)))
    }

    /// Whether `whole` is shown to make every step of `part`, picking the same wide integers in some order.
    fn includes(&mut self, whole: &Waivable, part: &Waivable) -> Result<bool> {
        self.focus(part.source)?;
        let (Some((offered, theirs)), Some((wanted, own))) = (self.cases(whole)?, self.cases(part)?) else {
            return Ok(false);
        };
        let mut missed = Vec::new();
        for leaf in &wanted {
            let (next, mut ways) = (self.after(leaf), Vec::new());
            for other in &offered {
                let same = self.same(&next, &self.after(other))?;
                ways.push(self.symbols.graph.and(other.guard, same));
            }
            let (graph, mut covered) = (&mut self.symbols.graph, Vec::new());
            let made = graph.any(ways);
            for order in own.iter().permutations(theirs.len()) {
                let (mut matched, mut conditions) = (Substitution::new(Unbound::Same), Vec::new());
                for (&input, &value) in theirs.iter().zip(order) {
                    let range = graph.range(Num::of(input)).clone();
                    conditions.push(graph.within(Num::of(value), &range));
                    matched.bind(input, Wire::Num(graph.confine(Num::of(value), &range)));
                }
                conditions.push(matched.bit(graph, made));
                covered.push(graph.all(conditions));
            }
            let covered = graph.any(covered);
            missed.push(graph.and(leaf.guard, !covered));
        }
        let (valid, missed) = (self.valid(), self.symbols.graph.any(missed));
        Ok(!self.possible([valid, missed])?)
    }
}
