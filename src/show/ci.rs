//! Results as SARIF 2.1.0 and as JUnit XML.

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};
use serde_json::{Value as Json, json};

use super::terminal::{caveats, steps, summary};
use crate::check::Checked;
use crate::claims::Status;
use crate::diagnose::{Diagnosis, Finding, Severity};
use crate::error::Error;
use crate::report::{ClaimRecord, Outcome, label};
use crate::source::Place;
use crate::spec::Spec;

#[derive(Clone, Copy, PartialEq)]
enum Grade {
    Pass,
    /// An invariant in prose.
    Unchecked,
    Warning,
    Undecided,
    Fail,
    BadInput,
}

/// One claim, finding or error.
pub struct Case {
    spec: String,
    name: String,
    /// What kind of result it is.
    rule: String,
    grade: Grade,
    message: String,
    /// The trace or the evidence.
    detail: String,
    place: Option<Place>,
}

impl Case {
    pub fn of_error(error: &Error) -> Case {
        let place = error.place.as_deref().cloned();
        Case {
            spec: place.as_ref().map_or("input".into(), |place| place.path.clone()),
            name: error.label.into(),
            rule: error.label.into(),
            grade: Grade::BadInput,
            message: error.message.clone(),
            detail: error.hint.clone().unwrap_or_default(),
            place,
        }
    }

    /// One for a whole spec. Its place is that of the initial action.
    fn whole(spec: &Spec, name: &str, rule: String, grade: Grade, message: String) -> Case {
        let program = &spec.model.program;
        let place = Some(program.sources.place(program.defs[spec.model.init].span));
        Case { spec: spec.id.clone(), name: name.into(), rule, grade, message, detail: String::new(), place }
    }

    pub fn of_check(Checked { spec, report, exploration, .. }: &Checked) -> Vec<Case> {
        let places: std::collections::HashMap<_, _> = spec.required.iter().map(|own| (&own.id, own.span)).collect();
        let extent = [summary(report)].into_iter().chain(caveats(spec, report)).join("; ");
        let claim = |claim: &ClaimRecord| {
            let grade = match claim.status {
                Status::Verified => Grade::Pass,
                Status::Unknown => Grade::Undecided,
                Status::Counterexample => Grade::Fail,
            };
            let trace = exploration.trace_of(&spec.model, &claim.id);
            let span = trace.and_then(|trace| trace.error.as_ref()?.span()).or(places.get(&claim.id).copied());
            let place = span.map(|span| spec.model.program.sources.place(span));
            let message = match &claim.reason {
                Some(reason) => format!("`{}`: {reason}", claim.id),
                None => format!("`{}` holds {extent}", claim.id),
            };
            let case = Case::whole(spec, &claim.id, label(claim.status), grade, message);
            // An expression from the command line has no place in a file.
            let place = place.filter(|place| !place.path.starts_with("--")).or(case.place);
            Case { detail: trace.map(|trace| steps(spec, trace)).unwrap_or_default(), place, ..case }
        };
        // A spec can be undecided although none of its claims is.
        let rest = report.reason.clone().filter(|_| report.claims.iter().all(|own| own.status == Status::Verified));
        let rest = rest.filter(|_| report.outcome != Outcome::NoCounterexample);
        let rest = rest.map(|reason| Case::whole(spec, "outcome", label(report.outcome), Grade::Undecided, reason));
        let prose =
            |id: &String| Case::whole(spec, id, "unchecked".into(), Grade::Unchecked, format!("`{id}` is prose"));
        report.claims.iter().map(claim).chain(rest).chain(report.unchecked_claim_ids.iter().map(prose)).collect()
    }

    pub fn of_diagnosis(spec: &Spec, diagnosis: &Diagnosis) -> Vec<Case> {
        let finding = |finding: &Finding| Case {
            spec: spec.id.clone(),
            name: format!("{}: {}", label(finding.category), finding.subjects.join(", ")),
            rule: label(finding.category),
            grade: match finding.category.severity() {
                Severity::Error => Grade::Fail,
                Severity::Limitation => Grade::Undecided,
                Severity::Warning => Grade::Warning,
            },
            message: finding.message.clone(),
            detail: finding.notes.iter().map(|note| &**note).chain([finding.category.remedy()]).join("\n"),
            place: Some(finding.place.clone()),
        };
        match &diagnosis.findings[..] {
            [] => vec![Case::whole(spec, "diagnose", "clean".into(), Grade::Pass, "no findings".into())],
            findings => findings.iter().map(finding).collect(),
        }
    }
}

fn location(place: &Place) -> Json {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let path = utf8_percent_encode(place.path.trim_start_matches("./"), ESCAPED);
    let uri = if place.path.starts_with('/') { format!("file://{path}") } else { path.to_string() };
    let [start, end] = [place.marked.start, place.marked.end].map(|at| place.text[..at].chars().count() + 1);
    let region = json!({"startLine": place.line, "startColumn": start, "endColumn": end});
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
}

/// What holds or is prose is left out, since code scanning shows every result as an alert.
pub fn sarif(cases: &[Case]) -> Json {
    let alerts = cases.iter().filter(|case| !matches!(case.grade, Grade::Pass | Grade::Unchecked));
    let result = |case: &Case| {
        let level = match case.grade {
            Grade::Fail | Grade::BadInput => "error",
            Grade::Undecided => "warning",
            _ => "note",
        };
        // In a message, brackets make a link and braces a placeholder.
        let text = format!("{}: {}\n{}", case.spec, case.message, case.detail);
        let text = text.trim_end().replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}");
        let locations = case.place.iter().map(location).collect_vec();
        json!({"ruleId": case.rule, "level": level, "message": {"text": text}, "locations": locations})
    };
    let rules = alerts.clone().map(|case| &case.rule).unique().map(|id| json!({"id": id})).collect_vec();
    let run = json!({
        "tool": {"driver": {"name": "specodelic", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "invocations": [{"executionSuccessful": cases.iter().all(|case| case.grade != Grade::BadInput)}],
        "columnKind": "unicodeCodePoints",
        "results": alerts.map(result).collect_vec(),
    });
    json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
}

/// What is undecided is an error, or skipped if it is allowed; it never passes.
pub fn junit(cases: &[Case], allow_undecided: bool) -> String {
    let test = |case: &Case| {
        let mut status = match case.grade {
            Grade::Pass | Grade::Warning => TestCaseStatus::success(),
            Grade::Unchecked => TestCaseStatus::skipped(),
            Grade::Undecided if allow_undecided => TestCaseStatus::skipped(),
            Grade::Undecided | Grade::BadInput => TestCaseStatus::non_success(NonSuccessKind::Error),
            Grade::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        let text = case.place.iter().map(Place::to_string).chain([case.detail.clone()]).join("\n");
        status.set_message(&case.message).set_type(&case.rule).set_description(text);
        let mut test = TestCase::new(&case.name, status);
        test.set_classname(&case.spec);
        if matches!(case.grade, Grade::Pass | Grade::Warning) {
            test.set_system_out(&case.message);
        }
        test
    };
    let mut report = quick_junit::Report::new("specodelic");
    for (spec, cases) in &cases.iter().chunk_by(|case| &case.spec) {
        let mut suite = TestSuite::new(spec);
        suite.add_test_cases(cases.map(test));
        report.add_test_suite(suite);
    }
    report.to_string().unwrap_or_default()
}
