//! The certificates and the proxy for an endpoint, by Hermes' settings and variables.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, NoProxy, Proxy, Url};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::settings::{Settings, is_off};
use crate::turn::client;
use crate::{Environment, Error, Result};

/// Hermes takes the first of these for any address.
const PROXY_VARIABLES: [&str; 6] =
    ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "https_proxy", "http_proxy", "all_proxy"];
/// A local model can read a long history for minutes before its first word.
const LONGEST_SILENCE: Duration = Duration::from_secs(900);

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

pub(super) fn client_for(url: &Url, settings: &Settings, environment: &Environment) -> Result<Client> {
    let (variables, entry) = (settings.variables, settings.entries_at(url).next().map(|it| it.node));
    let proxy = PROXY_VARIABLES
        .iter()
        .find_map(|name| Some((name, variables.get(name)?)))
        .filter(|_| !is_loopback(url));
    let own_file = settings.text(entry, &["ssl_ca_cert"]);
    let mut builder = match own_file.clone().or_else(|| variables.get("SSL_CERT_FILE")) {
        _ if url.scheme() == "http" && proxy.is_none() => client::plain(),
        _ if is_off(entry.and_then(|it| it.get("ssl_verify"))) => {
            client::builder().tls_danger_accept_invalid_certs(true)
        }
        Some(file) => {
            let from_home = file
                .strip_prefix("~/")
                .zip(environment.get("HOME"))
                .map(|(rest, home)| Path::new(home).join(rest));
            let path = from_home.unwrap_or_else(|| environment.absolute(&file));
            let tls = trusting(&path, own_file.is_none()).map_err(|cause| {
                Error::usage(format!("cannot use the certificates in {}", path.display()))
                    .because(cause)
                    .with_hint("ssl_ca_cert or SSL_CERT_FILE must name a PEM file")
            })?;
            client::builder().tls_backend_preconfigured(tls)
        }
        None => client::builder(),
    };
    if let Some((name, address)) = proxy {
        let proxy = Proxy::all(&address).ok().filter(|_| !address.starts_with("socks")).ok_or_else(|| {
            Error::unsupported(format!("the direct engine cannot use the proxy in {name}"))
                .because("it knows only http:// and https:// proxies")
                .with_hint("use --engine gateway or --engine hermes")
        })?;
        let exceptions = Vec::from_iter(["NO_PROXY", "no_proxy"].iter().filter_map(|it| variables.get(it)));
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&exceptions.join(","))));
    }
    let client = builder.read_timeout(LONGEST_SILENCE).build();
    client.map_err(|error| {
        Error::unsupported("cannot start the network client").because(client::cause_of(&error))
    })
}

fn trusting(file: &Path, also_the_system: bool) -> Result<ClientConfig, Box<dyn std::error::Error>> {
    let own = CertificateDer::pem_file_iter(file)?.collect::<Result<Vec<_>, _>>()?;
    let (provider, mut roots) = (Arc::new(client::cryptography()), RootCertStore::empty());
    let builder =
        ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    roots.add_parsable_certificates(own.iter().cloned());
    let usual: Arc<dyn ServerCertVerifier> = match also_the_system {
        true => Arc::new(rustls_platform_verifier::Verifier::new_with_extra_roots(own.clone(), provider)?),
        false => WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build()?,
    };
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { usual, own }))
        .with_no_client_auth())
}

/// Also accepts a server that shows one of the user's own certificates although that is marked as an authority's,
/// as OpenSSL does. `openssl req -x509` makes such certificates.
#[derive(Debug)]
struct Verifier {
    usual: Arc<dyn ServerCertVerifier>,
    own: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.usual.verify_server_cert(shown, chain, name, ocsp, now) {
            // The dates are checked before this mark is, and the name after it.
            Err(error) if self.own.contains(shown) && format!("{error:?}").contains("CaUsedAsEndEntity") => {
                rustls::client::verify_server_name(&shown.try_into()?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, shown, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, shown, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
