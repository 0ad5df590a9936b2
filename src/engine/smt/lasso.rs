//! Fair cycles by reduction to safety (Biere, Artho and Schuppan, 2002): a run may save its state once, and fails when
//! it comes back there having been fair. A proof that none does rules out all fair runs only if the states are finite.

use std::time::{Duration, Instant};

use crate::engine::{Finding, Lasso, Search, Task};
use crate::eval::replay::replay;
use crate::model::{At, Claim, Model, Op, Property, Type, Value, VarId};
use crate::temporal::product::Cycles;

/// With a lasso in hand, a shorter stem is looked for this long, and four times what that lasso took.
const PATIENCE: Duration = Duration::from_secs(3);

pub fn search(task: &Task, cycles: &Cycles) -> Search {
    let started = Instant::now();
    let mut best = within(task, cycles, None);
    let budget = &task.budget.within(Some(PATIENCE + 4 * started.elapsed()));
    while let Finding::Lasso(lasso @ Lasso { start: 1.., .. }) = &mut best.finding
        && cycles.shortest
    {
        let shorter = within(&Task { budget, ..*task }, cycles, Some(lasso.start - 1));
        if !matches!(shorter.finding, Finding::Lasso(_)) {
            lasso.maybe_shorter = !shorter.finding.is_conclusive();
            break;
        }
        best = shorter;
    }
    best
}

/// Looks for a lasso whose stem has at most so many steps.
fn within(task: &Task, cycles: &Cycles, stem: Option<usize>) -> Search {
    let (model, looping) = recording(task.model, cycles, stem);
    let Search { finding, effort } =
        super::search(&Task { model: &model, goals: &[0], cycles: None, finite: true, ..*task });
    let Finding::Violation(claim, path) = finding else { return Search { finding, effort } };
    // If the path does not replay here, it will not as a lasso either, which is reported.
    let steps = replay(&model, claim, &path, task.budget).map(|trace| trace.steps).unwrap_or_default();
    let start = steps.iter().rposition(|step| step.state[looping] == Value::Bool(false)).unwrap_or(0);
    Search { finding: Finding::Lasso(Lasso { path, start, maybe_shorter: false }), effort }
}

/// The model with the claim that no fair loop closes, and the variable that says whether a loop has begun.
fn recording(model: &Model, cycles: &Cycles, stem: Option<usize>) -> (Model, VarId) {
    let (mut program, at) = (model.program.clone(), At(model.program.defs[model.step].span));
    let looping = program.declare("looping", Type::Bool, at.0);
    let inside = at.op(Op::Or, [at.var(looping), at.local(0)]);
    let mut init = vec![at.assign(looping, at.bool(false))];
    let (mut step, mut closed) = (vec![at.assign(looping, inside.clone())], vec![at.var(looping)]);
    for (var, original) in model.program.vars.iter().enumerate() {
        let saved = program.declare(&format!("saved {}", original.name), original.ty.clone(), original.span);
        program.vars[saved].copy_of = Some(var);
        let saves = at.op(Op::And, [at.local(0), at.not(at.var(looping))]);
        init.push(at.assign(saved, at.op(Op::Primed, [at.var(var)])));
        step.push(at.assign(saved, at.op(Op::Ite, [saves, at.var(var), at.var(saved)])));
        closed.push(at.op(Op::Eq, [at.var(var), at.var(saved)]));
    }
    for &[calm, granted] in &cycles.pairs {
        let [stirred, granted] = [at.not(at.call(&program, calm)), at.call(&program, granted)].map(|now| {
            let seen = program.declare("seen", Type::Bool, at.0);
            init.push(at.assign(seen, at.bool(false)));
            step.push(at.assign(seen, at.op(Op::And, [inside.clone(), at.op(Op::Or, [at.var(seen), now])])));
            at.var(seen)
        });
        closed.push(at.op(Op::Implies, [stirred, granted]));
    }
    if let Some(stem) = stem {
        let left = program.declare("steps left", Type::Int, at.0);
        let less = at.op(Op::Sub, [at.var(left), at.int(1)]);
        init.push(at.assign(left, at.int(stem)));
        step.push(at.op(Op::Or, [inside.clone(), at.op(Op::Gt, [at.var(left), at.int(0)])]));
        step.push(at.assign(left, at.op(Op::Ite, [inside, at.int(0), less])));
    }
    let init = at.op(Op::Observe, [at.call(&program, model.init), at.op(Op::All, init)]);
    let step = at.op(Op::Observe, [at.call(&program, model.step), at.pick(0, at.booleans(), at.op(Op::All, step))]);
    let (init, step) = (program.define("init", init), program.define_with("step", vec!["saves".into()], step));
    let property = Property::Invariant(program.define("open", at.not(at.op(Op::And, closed))));
    let claims = vec![Claim { id: "no fair loop".into(), property, span: at.0 }];
    (Model { program, init, step, control: None, claims }, looping)
}
