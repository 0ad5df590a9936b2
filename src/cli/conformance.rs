//! The `conformance` commands.

use std::path::Path;

use serde_json::json;
use specodelic::conformance::generate::{Request, generate};
use specodelic::conformance::scaffold;
use specodelic::report::counted;
use specodelic::{Options, Selection};

use super::args::{Conformance, Generate};
use super::{CLEAN, FAILED, Status, say, say_json, warn};

pub fn run(command: Conformance, json: bool) -> Status {
    specodelic::budget::on_deep_stack(|| match command {
        Conformance::New { name, crate_path } => {
            scaffold::create(&name, &crate_path)?;
            if json {
                say_json(&json!({"created": name}))
            } else {
                say(&format!("made {name}; try `cd {name} && cargo test`\n"))
            }
            Ok(CLEAN)
        }
        Conformance::Generate(args) => write_or_check(args, json),
    })
}

fn write_or_check(args: Generate, json: bool) -> Status {
    let beside = |name| args.model.parent().unwrap_or(Path::new("")).join(name);
    let (rust, scenarios) =
        (args.rust.unwrap_or(beside("src/conformance.rs")), args.scenarios.unwrap_or(beside("scenarios.json")));
    let request =
        Request { model: args.model, rust, scenarios, cover: args.cover, counterexamples: args.counterexample };
    let selection = Selection { main: args.module, constants: args.constants, ..Selection::default() };
    let generated = generate(&request, &Options { selection, ..Options::default() })?;
    generated.warnings.iter().for_each(|warning| warn(warning));
    let drifted = if args.check { generated.drifted() } else { generated.write().map(|()| Vec::new())? };
    if json {
        say_json(&json!({"scenarios": generated.scenarios, "drifted": drifted, "warnings": generated.warnings}));
    } else if drifted.is_empty() {
        let (count, verb) =
            (counted(generated.scenarios.len(), "scenario"), if args.check { "are current" } else { "were written" });
        say(&format!("{} and {} {verb} ({count})\n", request.rust.display(), request.scenarios.display()));
    } else {
        drifted
            .iter()
            .for_each(|path| say(&format!("{} drifted; run this command without `--check`\n", path.display())));
    }
    Ok(if drifted.is_empty() { CLEAN } else { FAILED })
}
