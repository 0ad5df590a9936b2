//! Which solvers there are, where they are found, and which one a problem goes to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;

use super::{Backend, Result, Solver, child, remote, sat::Sat};
use crate::budget::{Budget, Undecided};

/// How to run an SMT-LIB solver.
#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Launch {
    /// The environment variable that may give its path.
    variable: String,
    pub arguments: Vec<String>,
    pub boolean_logic: Option<String>,
    pub integer_logic: Option<String>,
}

static LAUNCH: LazyLock<BTreeMap<String, Launch>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../solvers/launch.json")).expect("solvers/launch.json is valid")
});

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    /// CaDiCaL for narrow integers; otherwise the first there is of Z3 in process, Z3 and cvc5.
    #[default]
    Auto,
    Cadical,
    /// Z3 in process. It needs the cargo feature `z3`.
    LibZ3,
    /// An SMT-LIB solver, by name or path.
    Program(String),
}

impl From<&str> for Choice {
    fn from(name: &str) -> Choice {
        match name {
            "auto" => Choice::Auto,
            "cadical" => Choice::Cadical,
            "libz3" => Choice::LibZ3,
            program => Choice::Program(program.to_owned()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub version: String,
    /// For a child process.
    pub path: Option<PathBuf>,
}

/// The user's choice of solver, and what has been found out about it.
#[derive(Debug, Default)]
pub struct Solvers {
    choice: Choice,
    arithmetic: OnceLock<std::result::Result<Choice, String>>,
    identity: OnceLock<Identity>,
}

impl Solvers {
    pub fn new(choice: Choice) -> Solvers {
        Solvers { choice, ..Solvers::default() }
    }

    /// Nothing is launched until the first query.
    pub fn start(&self, budget: &Budget) -> Solver<'_> {
        Solver {
            solvers: self,
            budget: budget.clone(),
            facts: Vec::new(),
            seen: Vec::new(),
            wide: false,
            session: None,
        }
    }

    /// Every solver that has a name, and what was found of it.
    pub fn survey() -> Vec<(&'static str, Result<Identity>)> {
        let names = ["cadical", "libz3"].into_iter().chain(LAUNCH.keys().rev().map(String::as_str));
        names
            .map(|name| (name, Solvers::new(name.into()).backend(false, &Budget::default()).map(|found| found.1)))
            .collect()
    }

    /// The names of the solvers that are there.
    pub fn found() -> Vec<String> {
        Solvers::survey().into_iter().filter(|(_, found)| found.is_ok()).map(|(name, _)| name.to_owned()).collect()
    }

    /// Whether there is a solver for unbounded integers.
    pub fn has_arithmetic(&self) -> bool {
        self.arithmetic().is_ok()
    }

    fn arithmetic(&self) -> &std::result::Result<Choice, String> {
        self.arithmetic.get_or_init(|| match &self.choice {
            Choice::Cadical => Err("CaDiCaL has no arithmetic".into()),
            Choice::Auto if cfg!(feature = "z3") => Ok(Choice::LibZ3),
            Choice::Auto => ["z3", "cvc5"]
                .into_iter()
                .find(|name| locate(name).is_ok())
                .map(Choice::from)
                .ok_or_else(|| "no SMT solver was found".into()),
            chosen => Ok(chosen.clone()),
        })
    }

    pub(super) fn backend(&self, wide: bool, budget: &Budget) -> Result<(Box<dyn Backend>, Identity)> {
        let choice = if wide {
            self.arithmetic().as_ref().map_err(|why| Undecided::Unknown(why.clone()))?
        } else {
            &self.choice
        };
        match choice {
            Choice::Auto | Choice::Cadical => {
                let identity =
                    Identity { name: "cadical".into(), version: cadical_sys::CaDiCal::version(), path: None };
                Ok((Box::new(Sat::new(budget)), identity))
            }
            #[cfg(feature = "z3")]
            Choice::LibZ3 => {
                let remote = remote::Remote::spawn("libz3", budget, None, move |budget| {
                    super::libz3::Session::new(wide, budget)
                });
                Ok((Box::new(remote), Identity { name: "libz3".into(), version: super::libz3::version(), path: None }))
            }
            #[cfg(not(feature = "z3"))]
            Choice::LibZ3 => {
                Err(Undecided::Unknown("this build has no Z3 in process; it needs the cargo feature `z3`".into()))
            }
            Choice::Program(program) => {
                let path = locate(program).map_err(Undecided::Unknown)?;
                let name = Path::new(program).file_stem().unwrap_or_default().to_string_lossy().into_owned();
                let launch = LAUNCH
                    .iter()
                    .find(|(known, _)| name.contains(*known))
                    .map(|entry| entry.1.clone())
                    .unwrap_or_default();
                let remote: remote::Remote = child::spawn(&name, &path, launch, wide, budget)?;
                let identity = self.identity.get_or_init(|| Identity {
                    version: child::version(&path, budget),
                    name,
                    path: Some(path),
                });
                Ok((Box::new(remote), identity.clone()))
            }
        }
    }
}

/// Looks at the solver's environment variable, in the `solvers` folder of the checkout that this program was built
/// in, and on `PATH`.
fn locate(program: &str) -> std::result::Result<PathBuf, String> {
    let given = LAUNCH.get(program).and_then(|launch| std::env::var_os(&launch.variable));
    let pinned = Path::new(env!("CARGO_MANIFEST_DIR")).join("solvers/installed/bin").join(program);
    let wanted = given.unwrap_or_else(|| if pinned.is_file() { pinned.into() } else { program.into() });
    which::which(&wanted).map_err(|_| format!("the solver `{}` was not found", wanted.display()))
}
