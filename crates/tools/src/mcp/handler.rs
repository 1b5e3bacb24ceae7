//! What a server may ask of its client: its roots, to show progress, and to ask the user.

use super::Elicitation;
use super::json::{implementation, typed};
use rmcp::model::{ClientConfig, ElicitRequestParams, ElicitResult, ProgressNotificationParam};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// The user's side of MCP. Its methods are called from other threads.
pub trait McpHost: Send + Sync {
    /// A call says how far it has got.
    fn progress(&self, _server: &str, _text: &str) {}

    /// A server asks the user something. `request` has a `message`, and a `requestedSchema` or a
    /// `url`. Returns the form's values, or nothing to decline.
    fn elicit(&self, _server: &str, _request: &Value) -> Option<Value> {
        None
    }
}

/// The default of each field of a form that has one.
fn form_defaults(request: &Value) -> Value {
    let fields = request["requestedSchema"]["properties"].as_object().into_iter().flatten();
    fields.filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone()))).collect()
}

#[derive(Clone)]
pub struct Handler {
    pub server: String,
    /// yoke's state folder, which has the server's log and login.
    pub state_folder: std::path::PathBuf,
    pub host: Option<Arc<dyn McpHost>>,
    pub elicitation: Elicitation,
    /// While a question is open, a call's time limit stands still.
    pub open_questions: Arc<AtomicUsize>,
    /// The server has said that its tools are no longer those that it listed.
    pub has_new_tools: Arc<AtomicBool>,
    pub roots: Vec<std::path::PathBuf>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let capabilities = json!({"elicitation": {"form": {}, "url": {}}, "roots": {}});
        let info = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": implementation()});
        typed(info).unwrap_or_default()
    }

    #[expect(deprecated, reason = "servers of the earlier protocol still ask for roots")]
    async fn list_roots(
        &self,
        _: RequestContext<RoleClient>,
    ) -> Result<rmcp::model::ListRootsResult, ErrorData> {
        let urls = self.roots.iter().filter_map(|folder| url::Url::from_file_path(folder).ok());
        let roots: Value = urls.map(|url| json!({"uri": url.as_str()})).collect();
        typed(json!({"roots": roots}))
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_new_tools.store(true, Ordering::SeqCst);
    }

    async fn on_progress(
        &self,
        update: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let total = update.total.map(|total| format!(" of {total}")).unwrap_or_default();
        let text = format!("{}{total} {}", update.progress, update.message.unwrap_or_default());
        self.host.iter().for_each(|host| host.progress(&self.server, text.trim_end()));
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let request = json!(request);
        let server = self.server.clone();
        let is_form = request.get("url").is_none();
        let content = match (self.elicitation, self.host.clone()) {
            (Elicitation::Defaults, _) if is_form => Some(form_defaults(&request)),
            (Elicitation::Ask, Some(host)) => {
                let open = self.open_questions.clone();
                let ask = move || {
                    open.fetch_add(1, Ordering::SeqCst);
                    let answer = host.elicit(&server, &request);
                    open.fetch_sub(1, Ordering::SeqCst);
                    answer
                };
                tokio::task::spawn_blocking(ask).await.ok().flatten()
            }
            _ => None,
        };
        let action = if content.is_some() { "accept" } else { "decline" };
        let content = if is_form { content } else { None };
        typed(json!({"action": action, "content": content}))
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}
