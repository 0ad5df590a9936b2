//! Runs a solver on a thread of its own. Neither a child process nor Z3's library can be relied on to return in time,
//! so the caller only ever waits on a channel, and walks away when its budget ends.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};

use super::smtlib::{self, Definition};
use super::{Assignment, Backend, Result};
use crate::budget::{Budget, POLL, STACK_SIZE, Undecided};
use crate::circuit::graph::{Bit, Graph};
use crate::process::Leash;

pub struct Request {
    pub definitions: Vec<Definition>,
    pub facts: Vec<Bit>,
    pub assumptions: Vec<Bit>,
}

/// The error says what the solver did instead of answering.
pub type Reply = std::result::Result<Option<Assignment>, String>;

pub trait Session {
    fn answer(&mut self, request: Request) -> Reply;
}

pub struct Remote {
    name: String,
    /// Cancelled on drop.
    budget: Budget,
    leash: Option<Leash>,
    requests: Sender<Request>,
    replies: Receiver<Reply>,
    sent: Vec<bool>,
}

impl Remote {
    pub fn spawn<S: Session>(
        name: &str,
        budget: &Budget,
        leash: Option<Leash>,
        open: impl FnOnce(Budget) -> std::result::Result<S, String> + Send + 'static,
    ) -> Remote {
        let ((requests, inbox), (outbox, replies), budget) = (mpsc::channel(), mpsc::channel(), budget.child());
        let own = budget.clone();
        let serve = move || match open(own) {
            Ok(mut session) => inbox.into_iter().try_for_each(|request| outbox.send(session.answer(request))),
            Err(why) => outbox.send(Err(why)),
        };
        // If there is no thread, the channel closes, and the first query says so.
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(serve).ok();
        Remote { name: name.to_owned(), budget, leash, requests, replies, sent: Vec::new() }
    }
}

impl Backend for Remote {
    fn check(&mut self, graph: &Graph, facts: &[Bit], assumptions: &[Bit]) -> Result<Option<Assignment>> {
        self.sent.resize(graph.size(), false);
        let definitions = smtlib::definitions(graph, facts.iter().chain(assumptions).copied(), |id| self.sent[id]);
        definitions.iter().for_each(|definition| self.sent[definition.id] = true);
        self.requests.send(Request { definitions, facts: facts.to_vec(), assumptions: assumptions.to_vec() }).ok();
        loop {
            let reply = self.replies.recv_timeout(POLL);
            self.budget.check().inspect_err(|_| self.leash = None)?;
            return match reply {
                Err(RecvTimeoutError::Timeout) => continue,
                Ok(reply) => reply,
                Err(RecvTimeoutError::Disconnected) => Err("stopped without an answer".into()),
            }
            .map_err(|what| Undecided::Unknown(format!("the solver {} {what}", self.name)));
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.budget.cancel();
    }
}
