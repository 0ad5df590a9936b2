//! An SMT-LIB solver as a child process, driven through `rsmt2`.

use std::io::{Read, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use dashu_int::IBig;
use rsmt2::parse::{ExprParser, ValueParser};
use rsmt2::{SmtConf, SmtRes};

use super::catalog::Launch;
use super::remote::{self, Remote, Reply, Request};
use super::{Result, smtlib};
use crate::budget::{Budget, Undecided};
use crate::circuit::graph::{Node, NodeId};
use crate::process::Leash;

#[derive(Clone, Copy)]
struct Values;

impl ExprParser<String, (), &str> for Values {
    fn parse_expr(self, text: &str, (): ()) -> SmtRes<String> {
        Ok(text.to_owned())
    }
}

impl ValueParser<IBig, &str> for Values {
    fn parse_value(self, text: &str) -> SmtRes<IBig> {
        smtlib::value(text).ok_or_else(|| format!("`{text}` is not a value").into())
    }
}

struct Session {
    solver: rsmt2::Solver<Values>,
    unknowns: Vec<NodeId>,
}

pub fn spawn(name: &str, path: &Path, launch: Launch, wide: bool, budget: &Budget) -> Result<Remote> {
    let leash = Leash::new().map_err(|error| Undecided::Unknown(format!("cannot start {name}: {error}")))?;
    // This is the one style of `rsmt2` that adds no arguments of its own.
    let mut conf = SmtConf::yices_2("sh");
    for argument in leash.shell_arguments().into_iter().chain([path.display().to_string()]).chain(launch.arguments) {
        conf.option(argument);
    }
    let mut solver = conf.spawn(Values).map_err(|error| Undecided::Unknown(format!("cannot start {name}: {error}")))?;
    let logic = if wide { launch.integer_logic } else { launch.boolean_logic };
    Ok(Remote::spawn(name, budget, Some(leash), move |_| {
        let logic = logic.map(|logic| format!("(set-logic {logic})")).unwrap_or_default();
        writeln!(solver, "(set-option :produce-models true)\n{logic}").map_err(failed)?;
        // Whatever says `unsat` to no constraints at all would say it to anything.
        match solver.check_sat_or_unk().map_err(failed)? {
            Some(true) => Ok(Session { solver, unknowns: Vec::new() }),
            Some(false) => Err("refuted an empty problem".into()),
            None => Err("answered unknown".into()),
        }
    }))
}

fn failed(error: impl std::fmt::Display) -> String {
    let text = error.to_string();
    format!("failed: {}", text.split_whitespace().take(30).collect::<Vec<_>>().join(" "))
}

impl remote::Session for Session {
    fn answer(&mut self, Request { definitions, facts, assumptions }: Request) -> Reply {
        let mut script = String::new();
        for definition in &definitions {
            smtlib::define(&mut script, definition);
            self.unknowns.extend(matches!(definition.node, Node::Input | Node::Var).then_some(definition.id));
        }
        script.extend(facts.into_iter().map(|fact| format!("(assert {})\n", smtlib::literal(fact))));
        self.solver.write_all(script.as_bytes()).map_err(failed)?;
        let assumptions = assumptions.into_iter().map(smtlib::literal);
        let answer = if assumptions.len() == 0 {
            self.solver.check_sat_or_unk()
        } else {
            self.solver.check_sat_assuming_or_unk::<String, _>(assumptions)
        };
        if !answer.map_err(failed)?.ok_or("answered unknown")? {
            // `rsmt2` takes any word that starts with `unsat` for it, and trips over the rest at the next answer.
            let confirmed = self.solver.check_sat_assuming_or_unk::<&str, _>(["false"]).map_err(failed)?;
            return if confirmed == Some(false) { Ok(None) } else { Err("satisfied `false`".into()) };
        }
        if self.unknowns.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let values: Vec<(String, IBig)> =
            self.solver.get_values(self.unknowns.iter().map(|&id| smtlib::name(id))).map_err(failed)?;
        Ok(Some(self.unknowns.iter().copied().zip(values.into_iter().map(|value| value.1)).collect()))
    }
}

/// The first number in what `--version` prints.
pub fn version(path: &Path, budget: &Budget) -> String {
    let ask = || {
        let leash = Leash::new().ok()?;
        let mut child = leash
            .command(path.as_os_str())
            .arg("--version")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .ok()?;
        let (sender, printed) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let mut text = String::new();
            child.stdout.take().map(|output| output.take(4096).read_to_string(&mut text));
            sender.send(text).ok();
            child.wait().ok();
        });
        let patience = budget.within(Some(Duration::from_secs(2)));
        let text = std::iter::repeat_with(|| printed.recv_timeout(crate::budget::POLL))
            .take_while(|_| patience.check().is_ok())
            .find_map(|text| text.ok())?;
        text.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit())).map(str::to_owned)
    };
    ask().unwrap_or_else(|| "unknown".into())
}
