//! Errors in the input or the invocation, and how they are shown.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::source::{Place, Sources, Span};

/// Something that the user has to mend. It is never a verdict.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.render(&Renderer::plain()))]
pub struct Error {
    /// A stable name for the kind of error, such as `kernel_grammar`.
    pub label: &'static str,
    pub message: String,
    pub place: Option<Box<Place>>,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(label: &'static str, message: impl Into<String>) -> Error {
        Error { label, message: message.into(), place: None, hint: None }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Error {
        Error { hint: Some(hint.into()), ..self }
    }

    pub fn at(self, place: Place) -> Error {
        Error { place: Some(Box::new(place)), ..self }
    }

    pub fn render(&self, renderer: &Renderer) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message).id(self.label));
        if let Some(place) = &self.place {
            group = group.element(snippet(place, None));
        }
        if let Some(hint) = &self.hint {
            group = group.element(Level::HELP.message(hint));
        }
        renderer.render(&[group])
    }
}

/// A source line with its marked part underlined.
pub fn snippet<'a>(place: &'a Place, label: Option<&'a str>) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let mark = AnnotationKind::Primary.span(place.marked.clone()).label(label);
    Snippet::source(&place.text).path(&place.path).line_start(place.line).annotation(mark)
}

/// An [`Error`] inside a front end, where a span is cheaper to carry than a [`Place`].
#[derive(Clone, Debug)]
pub struct Diagnostic {
    error: Box<Error>,
    span: Span,
}

impl Diagnostic {
    pub fn label(&self) -> &'static str {
        self.error.label
    }

    pub fn new(label: &'static str, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { error: Box::new(Error::new(label, message)), span }
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Diagnostic {
        self.error.hint = Some(hint.into());
        self
    }

    /// Adds a hint if one of the `known` names is close to the `wanted` one.
    pub fn suggesting<'a>(self, wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        match nearest(wanted, known) {
            Some(name) => self.with_hint(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    pub fn locate(self, sources: &Sources) -> Error {
        self.error.at(sources.place(self.span))
    }
}

/// The known name that `wanted` is most likely a slip for.
pub fn nearest<'a>(wanted: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = wanted.to_lowercase();
    let slips = (wanted.chars().count() / 4).min(2);
    let scored = known.into_iter().map(|name| (strsim::osa_distance(&wanted, &name.to_lowercase()), name));
    scored.filter(|&(distance, _)| distance <= slips).min().map(|(_, name)| name)
}
