//! Compiled components on disk. An entry is native code, so only one that this user alone could have written is run.

use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use ring::digest::{Context, Digest, SHA256, SHA256_OUTPUT_LEN};
use wasmtime::Engine;
use wasmtime::component::Component;

const EXTENSION: &str = "cwasm";
const KEPT_FOR: Duration = Duration::from_secs(90 * 24 * 3600);

/// An entry is a checksum, then the code. Any fault in the cache costs a compilation and nothing else.
pub struct Cache {
    folder: PathBuf,
    engine: Engine,
    compatibility: u64,
}

impl Cache {
    pub fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { folder, engine: engine.clone(), compatibility: hasher.finish() }
    }

    pub fn read(&self, digest: &str) -> Option<Component> {
        if !self.is_trusted() {
            return None;
        }
        let mut file = File::open(self.entry(digest)).ok()?;
        // Asked of the open file, so that swapping a folder above it gains nothing.
        file.metadata().ok().filter(is_private)?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (sum, code) = entry.split_at_checked(SHA256_OUTPUT_LEN)?;
        if sum != checksum(digest, code).as_ref() {
            return None;
        }
        #[allow(unsafe_code)]
        // SAFETY: the bytes must come from `Component::serialize`. Only this user could have written the file, and
        // its checksum shows that it is whole and is this component's.
        let component = unsafe { Component::deserialize(&self.engine, code) };
        component.ok()
    }

    pub fn write(&self, digest: &str, component: &Component) {
        if self.create_folder().is_ok() && self.is_trusted() {
            self.prune().ok();
            self.replace(digest, component).ok();
        }
    }

    fn replace(&self, digest: &str, component: &Component) -> wasmtime::Result<()> {
        let code = component.serialize()?;
        let mut file = tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(&self.folder)?;
        file.write_all(checksum(digest, &code).as_ref())?;
        file.write_all(&code)?;
        file.persist(self.entry(digest))?;
        Ok(())
    }

    /// Removes old entries, since every upgrade leaves some that nothing will read again.
    fn prune(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == EXTENSION)
                && path.metadata()?.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR)
            {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    fn entry(&self, digest: &str) -> PathBuf {
        self.folder.join(format!("{digest}-{:016x}.{EXTENSION}", self.compatibility))
    }

    fn is_trusted(&self) -> bool {
        self.folder.metadata().as_ref().is_ok_and(is_private)
    }

    fn create_folder(&self) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)
    }
}

fn checksum(digest: &str, code: &[u8]) -> Digest {
    let mut context = Context::new(&SHA256);
    context.update(digest.as_bytes());
    context.update(code);
    context.finish()
}

#[cfg(unix)]
fn is_private(metadata: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & 0o022 == 0
}

/// Where ownership can't be checked, nothing is trusted.
#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    false
}
