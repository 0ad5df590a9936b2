//! A thread beside a long run. It shows progress on a terminal, and ends the process if a step that polls no budget
//! overruns one.

use std::io::IsTerminal;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use indicatif::{HumanCount, ProgressBar};
use specodelic::budget::{Budget, POLL, resident_memory};
use specodelic::{Error, Outcome};

use super::{UNDECIDED, complain, errors_json, say_json, warn};

const REFRESH: Duration = Duration::from_millis(250);
/// Without a terminal, a long run says now and then that it is alive.
const FIRST_REMINDER: Duration = Duration::from_secs(10);

pub fn during<T>(budget: &Budget, timeout: Option<Duration>, json: bool, work: impl FnOnce() -> T) -> T {
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (bar, start) = (std::io::stderr().is_terminal().then(ProgressBar::new_spinner), Instant::now());
            let (mut shown, mut reminder) = (start, FIRST_REMINDER);
            while finished.recv_timeout(2 * POLL) == Err(RecvTimeoutError::Timeout) {
                if let Some(stop) = budget.overrun(timeout) {
                    let message = format!("{}{stop} in a step that cannot be interrupted", subject(budget));
                    let error = [Error::new("timed_out", message)];
                    if json {
                        say_json(&serde_json::json!({"outcome": Outcome::TimedOut, "errors": errors_json(&error)}));
                    }
                    complain(&error);
                    std::process::exit(UNDECIDED.into());
                }
                if bar.is_none() && timeout.is_none() && start.elapsed() >= reminder {
                    let advice = "`--timeout-secs` or `--max-steps` would limit it";
                    warn(&format!(
                        "still searching after {}; {advice}",
                        progress(budget, start.elapsed().as_secs_f64())
                    ));
                    reminder *= 4;
                }
                if let Some(bar) = bar.as_ref().filter(|_| shown.elapsed() >= REFRESH) {
                    shown = Instant::now();
                    bar.set_message(progress(budget, start.elapsed().as_secs_f64()));
                    bar.tick();
                }
            }
            bar.inspect(|bar| bar.finish_and_clear());
        });
        let _running = running;
        work()
    })
}

fn progress(budget: &Budget, seconds: f64) -> String {
    let (depth, states) = (budget.progress().depth.load(Relaxed), budget.progress().states.load(Relaxed));
    let rate = HumanCount((states as f64 / seconds) as u64);
    let states = if states == 0 { String::new() } else { format!(", {} states, {rate}/s", HumanCount(states)) };
    format!("{seconds:.0} s: {}depth {depth}{states}, {}", subject(budget), ByteSize::b(resident_memory()))
}

fn subject(budget: &Budget) -> String {
    budget.progress().subject().map(|subject| format!("{subject}: ")).unwrap_or_default()
}
