//! Reads what TLC prints under `-tool`: numbered messages, which may nest.

use crate::model::{State, Variable};
use crate::tla::value::{bindings, typed};

/// From `tlc2/output/EC.java`.
mod code {
    pub const OUT_OF_MEMORY: [u32; 3] = [1001, 1002, 1003];
    pub const INVARIANT_AT_FIRST: u32 = 2107;
    pub const PROPERTY_AT_FIRST: u32 = 2108;
    pub const INVARIANT: u32 = 2110;
    pub const ACTION_PROPERTY: u32 = 2112;
    pub const DEADLOCK: u32 = 2114;
    pub const TEMPORAL: u32 = 2116;
    pub const BACK_TO_STATE: u32 = 2122;
    pub const FINISHED: u32 = 2186;
    pub const SUCCESS: u32 = 2193;
    pub const DEPTH: u32 = 2194;
    pub const COUNTS: u32 = 2199;
    pub const STATE: u32 = 2217;
    pub const STUTTERING: u32 = 2218;
    pub const VERSION: u32 = 2262;
    /// Headings and stack traces, which are marked as errors but say nothing of the cause.
    pub const FRAMING: [u32; 2] = [2103, 2121];
}

const ERROR: u32 = 1;

struct Message {
    code: u32,
    severity: u32,
    text: String,
}

pub struct Output(Vec<Message>);

/// How a run ended, as TLC tells it.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// With the number of distinct states, and the steps to the deepest; `None` if there is no state.
    Complete(u64, Option<usize>),
    /// A finite trace violates what has this name.
    Invariant(String),
    /// With the position that the last state leads back to.
    Lasso(usize),
    Deadlock,
    OutOfMemory,
    /// It could not parse or evaluate something.
    Failure(String),
}

impl Output {
    pub fn read(text: &str) -> Output {
        let (mut open, mut closed) = (Vec::<Message>::new(), Vec::new());
        for line in text.lines() {
            let head =
                line.strip_prefix("@!@!@STARTMSG ").and_then(|rest| rest.strip_suffix(" @!@!@")?.split_once(':'));
            if let Some((Ok(code), Ok(severity))) = head.map(|(code, severity)| (code.parse(), severity.parse())) {
                open.push(Message { code, severity, text: String::new() });
            } else if line.starts_with("@!@!@ENDMSG ") {
                closed.extend(open.pop());
            } else {
                open.iter_mut().for_each(|message| message.text.extend([line, "\n"]));
            }
        }
        Output(closed)
    }

    fn text(&self, code: u32) -> Option<&str> {
        self.0.iter().rfind(|message| message.code == code).map(|message| message.text.trim())
    }

    /// The word of a message that comes before `next`.
    fn word(&self, code: u32, next: &str) -> Option<&str> {
        self.text(code)?.split_once(next)?.0.split_whitespace().next_back()
    }

    pub fn version(&self) -> Option<&str> {
        self.text(code::VERSION)?.strip_prefix("TLC2 Version ")
    }

    /// `None` for anything but a whole run of TLC. `success` is that of its exit status.
    pub fn verdict(&self, success: bool) -> Option<Verdict> {
        self.version()?;
        if code::OUT_OF_MEMORY.iter().any(|&code| self.text(code).is_some()) {
            return Some(Verdict::OutOfMemory);
        }
        self.text(code::FINISHED)?;
        let cause = self.0.iter().find(|message| message.severity == ERROR && !code::FRAMING.contains(&message.code));
        let levels = || self.word(code::DEPTH, ".")?.parse::<usize>().ok();
        Some(match cause.map(|message| (message.code, &message.text)) {
            // To print a trace, TLC takes every step from its states again, and breaks off if one of those fails.
            Some((code::INVARIANT, _))
                if Some(self.0.iter().filter(|own| own.code == code::STATE).count()) < levels() =>
            {
                Verdict::Failure("a step on the way to a violation fails".into())
            }
            Some((
                code @ (code::INVARIANT | code::INVARIANT_AT_FIRST | code::PROPERTY_AT_FIRST | code::ACTION_PROPERTY),
                _,
            )) => Verdict::Invariant(self.word(code, " is violated")?.to_owned()),
            // "Stuttering" has the number after that of the loop's first state, which need not be the last one printed.
            Some((code::TEMPORAL, _)) => {
                let back = |code, offset| self.word(code, ":")?.parse::<usize>().ok()?.checked_sub(offset);
                // With neither, a finite run refutes the claim however it goes on, and so also by stuttering.
                let last = || self.0.iter().filter(|own| own.code == code::STATE).count().checked_sub(1);
                Verdict::Lasso(back(code::BACK_TO_STATE, 1).or(back(code::STUTTERING, 2)).or_else(last)?)
            }
            Some((code::DEADLOCK, _)) => Verdict::Deadlock,
            Some((_, text)) => {
                let cause = text.rsplit_once("Exception\n:").map_or(&**text, |wrapped| wrapped.1);
                Verdict::Failure(cause.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            None => {
                self.text(code::SUCCESS).filter(|_| success)?;
                self.word(code::COUNTS, " states left").filter(|&left| left == "0")?;
                let states = self.word(code::COUNTS, " distinct")?.parse().ok()?;
                Verdict::Complete(states, levels()?.checked_sub(1).filter(|_| states > 0))
            }
        })
    }

    /// The states of the trace, whose variables TLC knows by `names`.
    pub fn trace(&self, vars: &[Variable], names: &[String]) -> Option<Vec<State>> {
        let state = |message: &Message| {
            let values = bindings(message.text.split_once('\n')?.1)?;
            let value = |(var, name): (&Variable, _)| typed(&values.iter().find(|value| value.0 == name)?.1, &var.ty);
            vars.iter().zip(names).map(value).collect()
        };
        self.0
            .iter()
            .filter(|message| [code::STATE, code::INVARIANT_AT_FIRST, code::PROPERTY_AT_FIRST].contains(&message.code))
            .map(state)
            .collect()
    }
}
