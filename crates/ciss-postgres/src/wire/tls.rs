//! The server's certificate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::rustls::pki_types::pem::{self, PemObject};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// A certificate with its key.
#[derive(Clone)]
pub struct Certificate(pub(super) TlsAcceptor);

/// Why a certificate cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CertificateError {
    /// A file is missing, or does not hold what it should.
    #[error("cannot read a {what} in PEM from {}: {cause}", path.display())]
    Unreadable {
        /// What was looked for.
        what: &'static str,
        /// The file.
        path: PathBuf,
        /// Why.
        cause: pem::Error,
    },
    /// The key is not the certificate's, or is of an unknown kind.
    #[error("the certificate cannot be used with this key: {0}")]
    Unusable(#[from] tokio_rustls::rustls::Error),
}

impl Certificate {
    /// Reads PEM files: the certificate followed by its chain, and the private key.
    pub fn read(chain: &Path, key: &Path) -> Result<Self, CertificateError> {
        let unreadable = |what, path: &Path| {
            let path = path.to_owned();
            move |cause| CertificateError::Unreadable { what, path, cause }
        };
        let certificates = CertificateDer::pem_file_iter(chain).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let certificates =
            certificates.and_then(|all| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) });
        let certificates = certificates.map_err(unreadable("certificate", chain))?;
        let key = PrivateKeyDer::from_pem_file(key).map_err(unreadable("private key", key))?;
        let builder =
            ServerConfig::builder_with_provider(default_provider().into()).with_safe_default_protocol_versions()?;
        let mut config = builder.with_no_client_auth().with_single_cert(certificates, key)?;
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(Self(Arc::new(config).into()))
    }
}
