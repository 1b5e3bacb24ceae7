//! Blocking HTTP whose every wait has a deadline and heeds an interrupt.

use crate::runtime::{runtime, wait_until};
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use yoke_transcript::{Error, ErrorCode, ErrorKind, Interrupt, Result};

/// A handle on one of the process's connection pools.
pub struct Client {
    client: reqwest::Client,
}

/// A reply whose body is still to be read.
pub struct Response<'a> {
    interrupt: Interrupt,
    response: reqwest::Response,
    client: PhantomData<&'a Client>,
}

/// The start of a client that follows no redirect, which could carry a key elsewhere.
pub fn builder() -> reqwest::ClientBuilder {
    // This installs the TLS provider. If it fails, so does the first request, with the cause.
    let _ = runtime();
    reqwest::Client::builder()
        .user_agent(concat!("yoke/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20))
}

impl Client {
    /// A client for an API at `url`. It follows no redirect, and reaches this machine without a proxy.
    pub fn for_api(url: &str) -> Result<Self> {
        static POOLS: [[OnceLock<reqwest::Client>; 2]; 2] =
            [const { [const { OnceLock::new() }; 2] }; 2];
        let is_plain = url.starts_with("http://");
        let is_direct = is_this_machine(url);
        let mut builder = builder();
        if is_plain {
            // Reading the system's certificates would be most of the start-up time.
            builder = builder.tls_certs_only([]);
        }
        if is_direct {
            builder = builder.no_proxy();
        }
        Self::shared(&POOLS[usize::from(is_plain)][usize::from(is_direct)], builder)
    }

    /// A client that follows redirects, without the `Authorization` header if the host changes.
    pub fn for_downloads() -> Result<Self> {
        static DOWNLOADS: OnceLock<reqwest::Client> = OnceLock::new();
        Self::shared(&DOWNLOADS, builder().redirect(reqwest::redirect::Policy::default()))
    }

    fn shared(pool: &OnceLock<reqwest::Client>, builder: reqwest::ClientBuilder) -> Result<Self> {
        if let Some(client) = pool.get() {
            return Ok(Self { client: client.clone() });
        }
        let client = builder.build().map_err(|error| {
            Error::usage(format!("cannot set up HTTP: {}", root_cause(&error)))
                .hint("check SSL_CERT_FILE, SSL_CERT_DIR and the proxy variables")
                .caused_by(error)
        })?;
        Ok(Self { client: pool.get_or_init(|| client).clone() })
    }

    /// The same pool, for async code that runs under [`spawn_and_wait`](crate::spawn_and_wait).
    pub fn into_async(self) -> reqwest::Client {
        self.client
    }

    /// Sends a POST if there is a body, else a GET, and waits for the head of the reply.
    pub fn send(
        &self,
        url: &str,
        headers: &[(String, String)],
        body: Option<Vec<u8>>,
        deadline: Instant,
        interrupt: &Interrupt,
    ) -> Result<Response<'_>> {
        let has_content_type =
            headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        let mut request = match body {
            Some(body) if has_content_type => self.client.post(url).body(body),
            Some(body) => {
                self.client.post(url).header("content-type", "application/json").body(body)
            }
            None => self.client.get(url),
        };
        for (name, value) in headers {
            request = request.header(name, value);
        }
        let sent = wait(deadline, interrupt, async { request.send().await })?;
        let response = sent.map_err(|error| unreachable_server(url, error))?;
        tracing::debug!(url = without_secrets(url), status = response.status().as_u16(), "reply");
        Ok(Response { interrupt: interrupt.clone(), response, client: PhantomData })
    }
}

/// A proxy would take such a host for its own. Ollama's users often name the unspecified address.
fn is_this_machine(url: &str) -> bool {
    let Ok(url) = reqwest::Url::parse(url) else { return false };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    match host.parse::<std::net::IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

fn wait<T>(deadline: Instant, interrupt: &Interrupt, work: impl Future<Output = T>) -> Result<T> {
    wait_until(deadline, interrupt, work)?.ok_or_else(|| {
        transient("the server stalled")
            .with_code(ErrorCode::Stalled)
            .hint("`[timeouts]` sets how long to wait")
    })
}

fn unreachable_server(url: &str, error: reqwest::Error) -> Error {
    let cause = root_cause(&error);
    let failure = Error::failed(format!("cannot reach {}: {cause}", without_secrets(url)));
    let failure = if error.is_builder() {
        failure.with_kind(ErrorKind::Usage).hint("check the URL, and that the key is plain ASCII")
    } else if cause.contains("certificate") {
        failure.hint("for a private CA, set SSL_CERT_FILE to its certificate")
    } else {
        failure
            .with_kind(ErrorKind::Transient { wait: None })
            .hint("check that the server is running and that the URL is right")
    };
    // The URL may hold a key.
    failure.with_code(ErrorCode::Unreachable).caused_by(error.without_url())
}

impl Response<'_> {
    /// The status code.
    pub fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    /// A header that is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    /// The next piece of the body, or nothing at its end.
    pub fn chunk(&mut self, deadline: Instant) -> Result<Option<impl AsRef<[u8]> + use<>>> {
        let chunk = wait(deadline, &self.interrupt, self.response.chunk())?;
        chunk.map_err(|error| {
            transient(format!("the connection broke: {}", root_cause(&error)))
                .with_code(ErrorCode::Unreachable)
                .caused_by(error.without_url())
        })
    }

    /// The body, as far as `limit` bytes.
    pub fn body(&mut self, limit: usize, deadline: Instant) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while body.len() < limit
            && let Some(chunk) = self.chunk(deadline)?
        {
            body.extend_from_slice(chunk.as_ref());
        }
        Ok(body)
    }
}

/// A fault that the same request may not meet again.
pub fn transient(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Transient { wait: None }, message)
}

/// The URL without a password or query, either of which may hold a key.
pub fn without_secrets(url: &str) -> String {
    let Ok(url) = reqwest::Url::parse(url) else { return "an invalid URL".into() };
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// The innermost cause, without the URL that the outer ones quote.
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string().split(" for url").next().unwrap_or_default().into()
}
