//! Which serving certificates a client accepts: ours, and those that the program has vouched for.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crashloop_core::lock;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::clock::Clock;
use crate::net::Certificates;

/// The `caBundle` of a webhook's `clientConfig`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaBundle {
    /// The name that a certificate must be valid for. It is never looked up.
    pub host: String,
    /// The certificates to trust.
    pub pem: Vec<u8>,
}

/// The certificates that a server showed in a handshake, its own first.
#[derive(Clone, Debug)]
pub struct Presented(pub(super) Vec<CertificateDer<'static>>);

impl Presented {
    /// Whether it is the serving certificate of `certificates`.
    pub fn is(&self, certificates: &Certificates) -> bool {
        let serving = CertificateDer::from_pem_slice(certificates.cert_pem().as_bytes());
        serving.is_ok_and(|serving| self.0.first() == Some(&serving))
    }
}

/// Clones share it, so a bundle that is published counts for every client's next connection.
#[derive(Clone, Debug)]
pub struct Trust {
    anchors: Arc<Anchors>,
    config: ClientConfig,
}

#[derive(Debug)]
struct Anchors {
    ours: CaBundle,
    published: Mutex<Vec<CaBundle>>,
    has_needed_published: AtomicBool,
    algorithms: WebPkiSupportedAlgorithms,
    /// A program dates its certificate by its own clock, which may be ahead of ours.
    clock: Clock,
}

impl Trust {
    /// Trusts the CA of `certificates`, and as yet no other.
    pub fn new(certificates: &Certificates, clock: &Clock) -> Self {
        let mut config = certificates.client_config();
        let anchors = Arc::new(Anchors {
            ours: CaBundle { host: "127.0.0.1".into(), pem: certificates.ca_pem().into() },
            published: Mutex::default(),
            has_needed_published: AtomicBool::new(false),
            algorithms: config.crypto_provider().signature_verification_algorithms,
            clock: clock.clone(),
        });
        let verifier = Verifier { anchors: Arc::clone(&anchors), accepts_any: false };
        config.dangerous().set_certificate_verifier(Arc::new(verifier));
        Self { anchors, config }
    }

    /// Trusts `bundles` too, in place of those published before.
    pub fn publish(&self, bundles: Vec<CaBundle>) {
        *lock(&self.anchors.published) = bundles;
    }

    /// Whether a client would accept this.
    pub fn accepts(&self, presented: &Presented) -> bool {
        let chain = presented.0.split_first();
        chain.is_some_and(|(leaf, rest)| self.anchors.verify(leaf, rest).is_ok())
    }

    /// Whether it has accepted a certificate that is not ours.
    pub fn has_met_another(&self) -> bool {
        self.anchors.has_needed_published.load(Ordering::Relaxed)
    }

    pub(super) fn client_config(&self) -> ClientConfig {
        self.config.clone()
    }

    /// For a handshake that only looks at the certificate. A resumed one would show an old one.
    pub(super) fn onlooker_config(&self) -> ClientConfig {
        let mut config = self.config.clone();
        config.resumption = Resumption::disabled();
        let verifier = Verifier { anchors: Arc::clone(&self.anchors), accepts_any: true };
        config.dangerous().set_certificate_verifier(Arc::new(verifier));
        config
    }
}

impl Anchors {
    fn verify(&self, leaf: &CertificateDer, rest: &[CertificateDer]) -> Result<(), Error> {
        let Err(mut refusal) = self.verify_by(&self.ours, leaf, rest) else { return Ok(()) };
        for bundle in lock(&self.published).iter() {
            match self.verify_by(bundle, leaf, rest) {
                Ok(()) => {
                    self.has_needed_published.store(true, Ordering::Relaxed);
                    return Ok(());
                }
                Err(cause) => refusal = cause,
            }
        }
        Err(refusal)
    }

    fn verify_by(
        &self,
        bundle: &CaBundle,
        leaf: &CertificateDer,
        rest: &[CertificateDer],
    ) -> Result<(), Error> {
        let parsed = ParsedCertificate::try_from(leaf)?;
        let listed: Vec<_> = CertificateDer::pem_slice_iter(&bundle.pem).flatten().collect();
        // Go accepts a certificate that is itself in the bundle, even one that calls itself a CA.
        if !listed.contains(leaf) {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(listed);
            let since_epoch = self.clock.wall().duration_since(SystemTime::UNIX_EPOCH);
            let now = UnixTime::since_unix_epoch(since_epoch.unwrap_or_default());
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots, rest, now, algorithms)?;
        }
        let name = ServerName::try_from(bundle.host.as_str());
        verify_server_name(&parsed, &name.map_err(|_| CertificateError::NotValidForName)?)
    }
}

#[derive(Debug)]
struct Verifier {
    anchors: Arc<Anchors>,
    accepts_any: bool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        rest: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.accepts_any {
            self.anchors.verify(leaf, rest)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, leaf, signature, &self.anchors.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, leaf, signature, &self.anchors.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.anchors.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn presented(certificates: &Certificates) -> Presented {
        Presented(vec![CertificateDer::from_pem_slice(certificates.cert_pem().as_bytes()).unwrap()])
    }

    #[test]
    fn another_certificate_is_accepted_only_while_a_bundle_vouches_for_it_under_its_name() {
        let [ours, theirs] = [(); 2].map(|()| Certificates::generate(&["a.b.svc"]).unwrap());
        let trust = Trust::new(&ours, &Clock::default());
        assert!(trust.accepts(&presented(&ours.renewed().unwrap())) && !trust.has_met_another());
        for (host, pem, is_accepted) in [
            ("a.b.svc", theirs.ca_pem(), true),
            ("a.b.svc", theirs.cert_pem(), true),
            ("c.d.svc", theirs.ca_pem(), false),
            ("a.b.svc", ours.ca_pem(), false),
            ("a.b.svc", "not PEM", false),
        ] {
            trust.publish(vec![CaBundle { host: host.into(), pem: pem.into() }]);
            assert_eq!(trust.accepts(&presented(&theirs)), is_accepted, "{host} {pem}");
        }
        assert!(trust.has_met_another());
    }
}
