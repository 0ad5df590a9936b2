//! Compiles fragments into one program and runs it under limits.

use std::fmt::Write as _;
use std::io::{BufReader, Read};
use std::path::Path;
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{Answer, Failure, Job, Table};
use crate::budget::{Budget, POLL};
use crate::process::{self, Ended, Leash};

pub const HARNESS: &str = include_str!("harness.rs.in");
/// How long a fragment may take in one state, and how long the compiler may take.
const ANSWER_TIME: Duration = Duration::from_secs(2);
const COMPILE_TIME: Duration = Duration::from_secs(120);
/// Caps the program's memory at 1 GiB where the system allows it.
const LIMITED: &str = r#"ulimit -v 1048576; ulimit -c 0; exec "$0" "$1""#;

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Failure {
        Failure::Runner(error.to_string())
    }
}

/// A batch that does not compile is halved, so that no fragment is blamed for another's fault.
pub fn run(jobs: &[&Job], budget: &Budget) -> Vec<Table> {
    let attempt = || {
        let folder = tempfile::tempdir()?;
        compile(jobs, folder.path(), budget)?;
        execute(&jobs.iter().map(|job| job.states.len()).collect::<Vec<_>>(), folder.path(), budget)
    };
    match if jobs.is_empty() { Ok(Vec::new()) } else { attempt() } {
        Ok(tables) => tables.into_iter().map(Ok).collect(),
        Err(Failure::Compile(_)) if jobs.len() > 1 => {
            jobs.chunks(jobs.len().div_ceil(2)).flat_map(|half| run(half, budget)).collect()
        }
        Err(failure) => vec![Err(failure); jobs.len()],
    }
}

fn compile(jobs: &[&Job], folder: &Path, budget: &Budget) -> Result<(), Failure> {
    let (mut program, mut table) = (HARNESS.to_owned(), String::new());
    for (index, Job { fragment, states }) in jobs.iter().enumerate() {
        let function = format!("pub fn holds(state: &str) -> bool {{\n{fragment}\n}}");
        writeln!(program, "mod fragment{index} {{ use crate::prelude_of_fragments::*; {function} }}").ok();
        writeln!(table, "(fragment{index}::holds, &{states:?}),").ok();
    }
    writeln!(program, "fn main() {{ runner::run(&[{table}]) }}").ok();
    std::fs::write(folder.join("main.rs"), program)?;

    let rustc = which::which(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .map_err(|e| Failure::Runner(e.to_string()))?;
    // Linking the standard library dynamically takes a fraction of the time.
    let arguments = "main.rs --edition 2021 --error-format short -C prefer-dynamic -C rpath -C codegen-units=1";
    let Ended { success, output: log } =
        process::run(&rustc, arguments.split(' '), folder, &budget.within(Some(COMPILE_TIME)))?
            .map_err(Failure::Stopped)?;
    match log.lines().find_map(|line| line.split_once(".rs:")?.1.split_once(": error")) {
        _ if success => Ok(()),
        Some((_, message)) => Err(Failure::Compile(format!("error{message}"))),
        None => Err(Failure::Runner(format!("it failed: {}", log.trim()))),
    }
}

/// The answers of each job. One that stops answering is given up, and the program is started again after it.
fn execute(lengths: &[usize], folder: &Path, budget: &Budget) -> Result<Vec<Vec<Answer>>, Failure> {
    let mut tables = Vec::new();
    while tables.len() < lengths.len() {
        let leash = Leash::new()?;
        let mut command = leash.command("sh".as_ref());
        command.args(["-c", LIMITED, "./main", &tables.len().to_string()]).current_dir(folder);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
        let (sender, digits) = mpsc::channel();
        let output = child.stdout.take().map(BufReader::new);
        std::thread::spawn(move || {
            output.into_iter().flat_map(Read::bytes).map_while(Result::ok).try_for_each(|b| sender.send(b))
        });
        let next = || {
            let asked = Instant::now();
            loop {
                match digits.recv_timeout(POLL) {
                    Err(RecvTimeoutError::Timeout) if asked.elapsed() < ANSWER_TIME && budget.check().is_ok() => {}
                    received => return received.ok().and_then(Answer::read),
                }
            }
        };
        for &length in &lengths[tables.len()..] {
            let mut answers: Vec<_> = std::iter::from_fn(next).take(length).collect();
            let complete = answers.len() == length;
            answers.resize(length, Answer::None);
            tables.push(answers);
            if !complete {
                break;
            }
        }
        drop(leash);
        child.wait()?;
        budget.check().map_err(Failure::Stopped)?;
    }
    Ok(tables)
}
