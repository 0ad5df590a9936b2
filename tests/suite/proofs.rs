//! Proofs, their certificates, and exports for other tools.

use std::process::Command;

use specodelic::engine::Optimisation::*;
use specodelic::{Engine, Guarantee, Options};

use crate::support::{Output, Project, check, has_solver, options, root};

/// What each SMT-LIB solver that is there answers to a script.
fn answers(project: &Project, script: &str) -> Vec<Vec<String>> {
    let found = specodelic::solver::Solvers::survey()
        .into_iter()
        .filter(|(name, _)| ["z3", "cvc5"].contains(name) && has_solver(name));
    let run = |(name, identity): (&str, Result<specodelic::solver::Identity, _>)| {
        let mut command = Command::new(identity.unwrap().path.unwrap());
        let output = Output::of(command.args((name == "cvc5").then_some("--incremental")).arg(project.path(script)));
        output.stdout.lines().map(str::to_owned).collect()
    };
    found.map(run).collect()
}

#[test]
fn other_solvers_accept_a_certificate_and_catch_a_damaged_one() {
    let project = Project::with("benches/models/two_phase.qnt");
    project
        .run("check two_phase.qnt --main n3 --invariant consistent --certificate proof.smt2 --show-invariant")
        .expect(0, "msgs.contains(DoCommit)");
    for answers in answers(&project, "proof.smt2") {
        assert!(answers.len() > 3 && answers.iter().all(|answer| answer == "unsat"), "{answers:?}");
    }
    // The first assertion of each query is the invariant before the step.
    let script = project.read("proof.smt2");
    let premise = script.lines().skip_while(|line| *line != "(push 1)").nth(1).unwrap();
    project.write("damaged.smt2", script.replace(premise, ""));
    for answers in answers(&project, "damaged.smt2") {
        assert!(answers.contains(&"sat".to_owned()), "{answers:?}");
    }
}

#[test]
fn the_certificate_check_catches_a_damaged_invariant() {
    use specodelic::engine::smt::{Groundwork, certificate, ic3, system::System};
    let mut options = options(Engine::Smt, "consistent");
    options.selection.main = Some("n3".into());
    let spec = specodelic::lang::load(&[root("benches/models/two_phase.qnt")], &options.selection, &options.budget)
        .unwrap()
        .specs
        .remove(0);
    let (solvers, pool) = (Default::default(), options.pool().unwrap());
    let task = options.task(&spec, &[0, 1], &solvers, &pool);
    let ground = Groundwork::new(&task).unwrap();
    let mut system = System::new(&task, &ground, ground.survey.layouts.clone(), false).unwrap();
    let lemmas = ic3::invariant(&task, &mut system, &mut false).unwrap().ok().unwrap();
    let mut is_proof = |lemmas: &[certificate::Lemma]| {
        certificate::by_induction(&task, &mut system, lemmas, 1, &mut Default::default()).unwrap().is_ok()
    };
    assert!(is_proof(&lemmas));
    let without_commit: Vec<_> = lemmas.iter().filter(|lemma| !lemma.text.contains("DoCommit")).cloned().collect();
    assert!(!is_proof(&without_commit));
    let mut false_at_first = lemmas.clone();
    false_at_first[0].holds = !false_at_first[0].holds;
    assert!(!is_proof(&false_at_first));
}

#[test]
fn ic3_proves_with_and_without_its_aids() {
    for disabled in [vec![], vec![Symmetry], vec![Lemmas], vec![Sampling, Cone]] {
        let mut options = Options { disabled, ..options(Engine::Smt, "agreement") };
        options.selection.main = Some("a3b2".into());
        let report = check(&root("benches/models/paxos.qnt"), &options);
        assert_eq!((report.guarantee, report.backend.method.as_deref()), (Some(Guarantee::Proved), Some("ic3")));
    }
}

#[test]
fn a_violation_beyond_the_depth_budget_prevents_a_proof() {
    let project = Project::with("benches/models/odometer.qnt");
    project.run("check odometer.qnt --engine smt --const LIMIT=90 --invariant behind<70").expect(3, "depth budget");
}

#[test]
fn a_given_invariant_is_checked_in_three_parts() {
    let project = Project::with("fixtures/quint/lock.qnt");
    let run = |step: &str, invariant: &str| {
        project.run(&format!("check lock.qnt --step {step} --inductive-invariant {invariant}"))
    };
    run("atomic", "guarded").expect(0, "proved");
    run("step", "guarded").expect(3, "a step does not preserve it").expect(3, "→ Ready");
    run("atomic", "guarded.and(held)").expect(3, "false in an initial state");
    run("atomic", "phase.in(Threads.setOfMaps(Set(Idle,Inside)))").expect(3, "does not imply `exclusive`");
    run("atomic", "exclusive").expect(3, "gives `phase` no domain");
}

#[test]
fn the_bounded_query_is_satisfiable_exactly_from_the_shortest_length() {
    let project = Project::with("fixtures/data/jugs.md");
    for (steps, answer) in [(5, "unsat"), (6, "sat")] {
        project.run(&format!("export jugs.md --format smt2 --max-steps {steps} --out query.smt2")).expect(0, "");
        answers(&project, "query.smt2").into_iter().for_each(|answers| assert_eq!(answers, [answer]));
    }
}

/// The first frame in which output 0 of a binary AIGER file can be true, by trying all inputs.
fn first_bad_frame(file: &[u8]) -> Option<usize> {
    let mut lines = file.split(|&byte| byte == b'\n').map(|line| String::from_utf8_lossy(line).into_owned());
    let header = lines.next().unwrap();
    let [_, inputs, latches, outputs, gates] =
        header[4..].split(' ').map(|n| n.parse::<usize>().unwrap()).collect::<Vec<_>>()[..]
    else {
        panic!()
    };
    let text: Vec<_> = lines.take(latches + outputs).collect();
    let mut bytes = file[header.len() + 1 + text.iter().map(|line| line.len() + 1).sum::<usize>()..].iter();
    let mut delta = || {
        itertools::Itertools::take_while_inclusive(bytes.by_ref(), |&&b| b >= 0x80)
            .zip(0..)
            .map(|(b, i)| usize::from(b & 0x7f) << (7 * i))
            .sum::<usize>()
    };
    let gate = |number| {
        let first = 2 * (inputs + latches + number) - delta();
        (first, first - delta())
    };
    let (gates, roots): (Vec<_>, Vec<usize>) =
        ((1..=gates).map(gate).collect(), text.iter().map(|line| line.parse().unwrap()).collect());
    let mut level = std::collections::BTreeSet::from([vec![false; latches]]);
    (0..12).find(|_| {
        itertools::iproduct!(std::mem::take(&mut level), 0..1 << inputs).any(|(state, choice)| {
            let mut values: Vec<_> =
                [false].into_iter().chain((0..inputs).map(|input| choice >> input & 1 == 1)).chain(state).collect();
            let read = |values: &[bool], literal: usize| values[literal / 2] != (literal % 2 == 1);
            gates.iter().for_each(|&(a, b)| values.push(read(&values, a) && read(&values, b)));
            level.insert(roots[..latches].iter().map(|&next| read(&values, next)).collect());
            read(&values, roots[latches])
        })
    })
}

#[test]
fn the_aiger_circuit_goes_bad_one_frame_after_the_shortest_length() {
    let project = Project::with("fixtures/quint/lock.qnt");
    for (step, frame) in [("step", Some(5)), ("atomic", None)] {
        project.run(&format!("export lock.qnt --step {step} --format aiger --out lock.aig")).expect(0, "");
        assert_eq!(first_bad_frame(&std::fs::read(project.path("lock.aig")).unwrap()), frame);
    }
}

#[test]
fn linear_equations_between_unbounded_integers_are_inferred() {
    let text = "module m { var x: int var y: int var z: int action init = all { x' = 0, y' = 0, z' = 7 }
        action step = any { all { x' = x + 1, y' = y, z' = z + 2 }, all { x' = x, y' = y + 1, z' = z - 3 } } }";
    if has_solver("z3") {
        let report = check(
            &Project::new(&[("m.qnt", text)]).path("m.qnt"),
            &options(Engine::Smt, "x != 300 or y != 200 or z == 7"),
        );
        assert_eq!(
            (report.guarantee, report.backend.method.as_deref()),
            (Some(Guarantee::Proved), Some("k-induction"))
        );
    }
}

#[test]
fn a_set_of_records_that_is_no_full_product_is_not_taken_for_one() {
    let text = "module m { var p: { a: int, b: int }
        pure val All = tuples(1.to(12), 1.to(12)).map(((a, b)) => { a: a, b: b })
        action init = { nondet q = All.filter(r => r.a != r.b).oneOf() p' = q } action step = p' = p }";
    let project = Project::new(&[("m.qnt", text)]);
    project.run("check m.qnt --engine smt --invariant p.a!=p.b,All.contains(p)").expect(0, "proved");
    project.run("check m.qnt --engine smt --invariant All.filter(r=>r.a<12).contains(p)").expect(1, "a: 12");
}
