//! The rows and links of a corpus, as kernel claims and the scope digest see them.

use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::cell;
use super::document::{Document, Row, Section};
use crate::claims::kernel::{Instance, Morphism, Object};

/// In the order in which they keep an id that a file repeats.
const OBJECTS: [(Section, Object); 4] = [
    (Section::Constraints, Object::Constraint),
    (Section::Properties, Object::Property),
    (Section::States, Object::State),
    (Section::Transitions, Object::Transition),
];

/// Each link of a row with its column, by column name and then from left to right.
fn row_links<'a>(row: &'a Row) -> impl Iterator<Item = (&'a str, &'a str)> {
    let cells =
        row.cells.iter().filter(|(column, _)| row.section != Section::Variables && !matches!(*column, "id" | "kind"));
    cells.flat_map(|&(column, text)| cell::links(text).map(move |link| (column, link)))
}

/// A file's entry in the scope digest, but for its `artifact`.
pub fn scope(document: &Document) -> Map<String, Value> {
    let rows = |section| -> Value {
        let entry = |row: &Row| {
            let cells: Map<_, _> = row.cells.iter().map(|&(column, text)| (column.to_owned(), text.into())).collect();
            json!({"id": row.id, "kind": cells.get("kind"), "cells": cells})
        };
        document.rows(section).map(entry).collect()
    };
    let transition = |row: &Row| {
        let guard = Some(row.cell("guard")).filter(|guard| !guard.is_empty());
        json!({"id": row.id, "from": row.cell("from"), "to": row.cell("to"), "guard": guard})
    };
    let link = |target, field: &str, column, source| json!({"target": target, "field": field, "column": column, "source": source});
    let mut links: Vec<_> =
        cell::links(document.frontmatter).map(|target| link(target, "frontmatter", "", &*document.id)).collect();
    for row in &document.rows {
        let field = format!("{:?}", row.section).to_lowercase();
        links.extend(row_links(row).map(|(column, target)| link(target, &field, column, row.id)));
    }
    let Document { id, kind, statement, extra, .. } = document;
    let entries = [
        ("intent", json!({"id": id, "kind": kind, "statement": statement, "extra": extra})),
        ("constraints", rows(Section::Constraints)),
        ("properties", rows(Section::Properties)),
        ("states", rows(Section::States)),
        ("transitions", document.rows(Section::Transitions).map(transition).collect()),
        ("links", links.into()),
    ];
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

enum Target<'a> {
    /// A full name, its object and its kind.
    Whole(String, Object, &'a str),
    /// A path into this row.
    Member(String),
    /// A placeholder or a section: neither an edge nor dangling.
    Nothing,
    Dangling,
}

/// For each intent id, the object and kind of each row id.
struct Index<'a>(FxHashMap<&'a str, FxHashMap<&'a str, (Object, &'a str)>>);

impl<'a> Index<'a> {
    fn resolve(&self, link: &str) -> Target<'a> {
        let is_anchor = |text| matches!(text, "model.state" | "model.transition");
        if self.0.contains_key(link) {
            return Target::Whole(link.to_owned(), Object::Intent, "");
        }
        if !link.contains('.') || link == "..." || is_anchor(link) {
            return Target::Nothing;
        }
        for (dot, _) in link.rmatch_indices('.') {
            let (intent, right) = (&link[..dot], &link[dot + 1..]);
            let Some(rows) = self.0.get(intent) else { continue };
            if let Some(&(object, kind)) = rows.get(right) {
                return Target::Whole(link.to_owned(), object, kind);
            }
            if let Some((row, _)) = right.split_once('.').filter(|(row, _)| rows.contains_key(row)) {
                return Target::Member(format!("{intent}.{row}"));
            }
            if is_anchor(right) {
                return Target::Nothing;
            }
        }
        Target::Dangling
    }
}

/// The morphism that a link in this column is an edge of, given what it leads from and to.
fn morphism(column: &str, source: (Object, &str), target: (Object, &str)) -> Option<Morphism> {
    use Object::*;
    Some(match (column, source, target) {
        ("traces_to", (Constraint, _), (Intent, _)) => Morphism::TracesTo,
        ("derives_from", (Property, _), (Constraint, _)) => Morphism::DerivesFrom,
        ("derives_from", (Property, "law"), (Property, _)) => Morphism::DerivesFromLaw,
        ("guard", (Transition, _), (Constraint, "invariant")) => Morphism::Guard,
        ("guard", (Transition, _), (State, _)) => Morphism::GuardState,
        ("supersedes", (from @ (Constraint | Property), _), (to, _)) if from == to => Morphism::Supersedes,
        ("emits", (State, _), (Constraint, "effect")) => Morphism::Emits,
        ("satisfies", (Constraint, _), (Constraint, "extension_point")) => Morphism::Satisfies,
        ("observes", (Constraint, _), (Constraint, "effect")) => Morphism::Observes,
        _ => return None,
    })
}

pub fn instance(documents: &[Document]) -> Instance {
    let (mut instance, mut index) = (Instance::default(), Index(FxHashMap::default()));
    for document in documents {
        instance.add_row(Object::Intent, &document.id);
        let rows = index.0.entry(&document.id).or_default();
        for (object, row) in
            OBJECTS.iter().flat_map(|&(section, object)| document.rows(section).map(move |row| (object, row)))
        {
            rows.entry(row.id).or_insert_with(|| {
                instance.add_row(object, &format!("{}.{}", document.id, row.id));
                (object, row.cell("kind"))
            });
        }
    }
    for (document, row) in documents.iter().flat_map(|document| document.rows.iter().map(move |row| (document, row))) {
        let Some(&(_, object)) = OBJECTS.iter().find(|entry| entry.0 == row.section) else { continue };
        let full = |id: &str| format!("{}.{id}", document.id);
        let source = full(row.id);
        if object == Object::Transition {
            for (column, morphism) in [("from", Morphism::From), ("to", Morphism::To)] {
                let exists = index.0[&*document.id].contains_key(row.cell(column));
                instance.add_edge(morphism, &source, exists.then(|| full(row.cell(column))).as_deref());
            }
        }
        for (column, link) in row_links(row) {
            let by_column = Morphism::ALL.iter().find(|entry| entry.0 == column).map(|entry| entry.1);
            let by_column =
                by_column.filter(|morphism| !matches!(morphism, Morphism::From | Morphism::To | Morphism::Uses));
            let (morphism, target) = match index.resolve(link) {
                Target::Whole(name, to, kind) => (morphism(column, (object, row.cell("kind")), (to, kind)), Some(name)),
                Target::Member(name) => (by_column, Some(name)),
                Target::Dangling => (by_column, None),
                Target::Nothing => continue,
            };
            if let Some(morphism) = morphism {
                instance.add_edge(morphism, &source, target.as_deref());
            }
        }
    }
    instance
}
