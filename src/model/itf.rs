//! Values in the Informal Trace Format, in which Quint and Apalache exchange traces.

use serde_json::{Map, Value as Json, json};

use super::{Program, Value};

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

/// The format writes a record of just a string `tag` and a `value` like a variant, and that is how it is read.
pub fn parse(json: &Json) -> Option<Value> {
    let all = |items: &Json| items.as_array()?.iter().map(parse).collect::<Option<Vec<_>>>();
    Some(match json {
        Json::Bool(b) => Value::Bool(*b),
        Json::String(text) => Value::str(text),
        Json::Array(_) => Value::List(all(json)?.into()),
        Json::Object(fields) => match (fields.iter().next().map(|(key, inner)| (&**key, inner)), fields.get("value")) {
            (Some(("#bigint", digits)), _) => digits.as_str()?.parse::<dashu_int::IBig>().ok()?.into(),
            (Some(("#tup", items)), _) => Value::Tuple(all(items)?.into()),
            (Some(("#set", items)), _) => Value::set(all(items)?),
            (Some(("#map", pairs)), _) => Value::map(
                pairs
                    .as_array()?
                    .iter()
                    .map(|pair| parse(pair.get(0)?).zip(parse(pair.get(1)?)))
                    .collect::<Option<_>>()?,
            ),
            (Some(("tag", Json::String(tag))), Some(payload)) if fields.len() == 2 => {
                Value::variant(tag.into(), parse(payload)?)
            }
            _ => Value::Record(
                fields.iter().map(|(name, field)| Some((name.into(), parse(field)?))).collect::<Option<_>>()?,
            ),
        },
        Json::Null | Json::Number(_) => return None,
    })
}

pub fn parse_state(program: &Program, state: &Map<String, Json>) -> Option<Vec<Value>> {
    program.vars.iter().map(|var| parse(state.get(var.name.as_str())?)).collect()
}
