//! Each stage on its own: reading, evaluating, flattening, searching and proving.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use criterion::{Criterion, criterion_group, criterion_main};
use specodelic::engine::Optimisation;
use specodelic::engine::smt::Groundwork;
use specodelic::engine::smt::system::System;
use specodelic::eval::Evaluator;
use specodelic::spec::Spec;
use specodelic::{Engine, Options, Selection, lang};

fn file(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// `size` is a main module or a constant.
fn model(name: &str, size: &str, invariant: &str) -> Spec {
    let (main, constants) =
        if size.contains('=') { (None, vec![size.into()]) } else { (Some(size.into()), Vec::new()) };
    let selection = Selection { main, constants, invariants: vec![invariant.into()], ..Selection::default() };
    lang::load(&[file(&format!("benches/models/{name}.qnt"))], &selection, &Default::default()).unwrap().specs.remove(0)
}

fn front_ends(c: &mut Criterion) {
    c.bench_function("load/markdown", |b| {
        b.iter(|| lang::load(&[file("fixtures/data")], &Selection::default(), &Default::default()))
    });
    c.bench_function("load/quint", |b| b.iter(|| model("paxos", "a3b3", "agreement")));
    let paxos = model("paxos", "a3b3", "agreement");
    c.bench_function("export/tla", |b| b.iter(|| specodelic::tla::export(&paxos)));
}

fn evaluator_and_circuit(c: &mut Criterion) {
    let (paxos, options, solvers) = (model("paxos", "a3b3", "agreement"), Options::default(), Default::default());
    let pool = options.pool().unwrap();
    let task = options.task(&paxos, &[0, 1], &solvers, &pool);
    c.bench_function("survey", |b| b.iter(|| Groundwork::new(&task).unwrap()));
    let ground = Groundwork::new(&task).unwrap();
    c.bench_function("flatten", |b| {
        b.iter(|| System::new(&task, &ground, ground.survey.layouts.clone(), true).unwrap())
    });
    let mut evaluator = Evaluator::new(&paxos.model.program, &options.budget);
    c.bench_function("evaluate/100 states", |b| {
        b.iter(|| {
            for state in &ground.survey.states[..100] {
                evaluator.enter(state.iter().cloned());
                evaluator
                    .successors(paxos.model.step, |next| {
                        black_box(next.state());
                        ControlFlow::Continue(())
                    })
                    .unwrap();
            }
        })
    });
}

fn engines(c: &mut Criterion) {
    let runs: [(_, _, _, _, &[Optimisation]); 10] = [
        (Engine::Bfs, "two_phase", "n7", "consistent", &[]),
        (Engine::Bfs, "two_phase", "n5", "consistent", &[Optimisation::BitSlicing]),
        (Engine::Bfs, "window", "large", "ordered", &[]),
        (Engine::Bfs, "philosophers", "N=7", "polite", &[]),
        (Engine::Bfs, "mixer", "P=61", "bounded", &[]),
        (Engine::Bfs, "transfers", "N=6", "conserved", &[]),
        (Engine::Bfs, "odometer", "LIMIT=20000", "close", &[]),
        (Engine::Stateright, "two_phase", "n5", "consistent", &[]),
        (Engine::Smt, "two_phase", "n7", "neverDone", &[Optimisation::Proofs]),
        (Engine::Smt, "paxos", "a3b3", "agreement", &[]),
    ];
    for (engine, name, size, invariant, disabled) in runs {
        let mut options = Options { disabled: disabled.to_vec(), ..Options::default() };
        options.limits.max_depth = 100_000;
        let (spec, solvers, pool) = (model(name, size, invariant), Default::default(), options.pool().unwrap());
        let task = options.task(&spec, &[0, 1], &solvers, &pool);
        c.bench_function(&format!("{}/{name} {size}", engine.name()), |b| b.iter(|| engine.search(&task)));
    }
}

/// What a user of the library calls, on the usual number of specs and on 10 and 100 times as many.
fn library(c: &mut Criterion) {
    let (text, options) = (std::fs::read_to_string(file("fixtures/data/retry.md")).unwrap(), Options::default());
    for count in [1, 20, 200, 2000] {
        let folder = tempfile::tempdir().unwrap();
        for name in (0..count).map(|number| format!("m{number}")) {
            let own = text.replace("id: retry", &format!("id: {name}"));
            std::fs::write(folder.path().join(name + ".md"), own).unwrap();
        }
        let (paths, out) = ([folder.path().to_owned()], folder.path().join("out"));
        specodelic::check(&paths, &options).unwrap().write(&out).unwrap();
        c.bench_function(&format!("library/check {count}"), |b| {
            b.iter(|| specodelic::check(&paths, &options).unwrap())
        });
        c.bench_function(&format!("library/gate {count}"), |b| {
            b.iter(|| specodelic::gate(&paths, &out, &options).unwrap())
        });
    }
}

criterion_group!(name = stages; config = Criterion::default().sample_size(10); targets = front_ends, evaluator_and_circuit, engines, library);
criterion_main!(stages);
