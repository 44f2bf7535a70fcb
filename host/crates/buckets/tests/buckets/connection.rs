//! Opens a bucket and calls it as the host does.

use std::io::{self, Read};
use std::sync::{Arc, LazyLock};

use serde_json::Value;
use tailrace_model::{Access, Bucket, Error, Native, Network, Object, Opener, Result};
use tokio::runtime::{EnterGuard, Runtime};

/// Makes this thread like one of a runtime's blocking threads.
pub fn runtime() -> EnterGuard<'static> {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.enter()
}

/// Opens a connection from one table of settings, secrets included.
pub fn open(native: Native, settings: Value, network: Network) -> Result<Arc<dyn Bucket>> {
    let (Value::Object(mut config), Opener::Bucket(open)) = (settings, native.open) else { panic!("not a bucket") };
    let fields = (native.describe)().secrets.into_iter();
    let secrets = fields.filter_map(|field| Some((field.name.clone(), config.remove(&field.name)?.as_str()?.into())));
    open(Access { secrets: secrets.collect(), config, base: ".".into(), network })
}

pub fn with(mut settings: Value, field: &str, value: &str) -> Value {
    settings[field] = value.into();
    settings
}

pub fn content(bucket: &dyn Bucket, object: &Object) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bucket.read(object)?.read_to_end(&mut bytes).map(|_| bytes)
}

pub fn wrapped(error: io::Error) -> Error {
    error.downcast().unwrap()
}

pub fn keys(objects: &[Object]) -> Vec<&str> {
    objects.iter().map(|object| object.key.as_str()).collect()
}

/// Bytes in which a piece that is lost, doubled or moved shows.
pub fn numbered(length: usize) -> Vec<u8> {
    (0u32..).flat_map(u32::to_le_bytes).take(length).collect()
}
