//! Where a granted database really is, once links are followed, and whether it may be there.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use tailrace_model::{Error, ErrorKind, Result};

#[derive(Clone)]
pub struct Location {
    /// As the connector gave it.
    name: String,
    path: PathBuf,
    protected: Vec<PathBuf>,
}

impl Location {
    pub fn new(base: &Path, name: &str, protected: &[PathBuf]) -> Result<Self> {
        let location = Self { name: name.into(), path: base.join(name), protected: protected.into() };
        location.resolve().map(|_| location)
    }

    /// The file's path, with its folder made. Being absolute, it is never taken for a URI or for `:memory:`.
    pub(super) fn prepare(&self) -> Result<PathBuf> {
        let path = self.resolve()?;
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).map_err(|error| {
                Error::config(format!("the folder for {self} can't be made: {error}")).remedy("Choose another path.")
            })?;
        }
        Ok(path)
    }

    fn resolve(&self) -> Result<PathBuf> {
        let path = real_path(&self.path)?;
        for folder in &self.protected {
            if path.starts_with(real_path(folder)?) {
                let message = format!("{self} is in {}, where Tailrace keeps its own files", folder.display());
                return Err(Error::new(ErrorKind::Permission, message).remedy("Choose a path outside that folder."));
            }
        }
        if self.name.is_empty() || self.name.contains('\0') || path.is_dir() {
            return Err(Error::config(format!("{:?} can't be a SQLite database", self.name))
                .remedy("Name a file, such as warehouse.db, and not a folder."));
        }
        Ok(path)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the SQLite database {}", self.name)
    }
}

/// Like `canonicalize`, for a path whose end may not exist yet.
fn real_path(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(Path::new(".").join(path))
        .map_err(|error| Error::system(format!("{} can't be located: {error}", path.display())))?;
    let mut real = PathBuf::new();
    for part in absolute.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    Ok(real)
}
