//! The coordinator of a two-phase commit.

use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Working,
    Prepared,
    Committed,
    Aborted,
}

pub struct Coordinator {
    nodes: BTreeMap<String, Phase>,
    votes: usize,
    log: Vec<&'static str>,
}

impl Coordinator {
    pub fn new(nodes: impl IntoIterator<Item = String>) -> Coordinator {
        Coordinator { nodes: nodes.into_iter().map(|node| (node, Phase::Working)).collect(), votes: 0, log: Vec::new() }
    }

    pub fn prepare(&mut self, node: &str) -> Result<(), &'static str> {
        let phase = self.nodes.get_mut(node).filter(|phase| **phase == Phase::Working).ok_or("it is not working")?;
        *phase = Phase::Prepared;
        self.votes += 1;
        Ok(())
    }

    /// `after` sees the coordinator after each step that a crash could follow.
    pub fn commit(&mut self, mut after: impl FnMut(&Coordinator)) -> Result<(), &'static str> {
        self.undecided()?;
        if self.votes < self.nodes.len() {
            return Err("a vote is missing");
        }
        self.log.push("commit");
        after(self);
        self.tell(Phase::Committed);
        after(self);
        Ok(())
    }

    pub fn abort(&mut self) -> Result<(), &'static str> {
        self.undecided()?;
        self.log.push("abort");
        self.tell(Phase::Aborted);
        Ok(())
    }

    fn undecided(&self) -> Result<(), &'static str> {
        if self.log.is_empty() { Ok(()) } else { Err("it is decided") }
    }

    fn tell(&mut self, phase: Phase) {
        self.nodes.values_mut().for_each(|own| *own = phase);
    }
}

#[cfg(test)]
#[rustfmt::skip]
mod conformance;

#[cfg(test)]
type Subject = Coordinator;

#[cfg(test)]
mod adapter {
    use super::conformance::{self as model, Implementation, State};
    use super::{Coordinator, Phase};

    impl Implementation for Coordinator {
        fn from_initial_state(state: State) -> Result<Self, String> {
            Ok(Coordinator::new(state.nodes.into_keys()))
        }

        fn snapshot(&self) -> State {
            let modelled = |phase: &Phase| match phase {
                Phase::Working => model::Phase::Working,
                Phase::Prepared => model::Phase::Prepared,
                Phase::Committed => model::Phase::Committed,
                Phase::Aborted => model::Phase::Aborted,
            };
            State {
                nodes: self.nodes.iter().map(|(node, phase)| (node.clone(), modelled(phase))).collect(),
                votes: self.votes as i64,
                log: self.log.iter().map(|entry| entry.to_string()).collect(),
            }
        }

        fn prepare(&mut self, node: String) -> Result<(), String> {
            Ok(Coordinator::prepare(self, &node)?)
        }

        fn commit(&mut self) -> Result<[State; 2], String> {
            let mut states = Vec::new();
            Coordinator::commit(self, |coordinator| states.push(coordinator.snapshot()))?;
            Ok(states.try_into().expect("a commit has two steps"))
        }

        fn abort(&mut self) -> Result<(), String> {
            Ok(Coordinator::abort(self)?)
        }
    }
}
