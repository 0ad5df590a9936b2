//! Traces in the Informal Trace Format.

use serde_json::{Map, Value as Json, json};

use crate::eval::Label;
use crate::eval::replay::Trace;
pub use crate::model::itf::{state, value};
use crate::spec::Spec;

pub fn inputs(label: &Label) -> Map<String, Json> {
    label.inputs.iter().map(|(name, own)| (name.to_string(), value(own))).collect()
}

/// `status` is `violation`, or `ok` for a run that reaches an observation.
pub fn trace(spec: &Spec, trace: &Trace, status: &str) -> Json {
    let names: Vec<_> = spec.model.program.vars.iter().map(|var| var.qualified.to_string()).collect();
    // In ITF, the step that closes a loop is implied.
    let length = trace.steps.len() - usize::from(trace.loop_start.is_some());
    let states = trace.steps[..length].iter().enumerate().map(|(index, step)| {
        let meta = ("#meta".to_owned(), json!({"index": index, "action": step.label.action.as_str()}));
        names.iter().cloned().zip(step.state.iter().map(value)).chain([meta]).collect::<Map<_, _>>()
    });
    let meta = json!({
        "format": "ITF",
        "format-description": "https://apalache-mc.org/docs/adr/015adr-trace.html",
        "source": spec.path.display().to_string(),
        "status": status,
        "description": concat!("Created by specodelic ", env!("CARGO_PKG_VERSION")),
    });
    let mut itf = json!({"#meta": meta, "vars": names, "states": states.collect::<Vec<_>>()});
    trace.loop_start.inspect(|&start| itf["loop"] = start.into());
    itf
}
