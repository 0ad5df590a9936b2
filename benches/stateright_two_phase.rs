//! Two-phase commit written by hand for the `stateright` library, as a peer. It has the states of `two_phase.qnt`.

use stateright::{Checker, Model, Property};

const MANAGERS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Working,
    Prepared,
    Committed,
    Aborted,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct State {
    phase: Vec<Phase>,
    /// `Committed` or `Aborted` once there is one, which is also the message that is out.
    decision: Option<Phase>,
    said_ready: Vec<bool>,
    heard_ready: Vec<bool>,
}

#[derive(Clone, Debug, PartialEq)]
enum Action {
    Decide(Phase),
    Collect(usize),
    Move(usize, Phase),
}

struct TwoPhase;

impl Model for TwoPhase {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        let nobody = vec![false; MANAGERS];
        vec![State {
            phase: vec![Phase::Working; MANAGERS],
            decision: None,
            said_ready: nobody.clone(),
            heard_ready: nobody,
        }]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        let open = state.decision.is_none();
        actions
            .extend((open && state.heard_ready.iter().all(|&ready| ready)).then_some(Action::Decide(Phase::Committed)));
        actions.extend(open.then_some(Action::Decide(Phase::Aborted)));
        for manager in 0..MANAGERS {
            actions.extend((open && state.said_ready[manager]).then_some(Action::Collect(manager)));
            if state.phase[manager] == Phase::Working {
                actions.extend([Phase::Prepared, Phase::Aborted].map(|phase| Action::Move(manager, phase)));
            }
            actions.extend(state.decision.map(|phase| Action::Move(manager, phase)));
        }
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut next = state.clone();
        match action {
            Action::Decide(decision) => next.decision = Some(decision),
            Action::Collect(manager) => next.heard_ready[manager] = true,
            Action::Move(manager, phase) => {
                next.phase[manager] = phase;
                next.said_ready[manager] |= phase == Phase::Prepared;
            }
        }
        Some(next)
    }

    fn properties(&self) -> Vec<Property<TwoPhase>> {
        let consistent = |_: &TwoPhase, state: &State| {
            !(state.phase.contains(&Phase::Committed) && state.phase.contains(&Phase::Aborted))
        };
        vec![Property::always("consistent", consistent)]
    }
}

fn main() {
    let (threads, start) = (std::thread::available_parallelism().map_or(1, usize::from), std::time::Instant::now());
    let checker = TwoPhase.checker().threads(threads).spawn_bfs().join();
    checker.assert_properties();
    println!("{} states in {:.3} s", checker.unique_state_count(), start.elapsed().as_secs_f64());
}
