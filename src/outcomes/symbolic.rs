//! Outcomes from two unrollings that share their initial state. The first is asked for ever new endings, and the two
//! together for a value that differs.

use super::Runs;
use crate::budget::Undecided;
use crate::circuit::flatten::Flattener;
use crate::circuit::graph::Bit;
use crate::circuit::substitute::Substitution;
use crate::circuit::symbol::Sym;
use crate::engine::Task;
use crate::engine::smt::unroll::{Reflattening, Unrolling};
use crate::eval::replay::Path;
use crate::model::{At, DefId, Op, Property, Value};
use crate::solver::Solver;

/// Unless `--max-states` says otherwise. With a free input there may be no end of them.
const MAX_OUTCOMES: u64 = 256;

type Result<T> = std::result::Result<T, Undecided>;

#[derive(Clone)]
struct Copy {
    state: Vec<Sym>,
    /// When it gets as far as `state`.
    reached: Bit,
    /// For each depth, when it ends there with values, and those.
    ends: Vec<(Bit, Vec<Sym>)>,
}

struct Search<'t> {
    unrolling: Reflattening<'t>,
    solver: Solver<'t>,
    copies: [Copy; 2],
    found: Vec<Vec<Value>>,
}

pub(super) fn runs(task: &Task, values: &[DefId], runs: &mut Runs) -> Result<()> {
    let mut model = task.model.clone();
    let (program, at) = (&mut model.program, At(task.model.program.defs[model.step].span));
    let vars = at.op(Op::Tuple, (0..program.vars.len()).map(|var| at.var(var)));
    let moves =
        at.op(Op::Observe, [at.call(program, model.step), at.op(Op::Neq, [at.op(Op::Primed, [vars.clone()]), vars])]);
    let ended = program.define("ended", at.not(at.op(Op::Enabled, [moves.clone()])));
    model.step = program.define("step", moves);
    let goals: Vec<_> =
        (0..model.claims.len()).filter(|&goal| model.claims[goal].property == Property::WellDefined).collect();
    let task = &Task { model: &model, goals: &goals, ..*task };

    let mut unrolling = Reflattening::new(task, None);
    let init = unrolling.step()?;
    let copy = Copy { state: unrolling.state.clone(), reached: init.taken, ends: Vec::new() };
    let mut this =
        Search { unrolling, solver: task.solvers.start(task.budget), copies: [copy.clone(), copy], found: Vec::new() };
    let (mut fails, mut has_error, most) = (init.fails, false, task.limits.max_states.unwrap_or(MAX_OUTCOMES));
    for depth in 0.. {
        if runs.failing.is_none() {
            runs.failing = this.solve(&[fails])?.map(|mut solution| this.path(&mut solution, 0, depth));
        }
        if this.solve(&[this.copies[0].reached])?.is_none() {
            return if depth == 0 { Err(Undecided::Unknown("the model has no initial state".into())) } else { Ok(()) };
        }
        if depth > task.limits.horizon() {
            runs.gap.get_or_insert(format!("a run has more than {} steps", task.limits.horizon()));
            break;
        }
        let [error, _] = [this.look(0, ended, values)?, this.look(1, ended, values)?];
        if !has_error && let Some(mut solution) = this.solve(&[error])? {
            has_error = true;
            runs.ending.push(this.path(&mut solution, 0, depth));
        }
        if this.solve(&[this.copies[0].ends[depth].0])?.is_some() {
            if !this.enumerate(depth, most as usize, runs)? {
                (runs.gap, runs.capped) = (Some(format!("there are more than {most} outcomes")), true);
            }
            for value in 0..values.len() {
                let varies = runs.gap.is_some() || this.found.iter().any(|own| own[value] != this.found[0][value]);
                if varies && runs.parting.iter().all(|known| known.0 != value) {
                    runs.parting.extend(this.parting(value)?.map(|paths| (value, paths)));
                }
            }
        }
        [fails, _] = [this.step(0)?, this.step(1)?];
    }
    Ok(())
}

impl Search<'_> {
    fn solve(&mut self, assumptions: &[Bit]) -> Result<Option<Substitution>> {
        self.solver.find(self.unrolling.graph(), assumptions)
    }

    /// The steps of the copies alternate in the unrolling.
    fn path(&mut self, solution: &mut Substitution, copy: usize, steps: usize) -> Path {
        let choices = self.unrolling.choices(solution);
        Path::Choices(
            choices[..1].iter().chain(choices.iter().skip(1 + copy).step_by(2).take(steps)).cloned().collect(),
        )
    }

    /// Notes when a copy ends in its last state, and returns when it does so with a value that is an error.
    fn look(&mut self, copy: usize, ended: DefId, values: &[DefId]) -> Result<Bit> {
        let Copy { state, reached, ends } = &mut self.copies[copy];
        let mut flattener = Flattener::new(&mut self.unrolling.symbols, state);
        let ended = !flattener.violation(ended)?;
        let (values, errors): (Vec<_>, Vec<_>) =
            values.iter().map(|&def| flattener.definition(def)).collect::<Result<_>>()?;
        let graph = self.unrolling.graph();
        let error = graph.any(errors);
        ends.push((graph.all([*reached, ended, !error]), values));
        Ok(graph.all([*reached, ended, error]))
    }

    /// Returns when the step fails.
    fn step(&mut self, copy: usize) -> Result<Bit> {
        let Copy { state, reached, .. } = &mut self.copies[copy];
        self.unrolling.state = state.clone();
        let frame = self.unrolling.step()?;
        let fails = self.unrolling.graph().and(*reached, frame.fails);
        (*state, *reached) = (self.unrolling.state.clone(), self.unrolling.graph().and(*reached, frame.taken));
        Ok(fails)
    }

    /// Adds the new endings at a depth, and says whether there was room for all.
    fn enumerate(&mut self, depth: usize, most: usize, runs: &mut Runs) -> Result<bool> {
        let ((ends, values), mut blocked) = (self.copies[0].ends[depth].clone(), 0);
        let (tuple, mut wanted) = (self.unrolling.symbols.product(None, values.clone()), ends);
        loop {
            let symbols = &mut self.unrolling.symbols;
            for known in &self.found[std::mem::replace(&mut blocked, self.found.len())..] {
                let same = symbols
                    .constant(&Value::Tuple(known.as_slice().into()))
                    .and_then(|known| symbols.equal(tuple, known))?;
                wanted = symbols.graph.and(wanted, !same);
            }
            let Some(mut solution) = self.solve(&[wanted])? else { return Ok(true) };
            if self.found.len() >= most {
                return Ok(false);
            }
            let own = self.unrolling.symbols.concrete_state(&values, &mut solution);
            self.found
                .push(own.map_or_else(|| self.unrolling.symbols.unsupported("a value that is too large to list"), Ok)?);
            runs.ending.push(self.path(&mut solution, 0, depth));
        }
    }

    fn parting(&mut self, value: usize) -> Result<Option<[Path; 2]>> {
        let (symbols, mut wanted, mut finals) = (&mut self.unrolling.symbols, Vec::new(), Vec::new());
        for Copy { ends, .. } in &self.copies {
            wanted.push(symbols.graph.any(ends.iter().map(|end| end.0)));
            finals
                .push(symbols.one_of(ends.iter().filter(|end| end.0 != Bit::FALSE).map(|end| (end.0, end.1[value])))?);
        }
        wanted.push(!symbols.equal(finals[0], finals[1])?);
        Ok(self.solve(&wanted)?.map(|mut solution| {
            [0, 1].map(|copy| {
                let graph = self.unrolling.graph();
                let depth = self.copies[copy].ends.iter().position(|end| solution.bit(graph, end.0) == Bit::TRUE);
                self.path(&mut solution, copy, depth.unwrap_or_default())
            })
        }))
    }
}
