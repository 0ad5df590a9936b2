//! A `.wspec` file with those that it imports, and what names mean in each.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rustc_hash::FxHashSet;
use wirespec_syntax::ast::{AstImport, AstModule, AstTopItem};
use wirespec_syntax::lexer::{Lexer, Token, TokenKind};

use super::Result;
use super::machine::invalid;
use crate::error::{Diagnostic, Error};
use crate::files;
use crate::source::{Sources, Span};

/// The parser recurses once for each operator of a statement at worst, and has no limit of its own.
const MAX_TOKENS: usize = 2000;
const MAX_NESTING: usize = 100;

/// An index into the sources.
pub type File = u32;

#[derive(Default)]
pub struct Library {
    pub sources: Sources,
    /// For each file, its syntax and the file that each of its imports was found as.
    files: Vec<(AstModule, Vec<Option<File>>)>,
    paths: Vec<PathBuf>,
}

pub enum Meaning<'l> {
    Item(File, &'l AstTopItem),
    /// It may come from this import, whose file was not found.
    Missing(&'l AstImport),
}

fn name_of(item: &AstTopItem) -> Option<&str> {
    Some(match item {
        AstTopItem::Const(item) => &item.name,
        AstTopItem::Enum(item) => &item.name,
        AstTopItem::Flags(item) => &item.name,
        AstTopItem::Type(item) => &item.name,
        AstTopItem::Packet(item) => &item.name,
        AstTopItem::Frame(item) => &item.name,
        AstTopItem::Capsule(item) => &item.name,
        AstTopItem::ContinuationVarInt(item) => &item.name,
        AstTopItem::StateMachine(item) => &item.name,
        AstTopItem::StaticAssert(_) | AstTopItem::ExternAsn1(_) => return None,
    })
}

/// The module `a.b` is `a/b.wspec`, in the importer's folder or one above it; `a` may also be `a/a.wspec`.
fn find(importer: &Path, module: &str) -> Option<PathBuf> {
    let names = [format!("{}.wspec", module.replace('.', "/")), format!("{module}/{module}.wspec")];
    let mut candidates = importer.ancestors().skip(1).flat_map(|folder| names.iter().map(|name| folder.join(name)));
    candidates.find(|path| path.is_file())?.canonicalize().ok()
}

impl Library {
    pub fn read(path: &Path) -> std::result::Result<Library, Error> {
        let mut this = Library { paths: vec![path.canonicalize().unwrap_or(path.into())], ..Library::default() };
        while let Some(own) = this.paths.get(this.files.len()).cloned() {
            let shown = if this.files.is_empty() { path } else { &own };
            let file = this.sources.add(shown, files::read(shown)?);
            let module = this.parse(file).map_err(|error| error.locate(&this.sources))?;
            let import = |import: &AstImport| {
                let path = find(&own, &import.module)?;
                this.paths.extend((!this.paths.contains(&path)).then(|| path.clone()));
                this.paths.iter().position(|known| *known == path).map(|file| file as File)
            };
            let imports = module.imports.iter().map(import).collect();
            this.files.push((module, imports));
        }
        Ok(this)
    }

    fn parse(&self, file: File) -> Result<AstModule> {
        let (text, mut run, mut nesting) = (self.sources.text(file), 0, 0usize);
        let tokens = Lexer::new(text).tokenize().unwrap_or_default();
        for token in &tokens {
            (run, nesting) = match token.kind {
                TokenKind::LBrace => (0, nesting + 1),
                TokenKind::RBrace => (0, nesting.saturating_sub(1)),
                TokenKind::Semicolon | TokenKind::Colon => (0, nesting),
                TokenKind::Name(_) | TokenKind::State => (run, nesting),
                _ => (run + 1, nesting),
            };
            if run > MAX_TOKENS || nesting > MAX_NESTING {
                let message =
                    format!("more than {MAX_TOKENS} operators in one statement, or {MAX_NESTING} nested braces");
                return Err(Diagnostic::new("limit", self.span(file, Some(token.span)), message));
            }
        }
        let mut module = wirespec_syntax::parse(text).map_err(|error| {
            let span = self.span(file, error.span);
            let (error, in_formula) =
                (Diagnostic::new("syntax", span, error.msg), self.sources.place(span).text.contains("verify property"));
            if in_formula {
                error.with_hint("formulas are made with `and`, `or`, `not`, `->`, `[]`, `<>` and `~>`")
            } else {
                error
            }
        })?;
        // The parser gives the annotations right after the `module` line to the file.
        let offset = |span: Option<wirespec_syntax::span::Span>| span.map(|span| span.offset);
        if let (Some(AstTopItem::StateMachine(first)), Some(line), []) =
            (module.items.first_mut(), &module.module_decl, &module.imports[..])
        {
            let between = offset(line.span)..offset(first.span);
            let own = module.annotations.extract_if(.., |own| between.contains(&offset(own.span)));
            first.annotations.splice(..0, own);
        }
        self.vet(file, &tokens, &module).map(|()| module)
    }

    /// Refuses what the parser would drop: a second definition or `initial`, and a `@verify` that belongs to no machine.
    fn vet(&self, file: File, tokens: &[Token], module: &AstModule) -> Result<()> {
        let others = module.items.iter().filter(|item| !matches!(item, AstTopItem::StateMachine(_)));
        if let Some(name) = others.filter_map(name_of).duplicates().next() {
            return Err(invalid(self.word(self.span(file, None), name), format!("`{name}` is defined twice")));
        }
        let annotations = module.items.iter().flat_map(|item| match item {
            AstTopItem::StateMachine(own) => &own.annotations[..],
            _ => &[],
        });
        let heeded: FxHashSet<_> = annotations.filter_map(|own| Some(own.span?.offset)).collect();
        let (mut nesting, mut has_initial) = (0usize, false);
        for (token, next) in tokens.iter().tuple_windows() {
            let refuse = |message| invalid(self.span(file, Some(token.span)), message);
            match (&token.kind, &next.kind) {
                (TokenKind::LBrace, _) => (has_initial, nesting) = (has_initial && nesting > 0, nesting + 1),
                (TokenKind::RBrace, _) => nesting = nesting.saturating_sub(1),
                (TokenKind::Initial, TokenKind::Name(_))
                    if nesting == 1 && std::mem::replace(&mut has_initial, true) =>
                {
                    return Err(refuse("the machine already has an initial state"));
                }
                (TokenKind::At, TokenKind::Name(name)) if name == "verify" && !heeded.contains(&token.span.offset) => {
                    return Err(
                        refuse("this `@verify` would be ignored").with_hint("put it right before `state machine`")
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The parser's spans may end past the text or within a character.
    pub fn span(&self, file: File, span: Option<wirespec_syntax::span::Span>) -> Span {
        let (text, span) = (self.sources.text(file), span.unwrap_or(wirespec_syntax::span::Span::new(0, 0)));
        Span::new(
            file,
            text.floor_char_boundary(span.offset as usize)
                ..text.ceil_char_boundary(text.len().min(span.end() as usize)),
        )
    }

    /// The first place, from `start` on, where a word stands. It serves for names that the syntax tree gives no place.
    pub fn word(&self, start: Span, word: &str) -> Span {
        let text = self.sources.text(start.file);
        let is_word = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() || c == '_');
        let mut places = text[start.start as usize..].match_indices(word).map(|(at, _)| at + start.start as usize);
        places
            .find(|&at| !is_word(text[..at].chars().next_back()) && !is_word(text[at + word.len()..].chars().next()))
            .map_or(start, |at| Span::new(start.file, at..at + word.len()))
    }

    pub fn items(&self, file: File) -> &[AstTopItem] {
        &self.files[file as usize].0.items
    }

    /// The file and those that it imports `name` from.
    fn scopes(&self, file: File, name: &str) -> impl Iterator<Item = std::result::Result<File, &AstImport>> {
        let (module, found) = &self.files[file as usize];
        let imports = module
            .imports
            .iter()
            .zip(found)
            .filter(move |(import, _)| import.name.as_deref().is_none_or(|own| own == name));
        [Ok(file)].into_iter().chain(imports.map(|(import, file)| file.ok_or(import)))
    }

    /// What `find` sees in the items of the file or, if nothing, in those of all that it imports `name` from.
    pub fn candidates<'l, T, I>(&'l self, file: File, name: &str, find: impl Fn(File, &'l AstTopItem) -> I) -> Vec<T>
    where
        I: IntoIterator<Item = T>,
    {
        let within = |file: File| self.items(file).iter().flat_map(|item| find(file, item)).collect_vec();
        let own = within(file);
        if own.is_empty() { self.scopes(file, name).flatten().unique().flat_map(within).collect() } else { own }
    }

    /// `span` is at or before the use of the name.
    pub fn meaning(&self, file: File, name: &str, span: Span) -> Result<Option<Meaning<'_>>> {
        let found = self.candidates(file, name, |home, item| (name_of(item) == Some(name)).then_some((home, item)));
        match found.into_iter().unique_by(|own| own.0).at_most_one() {
            Ok(Some((home, item))) => Ok(Some(Meaning::Item(home, item))),
            Ok(None) => Ok(self.scopes(file, name).find_map(|scope| scope.err()).map(Meaning::Missing)),
            Err(_) => Err(Diagnostic::new("name", self.word(span, name), format!("several imports define `{name}`"))
                .with_hint("rename one, or import only the names that you need")),
        }
    }
}
