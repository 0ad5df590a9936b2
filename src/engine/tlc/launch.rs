//! Runs TLC in a scratch folder.

use std::path::{Path, PathBuf};

use crate::budget::{Budget, Stop};
use crate::error::Error;
use crate::process::{self, Ended};

/// Where TLC is.
#[derive(Clone, Debug)]
pub struct Tlc {
    java: PathBuf,
    jar: PathBuf,
}

pub fn missing(message: impl Into<String>) -> Error {
    Error::new("missing_checker", message)
        .with_hint("TLC needs Java on PATH or in SPECODELIC_JAVA, and tla2tools.jar in `--tlc-jar` or TLA2TOOLS_JAR")
}

impl Tlc {
    pub fn find(jar: Option<&Path>) -> Result<Tlc, Error> {
        let jar = jar.ok_or_else(|| missing("no jar of TLC was given"))?;
        let jar = jar.canonicalize().map_err(|error| missing(format!("{}: {error}", jar.display())))?;
        let java = std::env::var_os("SPECODELIC_JAVA").unwrap_or("java".into());
        let java = which::which(&java).map_err(|_| missing(format!("`{}` was not found", java.display())))?;
        Ok(Tlc { java, jar })
    }

    /// Checks the module `Run`, which has to be among the `files`.
    pub(super) fn run(&self, files: &[(&str, &str)], budget: &Budget) -> std::io::Result<Result<Ended, Stop>> {
        let folder = tempfile::tempdir()?;
        // Without this file in its home, TLC looks on the network for a host to send statistics to.
        for (name, text) in files.iter().chain(&[(".tlaplus/esc.txt", "NO_STATISTICS\n")]) {
            crate::files::write_atomically(&folder.path().join(name), text.as_bytes())?;
        }
        // A class path cannot name a file with a colon in its path.
        std::os::unix::fs::symlink(&self.jar, folder.path().join("tlc.jar"))?;
        let heap = budget.max_memory().map(|bytes| format!("-Xmx{}m", (bytes >> 20).max(16)));
        // With more workers, its traces are not the shortest.
        let arguments = "-XX:+UseParallelGC -XX:-UsePerfData -Xss64m -Duser.home=. -Djava.io.tmpdir=. -Duser.language=en \
            -cp tlc.jar tlc2.TLC -tool -workers 1 -fp 0 -checkpoint 0 -noGenerateSpecTE -metadir states Run";
        process::run(&self.java, heap.as_deref().into_iter().chain(arguments.split(' ')), folder.path(), budget)
    }
}
