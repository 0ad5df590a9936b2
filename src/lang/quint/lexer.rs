//! Quint's tokens.

use logos::Logos;

use crate::error::Diagnostic;
use crate::source::Span;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"(//|#!)[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*[^*]*\*+([^/*][^*]*\*+)*/")]
pub enum Class {
    /// A name or a keyword.
    #[regex(r"[A-Za-z_][A-Za-z0-9_]*(::[A-Za-z_][A-Za-z0-9_]*)*")]
    Word,
    #[regex(r"[0-9][0-9_]*|0x[0-9a-fA-F][0-9a-fA-F_]*")]
    Number,
    #[regex(r#""[^"]*""#)]
    Text,
    #[regex(r"\.\.\.|->|=>|==|!=|<=|>=|\\\||[-+*/%^<>=(){}\[\],;:.|']")]
    Sign,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'s> {
    pub class: Class,
    pub text: &'s str,
    pub span: Span,
}

/// The tokens of `text[span]`, closed by [`Class::End`].
pub fn tokens(text: &str, span: Span) -> Result<Vec<Token<'_>>, Diagnostic> {
    let offset = span.start as usize;
    let mut tokens = Vec::new();
    for (class, range) in Class::lexer(&text[span.range()]).spanned() {
        let span = Span::new(span.file, range.start + offset..text.ceil_char_boundary(range.end + offset));
        let text = &text[span.range()];
        let class = class.map_err(|()| stray(text, span))?;
        // A table cell of a Markdown spec may write `|` as `\|`.
        tokens.push(Token { class, text: if text == r"\|" { "|" } else { text }, span });
    }
    tokens.push(Token { class: Class::End, text: "", span: Span { start: span.end, ..span } });
    Ok(tokens)
}

fn stray(text: &str, span: Span) -> Diagnostic {
    let first = text.chars().next().unwrap_or(' ');
    let error = |message: String| Diagnostic::new("syntax", span, message);
    let hint = match first {
        '"' => return error("this string is never closed".into()),
        '/' => return error("this comment is never closed".into()),
        '&' | '∧' => "write `and`",
        '∨' => "write `or`",
        '!' | '¬' => "write `not(..)`",
        '≤' | '≥' | '≠' => "write `<=`, `>=` or `!=`",
        '“' | '”' | '‘' | '’' => "use straight quotes",
        _ => return error(format!("unexpected character {first:?}")),
    };
    error(format!("unexpected character {first:?}")).with_hint(hint)
}
