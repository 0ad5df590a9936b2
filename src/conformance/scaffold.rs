//! A new project with conformance tests.

use std::path::Path;

use super::generate::{Request, generate};
use crate::{Error, Options, files};

const FILES: [(&str, &str); 4] = [
    ("Cargo.toml", include_str!("scaffold/Cargo.toml.in")),
    ("model.qnt", include_str!("scaffold/model.qnt")),
    ("src/lib.rs", include_str!("scaffold/lib.rs.in")),
    (".gitignore", "/target\n"),
];

/// Makes the folder `name`. `crate_path` is a checkout of this crate.
pub fn create(name: &str, crate_path: &Path) -> Result<(), Error> {
    if !name.starts_with(|c: char| c.is_ascii_lowercase())
        || !name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
    {
        return Err(Error::new(
            "usage",
            "a project's name starts with a letter, and has only `a` to `z`, digits and `-`",
        ));
    }
    let checkout =
        crate_path.canonicalize().ok().filter(|path| path.join("src/conformance").is_dir()).ok_or_else(|| {
            Error::new("usage", format!("{} is no checkout of specodelic", crate_path.display()))
                .with_hint("name one with `--crate-path`")
        })?;
    let folder = Path::new(name);
    std::fs::create_dir(folder)
        .map_err(|error| Error::new("write_report", format!("cannot create {name}: {error}")))?;
    // A JSON string is a TOML string too.
    let checkout = serde_json::Value::from(checkout.to_string_lossy()).to_string();
    for (path, text) in FILES {
        files::save(&folder.join(path), text.replace("$NAME", name).replace("$PATH", &checkout).as_bytes())?;
    }
    let [model, rust, scenarios] = ["model.qnt", "src/conformance.rs", "scenarios.json"].map(|path| folder.join(path));
    generate(&Request { model, rust, scenarios, cover: true, counterexamples: Vec::new() }, &Options::default())?
        .write()
}
