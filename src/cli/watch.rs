//! `--watch`. Each run is a process of its own, so a change can end one that is still searching.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use notify::{Event, RecursiveMode, Watcher};
use specodelic::lang::{self, Language};
use specodelic::{Error, Options};

use super::Status;

/// Editors save in several steps.
const SETTLE: Duration = Duration::from_millis(50);
const CLEAR_SCREEN: &str = "\x1b[2J\x1b[H";

pub fn run(paths: &[PathBuf]) -> Status {
    if paths.is_empty() {
        return Err(Error::new("usage", "this command reads no specs, so there is nothing to watch"));
    }
    let pool = Options::default().pool()?;
    repeat(paths, &pool).map_err(|error| Error::new("system", format!("cannot watch for changes: {error}")))
}

fn repeat(paths: &[PathBuf], pool: &rayon::ThreadPool) -> notify::Result<u8> {
    let (changed, changes) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        if event.is_ok_and(|own| !own.kind.is_access() && own.paths.iter().any(|path| Language::of(path).is_some())) {
            changed.send(()).ok();
        }
    })?;
    let arguments: Vec<_> = std::env::args_os().skip(1).filter(|argument| argument != "--watch").collect();
    let mut watched = BTreeSet::new();
    loop {
        // Folders are watched, since an editor may save by putting a new file in place of the old.
        let folders = paths.iter().filter(|path| path.is_dir()).map(|path| (path.clone(), RecursiveMode::Recursive));
        let files = pool
            .install(|| lang::files_read(paths))
            .into_iter()
            .chain(paths.iter().filter(|own| !own.is_dir()).cloned());
        let beside = files.map(|file| (Path::new(".").join(file).with_file_name(""), RecursiveMode::NonRecursive));
        for (folder, mode) in folders.chain(beside) {
            if folder.canonicalize().is_ok_and(|folder| watched.insert(folder)) {
                watcher.watch(&folder, mode)?;
            }
        }
        if std::io::stdout().is_terminal() {
            write!(std::io::stdout(), "{CLEAR_SCREEN}").and_then(|()| std::io::stdout().flush()).ok();
        }
        let mut run = Command::new(std::env::current_exe()?).args(&arguments).spawn()?;
        changes.recv().map_err(|error| notify::Error::generic(&error.to_string()))?;
        run.kill().and_then(|()| run.wait())?;
        while changes.recv_timeout(SETTLE).is_ok() {}
    }
}
