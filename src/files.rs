//! Writing output files.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Replaces the file in one step, so that a reader sees the old content or the new and never a part.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if std::fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(content)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// [`write_atomically`], with an error for the user.
pub fn save(path: &Path, content: &[u8]) -> Result<(), crate::Error> {
    write_atomically(path, content)
        .map_err(|error| crate::Error::new("write_report", format!("cannot write {}: {error}", path.display())))
}
