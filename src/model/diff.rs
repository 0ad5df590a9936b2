//! Where two values differ.

use itertools::{EitherOrBoth, Itertools};

use super::{Model, Value};

/// The smallest parts in which two values differ.
pub fn differences(path: &str, old: &Value, new: &Value, lines: &mut Vec<String>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Record(old), Value::Record(new)) => {
            old.iter()
                .zip(&**new)
                .for_each(|(old, new)| differences(&format!("{path}.{}", old.0), &old.1, &new.1, lines));
        }
        (Value::Variant(tag, Some(old)), Value::Variant(same, Some(new)))
            if tag == same && matches!(**old, Value::Record(_)) =>
        {
            differences(path, old, new, lines)
        }
        (Value::List(old), Value::List(new))
            if old.len() == new.len() && old.iter().zip(&**new).filter(|(a, b)| a != b).count() == 1 =>
        {
            old.iter()
                .zip(&**new)
                .enumerate()
                .for_each(|(at, (old, new))| differences(&format!("{path}[{at}]"), old, new, lines))
        }
        (Value::Map(old), Value::Map(new)) => {
            for pair in old.iter().merge_join_by(&**new, |old, new| old.0.cmp(&new.0)) {
                match pair {
                    EitherOrBoth::Both(old, new) => differences(&format!("{path}[{}]", old.0), &old.1, &new.1, lines),
                    EitherOrBoth::Left(old) => lines.push(format!("{path} loses {}", old.0)),
                    EitherOrBoth::Right(new) => lines.push(format!("{path} gains {} -> {}", new.0, new.1)),
                }
            }
        }
        (Value::Set(old), Value::Set(new)) => {
            for (verb, from, other) in [("loses", old, new), ("gains", new, old)] {
                let only = from.iter().filter(|item| other.binary_search(item).is_err()).join(", ");
                lines.extend((!only.is_empty()).then(|| format!("{path} {verb} {only}")));
            }
        }
        (Value::List(old), Value::List(new)) if new.starts_with(old) => {
            lines.push(format!("{path} gains {}", new[old.len()..].iter().join(", ")))
        }
        _ => lines.push(format!("{path}: {old} → {new}")),
    }
}

/// The whole of `after`, or how it differs from `before`.
pub fn changes(model: &Model, before: Option<&Vec<Value>>, after: &[Value]) -> String {
    let mut lines = Vec::new();
    for (index, (var, value)) in model.program.vars.iter().zip(after).enumerate() {
        match before {
            Some(before) => differences(&var.name, &before[index], value, &mut lines),
            None => lines.push(format!("{} = {value}", var.name)),
        }
    }
    let short = lines.iter().map(|line| line.chars().count() + 2).sum::<usize>() <= 64;
    if lines.is_empty() { "nothing".into() } else { lines.join(if short { ", " } else { "\n" }) }
}
