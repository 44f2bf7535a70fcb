//! Whether a connection uses TLS, and which certificates it accepts, by libpq's `sslmode`.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tailrace_model::{Error, Result};
use tokio_postgres::config::SslMode;

use super::tls::Connector;
use super::url::TlsOptions;

/// Read when first needed, since that takes a while.
static SYSTEM_ROOTS: LazyLock<Roots> = LazyLock::new(|| Roots::new(rustls_native_certs::load_native_certs().certs));

/// How far a connection travels.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Reach {
    Socket,
    Loopback,
    Network,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

pub struct Tls {
    mode: Mode,
    config: Arc<ClientConfig>,
}

impl Tls {
    pub(super) fn new(options: &TlsOptions, ca_file: Option<&str>, base: &Path, reach: Reach) -> Result<Self> {
        let option = |name: &str| options.get(name).map(String::as_str);
        let named_roots = ca_file.or(option("sslrootcert"));
        let roots = named_roots.filter(|&path| path != "system").map(|path| certificates(&base.join(path)));
        let roots = roots.transpose()?.map(Roots::new);
        let mode = match option("sslmode") {
            None if reach == Reach::Network || named_roots.is_some() => Mode::VerifyFull,
            None | Some("prefer" | "allow") => Mode::Prefer,
            Some("disable") => Mode::Disable,
            Some("require") if named_roots.is_none() => Mode::Require,
            Some("require" | "verify-ca") if roots.is_some() => Mode::VerifyCa,
            Some("require" | "verify-full") => Mode::VerifyFull,
            Some("verify-ca") => {
                return Err(Error::config("`sslmode=verify-ca` would accept any certificate of a public authority")
                    .remedy("Name the server's own authority in `ca_file`, or use `sslmode=verify-full`."));
            }
            Some(_) => {
                return Err(Error::config("`url` has an unknown `sslmode`")
                    .remedy("Use disable, prefer, require, verify-ca or verify-full."));
            }
        };
        let mode = if reach == Reach::Socket { Mode::Disable } else { mode };

        #[allow(deprecated)] // For lacking post-quantum key exchange, which would take a second crypto library.
        let provider = rustls::crypto::ring::default_provider();
        let verifier = Verifier { mode, roots, algorithms: provider.signature_verification_algorithms };
        let builder = ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
        let builder = builder.map_err(Error::bug)?.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let unusable = |what: &str| {
            Error::config(format!("the client certificate can't be used: {what}"))
                .remedy("Name a PEM certificate in `sslcert`, and its unencrypted PEM key in `sslkey`.")
        };
        let mut config = match (option("sslcert"), option("sslkey")) {
            (None, None) => builder.with_no_client_auth(),
            (Some(chain), Some(key)) => {
                let key =
                    PrivateKeyDer::from_pem_file(base.join(key)).map_err(|_| unusable("its key is unreadable"))?;
                let config = builder.with_client_auth_cert(certificates(&base.join(chain))?, key);
                config.map_err(|error| unusable(&error.to_string()))?
            }
            _ => return Err(unusable("`url` has only one of `sslcert` and `sslkey`")),
        };
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(Self { mode, config: config.into() })
    }

    pub(super) fn mode(&self) -> SslMode {
        match self.mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        }
    }

    pub(super) fn connector(&self) -> Connector {
        Connector::new(self.config.clone())
    }

    pub fn summary(&self) -> &'static str {
        match self.mode {
            Mode::Disable => "without TLS",
            Mode::Prefer => "with unverified TLS if the server offers it",
            Mode::Require => "with unverified TLS",
            Mode::VerifyCa => "with TLS, verifying the certificate but not the host name",
            Mode::VerifyFull => "with TLS, verifying the certificate and the host name",
        }
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let fault = |what: String| {
        Error::config(format!("{} {what}", path.display())).remedy("Name a PEM file of one or more certificates.")
    };
    let pem = std::fs::read(path).map_err(|error| fault(format!("can't be read: {error}")))?;
    let found = CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| fault("holds no PEM certificate".into()))
}

#[derive(Debug)]
struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Roots {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, store }
    }
}

#[derive(Debug)]
struct Verifier {
    mode: Mode,
    /// The system's if `None`.
    roots: Option<Roots>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        host: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if matches!(self.mode, Mode::VerifyCa | Mode::VerifyFull) {
            let parsed = ParsedCertificate::try_from(certificate)?;
            // PostgreSQL's manual makes self-signed certificates, which webpki refuses to take as their own roots.
            if !self.roots.as_ref().is_some_and(|roots| roots.certificates.contains(certificate)) {
                let roots = self.roots.as_ref().unwrap_or_else(|| &SYSTEM_ROOTS);
                verify_server_cert_signed_by_trust_anchor(&parsed, &roots.store, chain, now, self.algorithms.all)?;
            }
            if self.mode == Mode::VerifyFull {
                verify_server_name(&parsed, host)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
