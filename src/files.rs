//! Reading and writing files.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::Error;

/// The largest file that is read, in bytes.
pub const MAX_FILE_SIZE: u64 = 16 << 20;

/// Where files are read from.
#[derive(Clone, Debug, Default)]
pub enum Origin {
    #[default]
    Disk,
    /// Texts by their [`tidy`] paths.
    Given(std::sync::Arc<BTreeMap<PathBuf, String>>),
}

impl Origin {
    /// One path for all that name the same file.
    pub fn identify(&self, path: &Path) -> Option<PathBuf> {
        if let Origin::Disk = self { path.canonicalize().ok() } else { Some(tidy(path)) }
    }

    pub fn read(&self, path: &Path) -> Result<String, Error> {
        let Origin::Given(files) = self else { return read(path) };
        files
            .get(&tidy(path))
            .cloned()
            .ok_or_else(|| Error::new("unreadable_file", format!("{} is missing", path.display())))
    }
}

/// Without `.` and, as far as can be, `..`.
pub fn tidy(path: &Path) -> PathBuf {
    path_clean::clean(path)
}

/// Reads a text file. A byte-order mark is dropped, and selects UTF-16 if it says so.
pub fn read(path: &Path) -> Result<String, Error> {
    let fail = |why: &dyn std::fmt::Display| Error::new("unreadable_file", format!("{}: {why}", path.display()));
    // Opening a pipe would block, so look before opening.
    let metadata = path.metadata().map_err(|e| fail(&e))?;
    if !metadata.is_file() {
        return Err(fail(&"not a regular file"));
    }
    if metadata.len() > MAX_FILE_SIZE {
        return Err(fail(&format_args!("larger than the limit of {} MiB", MAX_FILE_SIZE >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)).map_err(|e| fail(&e))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        // Old editors end lines with a carriage return alone.
        (text, _, false) if !text.contains('\n') => Ok(text.replace('\r', "\n")),
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(fail(&"not valid UTF-8").with_hint("save the file as UTF-8")),
    }
}

/// The start of a regular file that [`read`] may have refused, as far as it can be made out.
pub fn opening(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    path.is_file().then(|| std::fs::File::open(path)?.take(1024).read_to_end(&mut bytes))?.ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.replace('\0', ""))
}

/// Whether the path is a device or a pipe, or stands for an open file as /dev/stdout does. That cannot be replaced.
pub fn is_stream(path: &Path) -> bool {
    let is_descriptor = path.is_symlink() && (path.starts_with("/dev") || path.starts_with("/proc"));
    is_descriptor || path.metadata().is_ok_and(|old| !old.is_file())
}

/// Replaces the file in one step, so that a reader sees the old content or the new and never a part.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    if is_stream(path) {
        return std::fs::write(path, content);
    }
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
pub fn save(path: &Path, content: &[u8]) -> Result<(), Error> {
    write_atomically(path, content)
        .map_err(|error| Error::new("write_report", format!("cannot write {}: {error}", path.display())))
}
