//! A throwaway CA, and one serving certificate and key signed by it.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs, io};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::crypto::ring::{self, kx_group};
use rustls::crypto::{CryptoProvider, SupportedKxGroup};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

/// Our clients send a key for the first, which is the cheapest.
static KEY_EXCHANGES: &[&dyn SupportedKxGroup] =
    &[kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];

/// Why certificates could not be made.
#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    /// A name cannot go in a certificate, or a key could not be made.
    #[error("cannot make a certificate: {0}")]
    Generate(#[from] rcgen::Error),
    /// The TLS library refused the result.
    #[error("cannot use the new certificate: {0}")]
    Tls(#[from] rustls::Error),
}

/// A new CA, and a serving certificate and key for `localhost`, `127.0.0.1` and any extra names.
#[derive(Clone)]
pub struct Certificates {
    ca_pem: String,
    cert_pem: String,
    key_pem: String,
    server: ServerConfig,
    x25519_server: ServerConfig,
    client: ClientConfig,
    authority: Arc<CertifiedIssuer<'static, KeyPair>>,
    names: Vec<String>,
}

impl Certificates {
    /// Makes fresh keys. `extra_names` are DNS names or IP addresses.
    pub fn generate(extra_names: &[&str]) -> Result<Self, CertificateError> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "crashloop throwaway CA");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let authority = CertifiedIssuer::self_signed(authority, key_pair()?)?;

        let names = ["localhost", "127.0.0.1"].iter().chain(extra_names);
        Self::issue(Arc::new(authority), names.map(|name| name.to_string()).collect())
    }

    /// Another serving certificate and key, for the same names and from the same CA.
    pub fn renewed(&self) -> Result<Self, CertificateError> {
        Self::issue(Arc::clone(&self.authority), self.names.clone())
    }

    fn issue(
        authority: Arc<CertifiedIssuer<'static, KeyPair>>,
        names: Vec<String>,
    ) -> Result<Self, CertificateError> {
        let mut leaf = CertificateParams::new(names.clone())?;
        leaf.distinguished_name.push(DnType::CommonName, "localhost");
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 verifies strictly, and refuses a certificate without it.
        leaf.use_authority_key_identifier_extension = true;
        let key = key_pair()?;
        let leaf = leaf.signed_by(&key, &authority)?;

        let server_with = |provider| -> Result<ServerConfig, rustls::Error> {
            let mut server = ServerConfig::builder_with_provider(provider)
                .with_safe_default_protocol_versions()?
                .with_no_client_auth()
                .with_single_cert(
                    vec![leaf.der().clone()],
                    PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
                )?;
            server.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
            Ok(server)
        };
        let server = server_with(provider(KEY_EXCHANGES))?;
        let x25519_server = server_with(provider(&[kx_group::X25519]))?;
        let mut roots = RootCertStore::empty();
        roots.add(authority.der().clone())?;
        let client = ClientConfig::builder_with_provider(provider(KEY_EXCHANGES))
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();

        let ca_pem = authority.pem();
        let cert_pem = leaf.pem();
        let key_pem = key.serialize_pem();
        Ok(Self { ca_pem, cert_pem, key_pem, server, x25519_server, client, authority, names })
    }

    /// The CA's certificate.
    pub fn ca_pem(&self) -> &str {
        &self.ca_pem
    }

    /// The serving certificate.
    pub fn cert_pem(&self) -> &str {
        &self.cert_pem
    }

    /// The serving key, as PKCS #8.
    pub fn key_pem(&self) -> &str {
        &self.key_pem
    }

    /// Serves with the pair, and offers `h2` and `http/1.1`.
    pub fn server_config(&self) -> ServerConfig {
        self.server.clone()
    }

    /// The same, for clients that know X25519.
    pub(super) fn x25519_server_config(&self) -> ServerConfig {
        self.x25519_server.clone()
    }

    /// Trusts this CA and no other.
    pub fn client_config(&self) -> ClientConfig {
        self.client.clone()
    }

    /// Writes `ca.crt`, `tls.crt` and `tls.key` into `folder`, which is created if need be.
    pub fn write_to(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        fs::write(folder.join("ca.crt"), &self.ca_pem)?;
        fs::write(folder.join("tls.crt"), &self.cert_pem)?;
        fs::write(folder.join("tls.key"), &self.key_pem)
    }
}

/// Every case makes new connections, and the default, P-384, is several times slower.
fn key_pair() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}

#[allow(deprecated, reason = "post-quantum key exchange protects nothing on loopback")]
fn provider(key_exchanges: &[&'static dyn SupportedKxGroup]) -> Arc<CryptoProvider> {
    Arc::new(CryptoProvider { kx_groups: key_exchanges.to_vec(), ..ring::default_provider() })
}

impl fmt::Debug for Certificates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Certificates").finish_non_exhaustive()
    }
}
