//! The Informal Trace Format, in which Quint and Apalache exchange traces.

use serde_json::{Map, Value as Json, json};

use crate::eval::Label;
use crate::eval::replay::Trace;
use crate::model::{Program, Value};
use crate::spec::Spec;

pub fn value(value: &Value) -> Json {
    let all = |items: &[Value]| items.iter().map(self::value).collect::<Vec<_>>();
    match value {
        Value::Bool(b) => json!(b),
        Value::Int(_) | Value::Big(_) => json!({"#bigint": value.to_string()}),
        Value::Str(text) => json!(text.as_str()),
        Value::Tuple(items) => json!({"#tup": all(items)}),
        Value::Record(fields) => fields.iter().map(|(name, field)| (name.to_string(), self::value(field))).collect(),
        Value::Variant(tag, payload) => json!({"tag": tag.as_str(), "value": self::value(&Value::payload(payload))}),
        Value::List(items) => json!(all(items)),
        Value::Set(items) => json!({"#set": all(items)}),
        Value::Map(entries) => {
            json!({"#map": entries.iter().map(|(k, v)| [self::value(k), self::value(v)]).collect::<Vec<_>>()})
        }
        Value::Lazy(_) => json!({"#unserializable": value.to_string()}),
    }
}

pub fn state(program: &Program, state: &[Value]) -> Map<String, Json> {
    program.vars.iter().zip(state).map(|(var, own)| (var.name.to_string(), value(own))).collect()
}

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
