//! Limits on time and memory, cancellation, and the progress of a run. Every long loop polls a [`Budget`].

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

/// How often a blocked thread looks at its budget, and how often memory is measured.
pub const POLL: Duration = Duration::from_millis(10);

/// What work may take beyond its budgets while it winds down.
const SPARE_TIME: Duration = Duration::from_secs(3);
const SPARE_MEMORY: u64 = 256 << 20;

/// Why work was stopped from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("the time budget ran out")]
    Time,
    #[error("the memory budget ran out")]
    Memory,
    #[error("the run was interrupted")]
    Interrupted,
}

/// Why a question got no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undecided {
    #[error(transparent)]
    Stopped(#[from] Stop),
    /// More time would not help.
    #[error("{0}")]
    Unknown(String),
}

/// How far a search has come. Engines write it; a display may read it at any time.
#[derive(Debug, Default)]
pub struct Progress {
    pub depth: AtomicU64,
    pub states: AtomicU64,
    /// What is being searched, if the user did not name it.
    subject: Mutex<Option<String>>,
}

impl Progress {
    pub fn turn_to(&self, subject: String) {
        self.subject.lock().map(|mut own| *own = Some(subject)).ok();
    }

    pub fn subject(&self) -> Option<String> {
        self.subject.lock().ok()?.clone()
    }
}

#[derive(Debug, Default)]
struct Switch {
    off: AtomicBool,
    parent: Option<Arc<Switch>>,
}

/// A shared handle on the limits of some work. Clones stop together.
#[derive(Clone, Debug)]
pub struct Budget {
    deadline: Option<Instant>,
    max_memory: Option<u64>,
    switch: Arc<Switch>,
    start: Instant,
    /// Microseconds after `start` at which memory is measured next.
    next_measure: Arc<AtomicU64>,
    progress: Arc<Progress>,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            deadline: None,
            max_memory: None,
            switch: Arc::default(),
            start: Instant::now(),
            next_measure: Arc::new(AtomicU64::new(POLL.as_micros() as u64)),
            progress: Arc::default(),
        }
    }
}

impl Budget {
    /// A budget that ends with this one, and that can be cancelled without it.
    pub fn child(&self) -> Budget {
        Budget { switch: Arc::new(Switch { off: false.into(), parent: Some(self.switch.clone()) }), ..self.clone() }
    }

    /// A child that also ends after `timeout`, counted from now.
    pub fn within(&self, timeout: Option<Duration>) -> Budget {
        let own = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Budget { deadline: own.into_iter().chain(self.deadline).min(), ..self.child() }
    }

    /// Limits the resident memory of the process. The default is three quarters of the machine or container.
    pub fn with_memory(self, max_memory: Option<u64>) -> Budget {
        Budget { max_memory, ..self }
    }

    /// The limit that was asked for, if any.
    pub fn max_memory(&self) -> Option<u64> {
        self.max_memory
    }

    pub fn has_deadline(&self) -> bool {
        self.deadline.is_some()
    }

    pub fn cancel(&self) {
        self.switch.off.store(true, Relaxed);
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    pub fn check(&self) -> Result<(), Stop> {
        let now = Instant::now();
        if self.deadline.is_some_and(|deadline| now >= deadline) {
            return Err(Stop::Time);
        }
        if std::iter::successors(Some(&self.switch), |switch| switch.parent.as_ref()).any(|s| s.off.load(Relaxed)) {
            return Err(Stop::Interrupted);
        }
        let elapsed = now - self.start;
        if elapsed.as_micros() as u64 >= self.next_measure.load(Relaxed) {
            self.reserve(0)?;
            self.next_measure.store((elapsed + POLL).as_micros() as u64, Relaxed);
        }
        Ok(())
    }

    /// The budget that the work is far past without having noticed, given the `timeout` of each of its parts.
    pub fn overrun(&self, timeout: Option<Duration>) -> Option<Stop> {
        let unpolled = self.start.elapsed().saturating_sub(Duration::from_micros(self.next_measure.load(Relaxed)));
        let ceiling = self
            .max_memory
            .map_or_else(|| *DEFAULT_MEMORY / 4 * 5, |own| (own / 4).saturating_mul(5).saturating_add(SPARE_MEMORY));
        let late = timeout.is_some_and(|timeout| unpolled > timeout.saturating_add(SPARE_TIME));
        late.then_some(Stop::Time).or((resident_memory() > ceiling).then_some(Stop::Memory))
    }

    /// Whether `bytes` more would still fit.
    pub fn reserve(&self, bytes: u64) -> Result<(), Stop> {
        let limit = self.max_memory.unwrap_or_else(|| *DEFAULT_MEMORY);
        if resident_memory() + bytes > limit { Err(Stop::Memory) } else { Ok(()) }
    }
}

static DEFAULT_MEMORY: LazyLock<u64> = LazyLock::new(|| {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let container = system.cgroup_limits().map(|limits| limits.total_memory);
    // An address-space cap counts reserved memory too, so less of it is there to use.
    let capped = rustix::process::getrlimit(rustix::process::Resource::As).current.map(|cap| cap / 2);
    [container, capped].into_iter().flatten().fold(system.total_memory(), u64::min) / 4 * 3
});

/// The resident memory of this process, in bytes.
pub fn resident_memory() -> u64 {
    memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem as u64)
}

/// The stack of every thread that walks expressions. It is sized for the front ends' nesting limits.
pub const STACK_SIZE: usize = 64 << 20;

/// Starts a scoped thread that may walk expressions.
pub fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope std::thread::Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> impl FnOnce() -> T + 'scope {
    let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
    let thread = thread.expect("the system refused to start a thread");
    move || thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Runs `work` on a thread that may walk expressions.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| spawn(scope, work)())
}

/// Runs one level of a recursion whose depth follows the input, moving to a new stack when this one is nearly full.
#[inline]
pub fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, level)
}
