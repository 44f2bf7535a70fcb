//! Loading components, and the compile cache.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use tailrace_model::{Error, ErrorKind, Limits, Network};
use tailrace_sandbox::Sandbox;
use tempfile::TempDir;

use crate::puppet::{GUEST, assert_error, load, warm_cache};

const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

async fn refusal(cache: Option<PathBuf>, wasm: &[u8]) -> Error {
    Sandbox::new(cache, Limits::default(), Network::default()).unwrap().load(wasm).await.err().unwrap()
}

/// A component that only imports an empty instance.
fn importing(name: &str) -> Vec<u8> {
    let length = u8::try_from(name.len()).unwrap();
    [EMPTY_COMPONENT, &[7, 3, 1, 0x42, 0], &[10, length + 5, 1, 0, length], name.as_bytes(), &[5, 0]].concat()
}

/// A cache of a component that is no connector, since that compiles at once.
struct SmallCache(TempDir);

impl SmallCache {
    fn folder(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    /// Loads the component, and returns the folder's files.
    async fn load(&self) -> Vec<PathBuf> {
        let error = refusal(Some(self.folder()), EMPTY_COMPONENT).await;
        assert_error(&error, ErrorKind::Config, &["not a Tailrace connector"]);
        fs::read_dir(self.folder()).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    async fn filled() -> (Self, PathBuf) {
        let cache = Self(tempfile::tempdir().unwrap());
        let [entry] = cache.load().await.try_into().unwrap();
        (cache, entry)
    }
}

#[tokio::test]
async fn a_connector_has_its_digest_and_description() {
    let connector = load(&warm_cache().await).await;
    assert_eq!(connector.digest(), hex::encode(ring::digest::digest(&ring::digest::SHA256, &GUEST)));
    let description = connector.description();
    assert_eq!((description.name.as_str(), description.secrets.len()), ("puppet", 2));
    assert_eq!(description.config_schema["type"], "object");
}

#[tokio::test]
async fn what_is_no_connector_gets_a_plain_message() {
    let cases: [(&[u8], &str); 6] = [
        (b"", "not a WebAssembly component"),
        (b"<html>Not found</html>", "not a WebAssembly component"),
        (b"\0asm\x01\0\0\0", "a core WebAssembly module"),
        (&GUEST[..200], "damaged"),
        (&importing("tailrace:connector/log@0.10.0"), "built for version 0.10.0"),
        (&importing("tailrace:connector/log@0.1.0"), "not a Tailrace connector"),
    ];
    for (wasm, message) in cases {
        assert_error(&refusal(None, wasm).await, ErrorKind::Config, &[message]);
    }
}

#[tokio::test]
async fn a_cache_entry_is_private_and_is_used_again() {
    let (cache, entry) = SmallCache::filled().await;
    let written = entry.metadata().unwrap();
    assert_eq!((cache.folder().metadata().unwrap().mode() & 0o777, written.mode() & 0o777), (0o700, 0o600));
    assert_eq!(cache.load().await.len(), 1);
    assert_eq!(entry.metadata().unwrap().ino(), written.ino());
}

#[tokio::test]
async fn a_damaged_entry_is_compiled_again() {
    let (cache, entry) = SmallCache::filled().await;
    let whole = fs::read(&entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&flipped, &whole[..whole.len() / 2], &[]] {
        fs::write(&entry, damaged).unwrap();
        cache.load().await;
        assert_eq!(fs::read(&entry).unwrap(), whole);
    }
}

#[tokio::test]
async fn an_entry_that_others_could_write_is_replaced() {
    let (cache, entry) = SmallCache::filled().await;
    fs::set_permissions(&entry, Permissions::from_mode(0o666)).unwrap();
    cache.load().await;
    assert_eq!(entry.metadata().unwrap().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_folder_that_others_could_write_is_not_used() {
    let (cache, entry) = SmallCache::filled().await;
    fs::remove_file(entry).unwrap();
    fs::set_permissions(cache.folder(), Permissions::from_mode(0o777)).unwrap();
    assert!(cache.load().await.is_empty());
}
