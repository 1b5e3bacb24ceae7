//! HTTP+SSE, the transport of 2024: messages come on one long response, and go as single POSTs.

use super::process::MAX_MESSAGE_BYTES;
use futures_util::stream::{self, BoxStream, StreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use rmcp::RoleClient;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use sse_stream::{Sse, SseStream};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use url::Url;
use yoke_net::http::root_cause;
use yoke_text::json_line;
use yoke_transcript::{Error, Result};

pub struct SseTransport {
    client: reqwest::Client,
    headers: HeaderMap,
    /// Where the server takes messages.
    endpoint: Url,
    events: BoxStream<'static, Sse>,
}

impl SseTransport {
    /// Asks for the stream. The response may be a refusal.
    pub async fn request(
        client: &reqwest::Client,
        url: &str,
        headers: &HeaderMap,
    ) -> Result<reqwest::Response> {
        let request = client.get(url).headers(headers.clone()).header(ACCEPT, "text/event-stream");
        request.send().await.map_err(|cause| Error::failed(root_cause(&cause)))
    }

    /// Reads the stream up to the event that names the endpoint.
    pub async fn open(
        client: reqwest::Client,
        headers: HeaderMap,
        response: reqwest::Response,
    ) -> Result<Self> {
        if !response.status().is_success() {
            return Err(Error::failed(format!("it answered with HTTP {}", response.status())));
        }
        let url = response.url().clone();
        let mut events = events_of(response);
        let first = events.next().await.filter(|first| first.event.as_deref() == Some("endpoint"));
        let endpoint = first.and_then(|first| url.join(first.data?.trim()).ok());
        let endpoint = endpoint.ok_or_else(|| Error::failed("its stream names no endpoint"))?;
        // The headers may hold a token, which is for this server alone.
        if endpoint.origin() != url.origin() {
            return Err(Error::usage("its stream names an endpoint on another host"));
        }
        Ok(Self { client, headers, endpoint, events })
    }
}

/// The events that have data. They end when the connection does, or when one grows past the limit.
fn events_of(response: reqwest::Response) -> BoxStream<'static, Sse> {
    let pending_bytes = Arc::new(AtomicUsize::new(0));
    let counted = pending_bytes.clone();
    let chunks = stream::unfold(response, move |mut response| {
        let counted = counted.clone();
        async move {
            let chunk = response.chunk().await.ok()??;
            let before = counted.fetch_add(chunk.len(), Ordering::Relaxed);
            (before <= MAX_MESSAGE_BYTES).then_some((Ok::<_, io::Error>(chunk), response))
        }
    });
    let events = SseStream::from_bytes_stream(Box::pin(chunks)).filter_map(move |event| {
        pending_bytes.store(0, Ordering::Relaxed);
        std::future::ready(event.ok().filter(|event| event.data.is_some()))
    });
    events.boxed()
}

impl Transport<RoleClient> for SseTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let request = self.client.post(self.endpoint.clone()).headers(self.headers.clone());
        let request = request.header(CONTENT_TYPE, "application/json").body(json_line(&message));
        async move {
            let response = request.send().await.and_then(reqwest::Response::error_for_status);
            // The endpoint's query names the session.
            response.map(drop).map_err(|cause| io::Error::other(root_cause(&cause.without_url())))
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        loop {
            let data = self.events.next().await?.data.unwrap_or_default();
            match serde_json::from_str(&data) {
                Ok(message) => return Some(message),
                Err(_) => tracing::debug!("an event of an MCP server is no message"),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.events = stream::empty().boxed();
        Ok(())
    }
}
