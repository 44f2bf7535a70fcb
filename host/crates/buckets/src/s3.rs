//! Amazon S3, and servers that speak its protocol.

use std::sync::Arc;

use object_store::StaticCredentialProvider;
use object_store::aws::{AmazonS3Builder, AwsCredential};
use serde_json::json;
use tailrace_model::{Access, Bucket, Description, Error, ErrorKind, Native, Opener, Result};
use tailrace_sandbox::native::Secrets;

use crate::refusal::Remedies;
use crate::store::Store;
use crate::transport::Transport;
use crate::{retry, settings};

/// The `s3` source.
pub const S3: Native = Native { describe, open: Opener::Bucket(open) };

const REMEDIES: Remedies = Remedies {
    credentials: "Check `access_key_id` and `secret_access_key`. Temporary keys also need a fresh `session_token`.",
    list: "Allow the key `s3:ListBucket` on the bucket.",
    read: "Allow the key `s3:GetObject` on the objects, and `kms:Decrypt` if a KMS key encrypts them.",
};

fn describe() -> Description {
    let secret = |description| json!({"x-secret": "text", "description": description});
    let properties = json!({
        "region": {"type": "string", "description": "The bucket's region, such as us-east-1."},
        "access_key_id": secret("The access key's id."),
        "secret_access_key": secret("The access key's secret."),
        "session_token": secret("The token that comes with a temporary key."),
    });
    settings::describe("s3", properties, &["bucket", "region", "access_key_id", "secret_access_key"])
}

fn open(access: Access) -> Result<Arc<dyn Bucket>> {
    let bucket = settings::bucket(&access)?;
    let region = settings::name(&access, "region", "Write it like us-east-1.")?;
    let secrets = Secrets::parse(&describe().secrets, &access.secrets)?;
    let credential = AwsCredential {
        key_id: key_part(&secrets, "access_key_id")?,
        secret_key: key_part(&secrets, "secret_access_key")?,
        token: match secrets.text("session_token") {
            Ok(token) if !token.trim().is_empty() => Some(key_part(&secrets, "session_token")?),
            _ => None,
        },
    };
    let url = match settings::endpoint(&access)? {
        Some(endpoint) => format!("{endpoint}/{bucket}"),
        None => amazon_url(bucket, region),
    };
    let client = AmazonS3Builder::new()
        .with_bucket_name(bucket)
        .with_region(region)
        // In this style the library takes the endpoint to be the bucket's whole URL.
        .with_virtual_hosted_style_request(true)
        .with_endpoint(url)
        .with_credentials(Arc::new(StaticCredentialProvider::new(credential)))
        .with_retry(retry::none_in_library())
        .with_http_connector(Transport::new(&access.network, secrets.redactor())?)
        .build()
        .map_err(Error::bug)?;
    Ok(Arc::new(Store::new(client, format!("s3://{bucket}"), &REMEDIES)))
}

fn key_part(secrets: &Secrets, field: &str) -> Result<String> {
    let text = secrets.text(field)?.trim();
    if text.is_empty() || text.contains(char::is_control) {
        return Err(Error::new(ErrorKind::Credentials, format!("`{field}` is empty, or is more than one line"))
            .remedy("Give the value alone, exactly as it was issued."));
    }
    Ok(text.into())
}

fn amazon_url(bucket: &str, region: &str) -> String {
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    // Amazon's certificate covers one label before its own name, and old buckets have names that are no label.
    if bucket.contains(|c: char| c == '.' || c == '_' || c.is_ascii_uppercase()) {
        format!("https://s3.{region}.{domain}/{bucket}")
    } else {
        format!("https://{bucket}.s3.{region}.{domain}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_named_in_the_host_where_a_certificate_allows_it() {
        assert_eq!(amazon_url("lake", "eu-west-1"), "https://lake.s3.eu-west-1.amazonaws.com");
        assert_eq!(amazon_url("my.lake", "eu-west-1"), "https://s3.eu-west-1.amazonaws.com/my.lake");
        assert_eq!(amazon_url("lake", "cn-north-1"), "https://lake.s3.cn-north-1.amazonaws.com.cn");
    }
}
