//! Master keys: where they are kept, and sealing with them.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use tailrace_model::{Error, ErrorKind, Result};

use crate::digest;
use crate::ids::random;
use crate::store::private_folder;

/// Where master keys come from.
#[derive(Clone, Default)]
pub struct Keys {
    /// A key from the environment: 32 bytes in base64.
    pub given: Option<SecretString>,
    /// The folder of key files, each named after its key.
    pub folder: Option<PathBuf>,
}

pub(crate) struct MasterKey {
    /// Names the key without revealing it.
    pub id: String,
    key: LessSafeKey,
}

impl Keys {
    /// The key that sealed some secret. It is never made anew.
    pub(crate) fn find(&self, id: &str) -> Result<MasterKey> {
        let given = self.given.as_ref().map(MasterKey::parse).transpose()?;
        if let Some(key) = given.filter(|key| key.id == id) {
            return Ok(key);
        }
        let lost = |cause: String| {
            Error::new(ErrorKind::Credentials, format!("the master key of the stored secrets is missing: {cause}")).remedy(
                "Put the key file back, or set TAILRACE_MASTER_KEY to its content. If the key is lost, remove every \
                 secret with `tailrace secret remove` and set each again.",
            )
        };
        let unlike = if self.given.is_some() { "TAILRACE_MASTER_KEY is another key, and " } else { "" };
        let path = self.path(id).ok_or_else(|| lost(format!("{unlike}there is no home folder")))?;
        let unreadable = |error| lost(format!("{unlike}{} can't be read ({error})", path.display()));
        if std::fs::metadata(&path).map_err(unreadable)?.permissions().mode() & 0o077 != 0 {
            return Err(Error::new(ErrorKind::Credentials, format!("other users can read {}", path.display()))
                .remedy("Run chmod 600 on it, and consider `tailrace secret rotate`."));
        }
        MasterKey::parse(&std::fs::read_to_string(&path).map_err(unreadable)?.into())
    }

    /// The given key, or else a new one, which is safely in its file before anything is sealed with it.
    pub(crate) fn adopt(&self, given: Option<&SecretString>, state: &Path) -> Result<MasterKey> {
        if let Some(given) = given {
            return MasterKey::parse(given);
        }
        let text = SecretString::from(BASE64_STANDARD.encode(Zeroizing::new(random::<32>()?)));
        let key = MasterKey::parse(&text)?;
        let refusal = |cause: String| {
            Error::config(format!("the master key can't be kept: {cause}"))
                .remedy("Set TAILRACE_KEY_DIR to a folder outside the state, or TAILRACE_MASTER_KEY to a key.")
        };
        let (folder, path) =
            self.folder.as_ref().zip(self.path(&key.id)).ok_or_else(|| refusal("there is no home folder".into()))?;
        let unwritable = |error| refusal(format!("{}: {error}", path.display()));
        private_folder(folder).map_err(unwritable)?;
        if folder.canonicalize().map_err(unwritable)?.starts_with(state.canonicalize().map_err(unwritable)?) {
            return Err(refusal(format!("{} is inside the state folder", folder.display())));
        }
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path).map_err(unwritable)?;
        writeln!(file, "{}", text.expose_secret()).and_then(|()| file.sync_all()).map_err(unwritable)?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(unwritable)?;
        Ok(key)
    }

    pub(crate) fn path(&self, id: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{id}.key")))
    }
}

impl MasterKey {
    fn parse(text: &SecretString) -> Result<Self> {
        let malformed = || {
            Error::new(ErrorKind::Credentials, "a master key must be 32 bytes in base64")
                .remedy("Make one with: openssl rand -base64 32")
        };
        let bytes = Zeroizing::new(BASE64_STANDARD.decode(text.expose_secret().trim()).map_err(|_| malformed())?);
        let key = UnboundKey::new(&CHACHA20_POLY1305, &bytes).map_err(|_| malformed())?;
        Ok(Self { id: digest(&[b"tailrace master key", &bytes]), key: LessSafeKey::new(key) })
    }

    /// The ciphertext, its tag and its nonce. `owner` is bound in, so that a value can't be moved to another name.
    pub fn seal(&self, owner: &str, value: &SecretString) -> Result<Vec<u8>> {
        let nonce = random::<NONCE_LEN>()?;
        let mut sealed = value.expose_secret().as_bytes().to_vec();
        self.key
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(owner), &mut sealed)
            .map_err(|_| Error::bug("a secret can't be sealed"))?;
        sealed.extend(nonce);
        Ok(sealed)
    }

    pub fn open(&self, owner: &str, sealed: Vec<u8>) -> Option<SecretString> {
        let mut sealed = Zeroizing::new(sealed);
        let (ciphertext, nonce) = sealed.split_last_chunk_mut()?;
        let value = self.key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(owner), ciphertext).ok()?;
        Some(str::from_utf8(value).ok()?.into())
    }
}
