//! Being a server, on stdin and stdout.

use super::json::{implementation, typed};
use crate::Output;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ListToolsResult,
    PaginatedRequestParams, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};
use std::sync::Arc;
use yoke_transcript::{Error, Interrupt, Part, Result};

type Run = dyn Fn(&str, Value, Interrupt) -> Output + Send + Sync;

struct Offer {
    tools: Vec<Value>,
    run: Arc<Run>,
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

impl ServerHandler for Offer {
    fn get_info(&self) -> ServerConfig {
        let info = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": implementation()});
        typed(info).unwrap_or_default()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(typed(json!(self.tools)).map_err(internal)?))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let run = self.run.clone();
        let interrupt = Interrupt::default();
        let watched = interrupt.clone();
        let work = tokio::task::spawn_blocking(move || {
            run(&request.name, request.arguments.unwrap_or_default().into(), watched)
        });
        let Some(output) = context.ct.run_until_cancelled(work).await else {
            interrupt.raise();
            return Err(internal("cancelled"));
        };
        let output = output.map_err(internal)?;
        let block = |part: &Part| match &part.image {
            Some(image) => {
                json!({"type": "image", "data": image.data, "mimeType": image.mime_type})
            }
            None => json!({"type": "text", "text": part.as_text().unwrap_or_default()}),
        };
        let content = typed(output.content.iter().map(block).collect()).map_err(internal)?;
        let mut result = if output.is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        };
        result.structured_content = output.structured.filter(Value::is_object);
        Ok(result.into())
    }
}

/// Offers `tools`, each in MCP's spelling, until the client leaves or `interrupt` is raised. `run`
/// gets each call, with a flag that is raised if the client cancels it.
pub fn serve(
    tools: Vec<Value>,
    run: impl Fn(&str, Value, Interrupt) -> Output + Send + Sync + 'static,
    interrupt: &Interrupt,
) -> Result<()> {
    let offer = Offer { tools, run: Arc::new(run) };
    let work = async move {
        match offer.serve(rmcp::transport::stdio()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Error::failed),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Error::failed(error)),
        }
    };
    yoke_net::spawn_and_wait(work, interrupt, || Ok(()))?
}
