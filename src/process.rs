//! Child processes that cannot outlive the work that they were started for.

use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::budget::{Budget, Stop};

const SCRIPT: &str = include_str!("../solvers/leash.sh");

/// A pipe that a child's watcher listens on. Dropping it, or the death of this process, kills the child.
pub struct Leash {
    inherited: PipeReader,
    _held: PipeWriter,
}

impl Leash {
    pub fn new() -> io::Result<Leash> {
        let (inherited, _held) = io::pipe()?;
        rustix::io::fcntl_setfd(&inherited, rustix::io::FdFlags::empty())?;
        Ok(Leash { inherited, _held })
    }

    /// The arguments of `sh` that come before the program and its own.
    pub fn shell_arguments(&self) -> [String; 4] {
        ["-c".into(), SCRIPT.into(), "sh".into(), format!("/dev/fd/{}", self.inherited.as_raw_fd())]
    }

    /// The program's standard error comes out on its standard output.
    pub fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new("sh");
        command.args(self.shell_arguments()).arg(program).stderr(Stdio::null());
        command
    }
}

pub struct Ended {
    pub success: bool,
    /// Its standard output and error.
    pub output: String,
}

/// Runs a program in a scratch `folder` to its end, or to the end of the budget.
pub fn run<'a>(
    program: &Path,
    arguments: impl IntoIterator<Item = &'a str>,
    folder: &Path,
    budget: &Budget,
) -> io::Result<Result<Ended, Stop>> {
    let (leash, log) = (Leash::new()?, folder.join("log"));
    let mut command = leash.command(program.as_os_str());
    command.args(arguments).current_dir(folder).stdin(Stdio::null()).stdout(std::fs::File::create(&log)?);
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            let output = String::from_utf8_lossy(&std::fs::read(log)?).into_owned();
            return Ok(Ok(Ended { success: status.success(), output }));
        }
        if let Err(stop) = budget.check() {
            drop(leash);
            return child.wait().map(|_| Err(stop));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
