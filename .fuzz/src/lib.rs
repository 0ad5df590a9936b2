//! What the fuzz targets share.

use std::sync::LazyLock;
use std::time::Duration;

use specodelic::{Options, lang, tla};

/// Reads a spec as `check` does, and writes its errors or its TLA+ module. Anything but a panic is fine.
pub fn load(name: &str, content: &[u8]) {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    let (path, options) = (FOLDER.path().join(name), Options::default());
    std::fs::write(&path, content).unwrap();
    let budget = options.budget.within(Some(Duration::from_secs(1)));
    match lang::load(&[path], &options.selection, &budget) {
        Ok(set) => {
            set.errors.iter().for_each(|error| drop(error.to_string()));
            set.specs.iter().for_each(|spec| drop(tla::export(spec)));
        }
        Err(error) => drop(error.to_string()),
    }
}
