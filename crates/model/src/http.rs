//! Blocking HTTP whose every wait has a deadline and heeds Ctrl-C. No part of the stable API.

use std::future::Future;
use std::time::{Duration, Instant};
use tokio::runtime::Runtime;
use yoke_transcript::{Error, ErrorKind, Interrupt, Result};

/// A connection pool. It starts no thread unless a name must be looked up.
pub struct Client {
    client: reqwest::Client,
    runtime: Runtime,
}

/// A reply whose body is still to be read.
pub struct Response<'a> {
    client: &'a Client,
    interrupt: Interrupt,
    response: reqwest::Response,
}

impl Client {
    /// A client for an API at `url`. It follows no redirect, which could carry a key elsewhere.
    pub fn for_api(url: &str) -> Result<Self> {
        let builder = Self::builder().redirect(reqwest::redirect::Policy::none());
        // Reading the system's certificates would be most of the start-up time.
        Self::build(if url.starts_with("http://") { builder.tls_certs_only([]) } else { builder })
    }

    /// A client that follows redirects, without the `Authorization` header if the host changes.
    pub fn for_downloads() -> Result<Self> {
        Self::build(Self::builder())
    }

    fn builder() -> reqwest::ClientBuilder {
        #[allow(deprecated, reason = "the alternative, aws-lc, adds minutes to every build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        reqwest::Client::builder()
            .user_agent(concat!("yoke/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(20))
    }

    fn build(builder: reqwest::ClientBuilder) -> Result<Self> {
        let client = builder.build().map_err(|error| {
            Error::usage(format!("cannot set up HTTP: {}", root_cause(&error)))
                .hint("check SSL_CERT_FILE, SSL_CERT_DIR and the proxy variables")
        })?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { client, runtime })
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
        let mut request = match body {
            Some(body) => {
                self.client.post(url).header("content-type", "application/json").body(body)
            }
            None => self.client.get(url),
        };
        for (name, value) in headers {
            request = request.header(name, value);
        }
        let sent = self.wait(deadline, interrupt, async {
            // Lets the pool notice connections that the server closed while a tool ran.
            tokio::task::yield_now().await;
            request.send().await
        })?;
        let response = sent.map_err(|error| {
            let (place, cause) = (without_secrets(url), root_cause(&error));
            let failure = Error::failed(format!("cannot reach {place}: {cause}"));
            if error.is_builder() {
                failure
                    .with_kind(ErrorKind::Usage)
                    .hint("check the URL, and that the key is plain ASCII")
            } else if cause.contains("certificate") {
                failure.hint("for a private CA, set SSL_CERT_FILE to its certificate")
            } else {
                let hint = "check that the server is running and that the URL is right";
                failure.with_kind(ErrorKind::Transient { wait: None }).hint(hint)
            }
        })?;
        Ok(Response { client: self, interrupt: interrupt.clone(), response })
    }

    fn wait<T>(
        &self,
        deadline: Instant,
        interrupt: &Interrupt,
        work: impl Future<Output = T>,
    ) -> Result<T> {
        self.runtime.block_on(async {
            let mut work = std::pin::pin!(work);
            loop {
                interrupt.check()?;
                if Instant::now() > deadline {
                    return Err(
                        transient("the server stalled").hint("`[timeouts]` sets how long to wait")
                    );
                }
                if let Ok(done) = tokio::time::timeout(Interrupt::POLL, &mut work).await {
                    return Ok(done);
                }
            }
        })
    }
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
        let chunk = self.client.wait(deadline, &self.interrupt, self.response.chunk())?;
        chunk.map_err(|error| transient(format!("the connection broke: {}", root_cause(&error))))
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

pub(crate) fn transient(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Transient { wait: None }, message)
}

/// The URL without a password or query, either of which may hold a key.
pub fn without_secrets(url: &str) -> String {
    let Ok(url) = reqwest::Url::parse(url) else { return "an invalid URL".into() };
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn root_cause(error: &reqwest::Error) -> String {
    let mut cause: &dyn std::error::Error = error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    // Only the outermost error quotes the URL.
    cause.to_string().split(" for url").next().unwrap_or_default().into()
}
