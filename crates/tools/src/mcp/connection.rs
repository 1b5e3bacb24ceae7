//! One live connection to a server, over either transport and in either era.

use super::handler::Handler;
use super::json::typed;
use super::process::{MAX_MESSAGE_BYTES, Process};
use super::rate::Throttled;
use super::sse::SseTransport;
use super::{Era, McpSettings, oauth};
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue, WWW_AUTHENTICATE};
use rmcp::model::{ClientRequest, ListToolsRequest, PaginatedRequestParams, ProtocolVersion};
use rmcp::service::{ClientInitializeError, RunningService, ServiceError};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient};
use serde_json::{Value, json};
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;
use yoke_net::http::{Client, root_cause};
use yoke_text::clip;
use yoke_transcript::{Error, ErrorKind, Result};

const MAX_PAGES: usize = 1000;
const SUBSCRIBE_WAIT: Duration = Duration::from_secs(2);

/// A request to a server. Lists are read to their last page.
#[derive(Debug, Clone)]
pub enum Ask {
    /// Its tools.
    Tools,
    /// A call of a tool, with its arguments.
    Call(String, Value),
    /// Its resources and their templates.
    Resources,
    /// The resource with this URI.
    Resource(String),
    /// Its prompts.
    Prompts,
    /// A prompt, filled in with these arguments.
    Prompt(String, Value),
}

pub struct Connection {
    service: RunningService<RoleClient, Handler>,
    process: Option<Process>,
    url: Option<String>,
}

impl Connection {
    /// `command` starts the server, unless the settings have a URL. An error of the kind `Usage`
    /// would come in the other era too.
    pub async fn open(
        settings: &McpSettings,
        command: Option<Command>,
        era: Era,
        handler: Handler,
    ) -> Result<Self> {
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let lifecycle = match era {
            Era::Auto => ClientLifecycleMode::Auto { preferred_versions, legacy_version: None },
            Era::Modern => ClientLifecycleMode::Discover { preferred_versions },
            Era::Legacy => ClientLifecycleMode::Initialize,
        };
        let name = handler.server.clone();
        let state = handler.state_folder.clone();
        let url = settings.url.clone();
        if command.is_none() && settings.sse {
            return Ok(Self { service: over_sse(settings, handler).await?, process: None, url });
        }
        let Some(command) = command else {
            let service = over_http(settings, lifecycle, handler).await?;
            let service = service.map_err(|error| match error.auth_challenge() {
                Some(challenge) => oauth::demand_login(&state, &name, url.as_deref(), challenge),
                None => Error::failed(start_fault(&error)),
            })?;
            return Ok(Self { service, process: None, url });
        };
        let (process, (output, input)) = Process::start(&state, &name, command)
            .map_err(|error| error.with_kind(ErrorKind::Usage))?;
        let transport =
            AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_MESSAGE_BYTES);
        match handler.serve_with_lifecycle(transport, lifecycle).await {
            Ok(service) => Ok(Self { service, process: Some(process), url }),
            // It ends only because we close its stdin.
            Err(error) if is_refusal(&error) => Err(Error::failed(start_fault(&error))),
            Err(error) => Err(process.explain(Error::failed(start_fault(&error))).await),
        }
    }

    /// In the modern era, a server tells of new tools only to a client that has subscribed.
    pub async fn watch_tools(&self) {
        let Ok(filter) = typed(json!({"toolsListChanged": true})) else { return };
        let subscribing = tokio::time::timeout(SUBSCRIBE_WAIT, self.service.peer().listen(filter));
        let Ok(Ok(mut subscription)) = subscribing.await else { return };
        let has_new_tools = self.service.service().has_new_tools.clone();
        tokio::spawn(async move {
            while let Ok(Some(_)) = subscription.next().await {
                has_new_tools.store(true, Ordering::SeqCst);
            }
        });
    }

    pub fn is_open(&self) -> bool {
        !self.service.is_transport_closed()
    }

    /// What the server says about itself: its `protocolVersion` and `capabilities`.
    pub fn about(&self) -> Value {
        json!(self.service.peer_info())
    }

    /// Dropping the future cancels the request.
    pub async fn ask(&self, ask: Ask) -> Result<Value> {
        let service = &self.service;
        let named = |name, arguments| json!({"name": name, "arguments": arguments});
        let reply = match ask {
            Ask::Tools => match service.list_all_tools().await {
                Err(ServiceError::ResponseDecode { .. }) => self.tools_as_written().await,
                all => all.map(|all| json!(all)),
            },
            Ask::Call(name, arguments) => {
                service.call_tool(typed(named(name, arguments))?).await.map(|result| json!(result))
            }
            Ask::Resources => {
                let templates = service.list_all_resource_templates().await.unwrap_or_default();
                let templates = templates.iter().map(|template| json!(template));
                service
                    .list_all_resources()
                    .await
                    .map(|all| all.iter().map(|one| json!(one)).chain(templates).collect())
            }
            Ask::Resource(uri) => {
                service.read_resource(typed(json!({"uri": uri}))?).await.map(|result| json!(result))
            }
            Ask::Prompts => service.list_all_prompts().await.map(|all| json!(all)),
            Ask::Prompt(name, arguments) => {
                service.get_prompt(typed(named(name, arguments))?).await.map(|result| json!(result))
            }
        };
        let error = match reply {
            Ok(reply) => return Ok(reply),
            Err(ServiceError::McpError(refusal)) => return Err(Error::failed(refusal.message)),
            Err(error) => error,
        };
        Err(match (error.auth_challenge(), &self.process) {
            (Some(challenge), _) => {
                let Handler { state_folder, server, .. } = service.service();
                oauth::demand_login(state_folder, server, self.url.as_deref(), challenge)
            }
            (None, Some(process)) => process.explain(Error::failed(&error)).await,
            (None, None) => Error::failed(match &error {
                ServiceError::TransportSend(sending) => transport_fault(&*sending.error),
                other => root_cause(other),
            }),
        })
    }

    /// For a list that `rmcp` refuses as a whole, because one definition is malformed.
    async fn tools_as_written(&self) -> Result<Value, ServiceError> {
        let (mut tools, mut cursor) = (Vec::<Value>::new(), None);
        for _ in 0..MAX_PAGES {
            let params = PaginatedRequestParams::default().with_cursor(cursor);
            let request = ClientRequest::ListToolsRequest(ListToolsRequest::with_param(params));
            let reply = self.service.send_request(request).await?;
            let page = json!(reply);
            tools.extend(page["tools"].as_array().into_iter().flatten().cloned());
            cursor = page["nextCursor"].as_str().map(String::from);
            if cursor.is_none() {
                break;
            }
        }
        Ok(tools.into())
    }

    pub async fn close(mut self) {
        // A cancellation that is still on its way out should arrive first.
        tokio::time::sleep(Duration::from_millis(2)).await;
        let _ = self.service.close_with_timeout(Duration::from_millis(500)).await;
        if let Some(process) = &self.process {
            process.finish().await;
        }
    }
}

fn is_refusal(error: &ClientInitializeError) -> bool {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => is_refusal(fallback),
        ClientInitializeError::JsonRpcError(_)
        | ClientInitializeError::NoCompatibleProtocolVersion { .. } => true,
        _ => false,
    }
}

/// `rmcp` names its own types in these errors, and does not give their causes as sources.
fn start_fault(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => start_fault(fallback),
        ClientInitializeError::TransportError { error, .. } => transport_fault(&*error.error),
        other => clip(&other.to_string(), 300).into(),
    }
}

fn transport_fault(error: &(dyn std::error::Error + Send + Sync + 'static)) -> String {
    let cause = match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(cause)) => root_cause(cause),
        _ => root_cause(error),
    };
    clip(cause.trim_end_matches([':', ' ']), 300).into()
}

type Started = Result<RunningService<RoleClient, Handler>, ClientInitializeError>;

fn header((name, value): (&String, &String)) -> Result<(HeaderName, HeaderValue)> {
    let pair = name.parse().ok().zip(value.parse().ok());
    pair.ok_or_else(|| Error::usage(format!("the header {name:?} is not valid")))
}

async fn over_sse(
    settings: &McpSettings,
    handler: Handler,
) -> Result<RunningService<RoleClient, Handler>> {
    let url = settings.url.as_deref().unwrap_or_default();
    let mut headers: reqwest::header::HeaderMap =
        settings.headers.iter().map(header).collect::<Result<_>>()?;
    if let Some(manager) = oauth::authorised(&handler.state_folder, settings).await?
        && let Ok(token) = manager.get_access_token().await
        && let Ok(value) = format!("Bearer {token}").parse()
    {
        headers.insert(AUTHORIZATION, value);
    }
    let client = Client::for_api(url)?.into_async();
    let response = SseTransport::request(&client, url, &headers).await?;
    let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
    if let Some(challenge) = challenge
        && response.status() == 401
    {
        let Handler { state_folder, server, .. } = &handler;
        return Err(oauth::demand_login(state_folder, server, Some(url), challenge));
    }
    let transport = Throttled::new(SseTransport::open(client, headers, response).await?);
    let started = handler.serve_with_lifecycle(transport, ClientLifecycleMode::Initialize).await;
    started.map_err(|error| Error::failed(start_fault(&error)))
}

async fn over_http(
    settings: &McpSettings,
    lifecycle: ClientLifecycleMode,
    handler: Handler,
) -> Result<Started> {
    let config =
        StreamableHttpClientTransportConfig::with_uri(settings.url.clone().unwrap_or_default())
            .custom_headers(settings.headers.iter().map(header).collect::<Result<_>>()?)
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .max_json_response_size(MAX_MESSAGE_BYTES);
    let client = Client::for_api(settings.url.as_deref().unwrap_or_default())?.into_async();
    let manager = oauth::authorised(&handler.state_folder, settings)
        .await
        .map_err(|error| error.with_kind(ErrorKind::Usage))?;
    Ok(match manager {
        Some(manager) => {
            let client = AuthClient::new(client, manager);
            let transport = StreamableHttpClientTransport::with_client(client, config);
            handler.serve_with_lifecycle(Throttled::new(transport), lifecycle).await
        }
        None => {
            let transport = StreamableHttpClientTransport::with_client(client, config);
            handler.serve_with_lifecycle(Throttled::new(transport), lifecycle).await
        }
    })
}
