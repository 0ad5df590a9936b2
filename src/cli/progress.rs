//! A line on the terminal that shows how a long run is getting on.

use std::io::IsTerminal;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use indicatif::{HumanCount, ProgressBar};
use specodelic::budget::{Budget, resident_memory};

const REFRESH: Duration = Duration::from_millis(250);

pub fn during<T>(budget: &Budget, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (bar, start, progress) = (ProgressBar::new_spinner(), Instant::now(), budget.progress());
            while finished.recv_timeout(REFRESH) == Err(RecvTimeoutError::Timeout) {
                let (depth, states, seconds) =
                    (progress.depth.load(Relaxed), progress.states.load(Relaxed), start.elapsed().as_secs_f64());
                let rate = HumanCount((states as f64 / seconds) as u64);
                let states =
                    if states == 0 { String::new() } else { format!(", {} states, {rate}/s", HumanCount(states)) };
                bar.set_message(format!("{seconds:.0} s: depth {depth}{states}, {}", ByteSize::b(resident_memory())));
                bar.tick();
            }
            bar.finish_and_clear();
        });
        let _running = running;
        work()
    })
}
