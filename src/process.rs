//! Child processes that cannot outlive the work that they were started for.

use std::ffi::OsStr;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::process::{Command, Stdio};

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
