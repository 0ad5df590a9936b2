//! The fixtures with data and the benchmark models: known results on every engine and solver.

use specodelic::engine::Optimisation;
use specodelic::{Engine, Guarantee, Options, Outcome};

use crate::support::{check, has_solver, options, root, steps};

enum Expected {
    States(u64),
    Steps(usize),
}

/// A file, its main module or constant, the invariant and the result.
const FINITE: &[(&str, &str, &str, Expected)] = &[
    ("fixtures/data/account.md", "", "", Expected::States(102)),
    ("fixtures/data/cloakroom.md", "", "", Expected::States(58)),
    ("fixtures/data/doubler.md", "", "", Expected::Steps(70)),
    ("fixtures/data/hold.md", "", "", Expected::Steps(3)),
    ("fixtures/data/jugs.md", "", "", Expected::Steps(6)),
    ("fixtures/data/retry.md", "", "", Expected::States(32)),
    ("fixtures/data/share.md", "", "", Expected::Steps(3)),
    ("fixtures/data/wallet.md", "", "", Expected::Steps(3)),
    ("fixtures/quint/lock.qnt", "", "", Expected::Steps(4)),
    ("benches/models/two_phase.qnt", "n5", "consistent", Expected::States(8832)),
    ("benches/models/two_phase.qnt", "n3", "neverDone", Expected::Steps(10)),
    ("benches/models/paxos.qnt", "a3b2", "agreement", Expected::States(3921)),
    ("benches/models/window.qnt", "small", "ordered", Expected::States(920)),
    ("benches/models/transfers.qnt", "N=3", "conserved", Expected::States(55)),
    ("benches/models/odometer.qnt", "LIMIT=40", "close", Expected::States(158)),
];

fn run_all(configure: impl Fn(Options) -> Options) {
    for (file, choice, invariant, expected) in FINITE {
        let mut options = configure(options(Engine::Auto, invariant));
        match choice.contains('=') {
            true => options.selection.constants.push(choice.to_string()),
            false => options.selection.main = Some(choice.to_string()).filter(|main| !main.is_empty()),
        }
        let report = check(&root(file), &options);
        let right = match *expected {
            Expected::Steps(wanted) => steps(&report) == Some(wanted),
            Expected::States(_) if report.backend.engine == "smt" => report.guarantee == Some(Guarantee::Proved),
            Expected::States(wanted) => {
                report.guarantee == Some(Guarantee::Exhaustive) && report.states_explored == wanted
            }
        };
        assert!(right, "{file} {choice}: {}", report.to_json());
    }
}

#[test]
fn on_each_engine() {
    for engine in [Engine::Auto, Engine::Smt, Engine::Stateright, Engine::Bfs] {
        run_all(|options| Options { engine, ..options });
    }
}

#[test]
fn on_each_way_of_the_explicit_search() {
    use Optimisation::*;
    for disabled in [&[QuickStart][..], &[QuickStart, Sampling], &[QuickStart, BitSlicing]] {
        run_all(|options| Options { engine: Engine::Bfs, disabled: disabled.to_vec(), ..options });
    }
}

#[test]
fn on_each_solver() {
    for solver in ["cadical", "libz3", "z3"].into_iter().filter(|name| has_solver(name)) {
        run_all(|options| Options { engine: Engine::Smt, solver: solver.into(), ..options });
    }
}

#[test]
fn unbounded_integers_go_to_an_smt_solver() {
    for solver in ["libz3", "z3", "cvc5"].into_iter().filter(|name| has_solver(name)) {
        let run = |file: &str, invariant| {
            check(&root(file), &Options { solver: solver.into(), ..options(Engine::Auto, invariant) })
        };
        assert_eq!(run("fixtures/data/ticker.md", "").guarantee, Some(Guarantee::Proved));
        assert_eq!(steps(&run("fixtures/data/vault.md", "")), Some(2));
        assert_eq!(steps(&run("benches/models/ledger.qnt", "noWhale")), Some(2));
        assert_eq!(run("benches/models/ledger.qnt", "conserved,solvent").guarantee, Some(Guarantee::Proved));
    }
}

#[test]
fn what_an_engine_cannot_do_is_undecided() {
    for engine in [Engine::Stateright, Engine::Bfs, Engine::Smt] {
        let options = Options { solver: "cadical".into(), ..options(engine, "") };
        assert_eq!(check(&root("fixtures/data/vault.md"), &options).outcome, Outcome::ExplorationOnly);
    }
    for engine in [Engine::Stateright, Engine::Bfs] {
        let report = check(&root("fixtures/data/ticker.md"), &options(engine, ""));
        assert_eq!((report.outcome, report.depth_covered, report.states_explored), (Outcome::TimedOut, Some(100), 101));
    }
}
