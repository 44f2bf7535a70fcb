//! Google Cloud Storage, through its XML API.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use object_store::CredentialProvider;
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder};
use serde_json::json;
use tailrace_model::{Access, Bucket, Description, Error, Native, Opener, Result};
use tailrace_sandbox::native::{NEW_KEY, Secrets, ServiceAccount};

use crate::refusal::Remedies;
use crate::store::Store;
use crate::transport::Transport;
use crate::{retry, settings};

/// The `gcs` source.
pub const GCS: Native = Native { describe, open: Opener::Bucket(open) };

const GOOGLE: &str = "https://storage.googleapis.com";
const SCOPE: &str = "https://www.googleapis.com/auth/devstorage.read_only";
const TOKEN_SECONDS: i64 = 3600;
const REMEDIES: Remedies = Remedies {
    credentials: NEW_KEY,
    list: "Give the service account `storage.objects.list` on the bucket, as the role Storage Object Viewer does.",
    read: "Give the service account `storage.objects.get` on the bucket, as the role Storage Object Viewer does.",
};

fn describe() -> Description {
    let properties = json!({
        "service_account": {"x-secret": "service-account", "description": "A service account's JSON key."},
    });
    settings::describe("gcs", properties, &["bucket", "service_account"])
}

fn open(access: Access) -> Result<Arc<dyn Bucket>> {
    let bucket = settings::bucket(&access)?;
    let secrets = Secrets::parse(&describe().secrets, &access.secrets)?;
    let client = GoogleCloudStorageBuilder::new()
        .with_bucket_name(bucket)
        .with_base_url(settings::endpoint(&access)?.as_deref().unwrap_or(GOOGLE))
        // The library never sees the key, since it would obey a `gcs_base_url` or `disable_oauth` inside it.
        .with_credentials(Arc::new(SelfSigned(secrets.service_account("service_account")?)))
        .with_retry(retry::none_in_library())
        .with_http_connector(Transport::new(&access.network, secrets.redactor())?.accepting_gzip())
        .build()
        .map_err(Error::bug)?;
    Ok(Arc::new(Store::new(client, format!("gs://{bucket}"), &REMEDIES)))
}

/// Signs a JWT for each request. Google takes that as a bearer token, so the key's `token_uri` is never used.
struct SelfSigned(Arc<ServiceAccount>);

impl fmt::Debug for SelfSigned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SelfSigned").field(&self.0.client_email).finish()
    }
}

#[async_trait]
impl CredentialProvider for SelfSigned {
    type Credential = GcpCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<GcpCredential>> {
        let (email, now) = (&self.0.client_email, Timestamp::now().as_second());
        let claims = json!({"iss": email, "sub": email, "scope": SCOPE, "iat": now, "exp": now + TOKEN_SECONDS});
        match self.0.sign(&claims) {
            Ok(bearer) => Ok(Arc::new(GcpCredential { bearer })),
            Err(error) => Err(object_store::Error::Generic { store: "GCS", source: error.into() }),
        }
    }
}
