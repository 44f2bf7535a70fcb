//! Random and derived identifiers.

use ring::digest::{Context, SHA256};
use ring::rand::{SecureRandom, SystemRandom};
use tailrace_model::{Error, Result};

/// 32 random lower-case hex digits.
pub fn random_id() -> Result<String> {
    random::<16>().map(hex::encode)
}

/// 32 lower-case hex digits that depend on every part, and on where each ends.
pub fn digest(parts: &[&[u8]]) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_le_bytes());
        context.update(part);
    }
    hex::encode(&context.finish().as_ref()[..16])
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::system("the system gives no random bytes"))?;
    Ok(bytes)
}
