//! `fetch`: a page of the web as bounded Markdown.

mod address;
mod page;
pub mod settings;

use crate::CallContext;
use crate::tool::{Assessment, Output, Tool, text};
use page::{MAX_BYTES, Page};
use serde_json::{Value, json};
use settings::FetchSettings;
use std::net::SocketAddr;
use std::time::{Duration, Instant};
use url::{Host, Url};
use yoke_net::http::{self, root_cause};
use yoke_transcript::{Effect, Error, Result, ToolSpec};

const MAX_REDIRECTS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Fetch(ToolSpec);

impl Fetch {
    pub fn new() -> Self {
        let schema = json!({"type": "object", "properties": {"url": {"type": "string", "maxLength": 4000}}, "required": ["url"]});
        Self(ToolSpec::new("fetch", "Get a web page as Markdown.", schema))
    }
}

impl Tool for Fetch {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn returns_text(&self) -> bool {
        true
    }

    fn bounds_own_output(&self) -> bool {
        true
    }

    /// A URL can carry data out, and nothing takes that back.
    fn assess(&self, _: &Value, _: &CallContext<'_>) -> Assessment {
        Effect::Irreversible.into()
    }

    fn call(&self, arguments: &Value, context: &CallContext<'_>) -> Output {
        let start = Instant::now();
        let download = download(text(arguments, "url").into(), context.workspace.fetch.clone());
        let work = async {
            let page = download.await?;
            Ok::<_, Error>((page.status, page.into_text().await?))
        };
        let page = yoke_net::spawn_and_wait(work, &context.interrupt, || {
            if start.elapsed() > TIMEOUT.min(context.time_left) {
                return Err(Error::failed("it timed out"));
            }
            Ok(())
        });
        match page.flatten() {
            Ok((status, text)) if status.is_success() => {
                Output::text(context.bounded(&text, context.output_limit))
            }
            Ok((status, text)) => {
                Output::error(format!("HTTP {status}\n{}", context.bounded(&text, 2000)))
            }
            Err(error) => Output::error(format!("Cannot fetch it: {}.", error.message())),
        }
    }
}

/// The addresses of a URL's host, if all of them may be reached.
async fn checked_addresses(url: &Url, settings: &FetchSettings) -> Result<Vec<SocketAddr>> {
    let (Some(host), Some(port), "http" | "https") =
        (url.host(), url.port_or_known_default(), url.scheme())
    else {
        return Err(Error::failed("only http and https URLs can be fetched"));
    };
    let addresses: Vec<SocketAddr> = match host {
        Host::Ipv4(address) => vec![(address, port).into()],
        Host::Ipv6(address) => vec![(address, port).into()],
        Host::Domain(name) => tokio::net::lookup_host((name, port)).await?.collect(),
    };
    if addresses.iter().all(|place| address::is_public(place.ip()))
        || settings.allows(&host.to_string(), port)
    {
        return Ok(addresses);
    }
    Err(Error::failed(format!(
        "{host}:{port} is a private address, which only the user can allow, with fetch.allow_private"
    )))
}

async fn download(url: String, settings: FetchSettings) -> Result<Page> {
    let first =
        Url::parse(&url).map_err(|cause| Error::failed(format!("that is no URL ({cause})")))?;
    let mut url = first.clone();
    let failed = |error: reqwest::Error| Error::failed(root_cause(&error));
    let site = |url: &Url| url.host_str().map(|host| host.trim_start_matches("www.").to_string());
    for _ in 0..=MAX_REDIRECTS {
        let addresses = checked_addresses(&url, &settings).await?;
        if site(&url) != site(&first) {
            // The gate judged the first URL only.
            return Err(Error::failed(format!(
                "it has moved to another site; fetch {url} if you want that"
            )));
        }
        // Connecting to the very addresses that were checked leaves DNS no second say.
        let client =
            http::builder().resolve_to_addrs(url.host_str().unwrap_or_default(), &addresses);
        let mut response =
            client.build().map_err(failed)?.get(url.clone()).send().await.map_err(failed)?;
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_string());
        if response.status().is_redirection()
            && let Some(next) = header("location")
        {
            url = url.join(&next).map_err(Error::failed)?;
            continue;
        }
        let kind = header("content-type").unwrap_or_default().to_lowercase();
        let mut page = Page { status: response.status(), kind, body: Vec::new() };
        while page.body.len() < MAX_BYTES
            && let Some(chunk) = response.chunk().await.map_err(failed)?
        {
            page.body.extend(chunk);
        }
        return Ok(page);
    }
    Err(Error::failed(format!("it redirects more than {MAX_REDIRECTS} times")))
}
