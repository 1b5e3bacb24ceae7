//! Azure OpenAI.

use super::machine::{METADATA_TIME_LIMIT, Machine};
use super::{Chain, Outgoing};
use crate::endpoint::Endpoint;
use crate::preset::Driver;
use azure_core::credentials::{AccessToken, TokenCredential};
use azure_core::error::ErrorKind;
use azure_identity::{
    ClientSecretCredential, DeveloperToolsCredential, DeveloperToolsCredentialOptions,
    ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId,
    WorkloadIdentityCredential,
};
use std::ffi::OsStr;
use std::process::{ExitStatus, Output};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use yoke_transcript::{Error, Interrupt, Result};

const SCOPE: &str = "https://cognitiveservices.azure.com/.default";
const HINT: &str = "set AZURE_OPENAI_API_KEY, or run `az login`";
/// A token is renewed this long before it expires.
const MARGIN: Duration = Duration::from_secs(300);

pub fn locate(endpoint: &mut Endpoint, machine: Machine) -> Result<Box<dyn Chain>> {
    if endpoint.url.stem.is_empty() {
        return Err(Error::usage(format!("{} needs the URL of your resource", endpoint.name))
            .hint("set AZURE_OPENAI_ENDPOINT, as in https://NAME.openai.azure.com"));
    }
    let names_deployment = endpoint.url.stem.contains("/deployments/");
    if endpoint.facts.api == Some(Driver::Responses) && !names_deployment {
        endpoint.preset.driver = Driver::Responses;
    }
    let deployment = endpoint.model_in_path().to_string();
    let url = &mut endpoint.url;
    // The v1 API has no versions. Naming one selects the older API.
    if !url.stem.ends_with("/v1") {
        let version = machine.first_of(&["OPENAI_API_VERSION", "AZURE_OPENAI_API_VERSION"]);
        url.query = url.query.take().or(version.map(|version| format!("api-version={version}")));
    }
    if !url.stem.ends_with("/v1") && !names_deployment {
        let resource = url.stem.trim_end_matches("/openai");
        // A version that is set for Chat Completions is often older than Responses.
        let is_too_old = |query: &mut String| query.as_str() < "api-version=2025-03-01";
        if endpoint.preset.driver == Driver::Responses && url.has_api_version() {
            url.query.take_if(is_too_old);
        }
        url.stem = match (url.has_api_version(), endpoint.preset.driver) {
            (false, _) => format!("{resource}/openai/v1"),
            (true, Driver::Responses) => format!("{resource}/openai"),
            (true, _) => format!("{resource}/openai/deployments/{deployment}"),
        };
    }
    Ok(Box::new(Entra { machine, token: None }))
}

/// The chain of the other SDKs' `DefaultAzureCredential`, which the Rust one leaves to its user.
struct Entra {
    machine: Machine,
    token: Option<AccessToken>,
}

impl Chain for Entra {
    fn authorize(&mut self, request: &mut Outgoing, interrupt: &Interrupt) -> Result<()> {
        if let Some(token) = self.machine.first_of(&["AZURE_OPENAI_AD_TOKEN"]) {
            request.headers.push(("authorization".into(), format!("Bearer {token}")));
            return Ok(());
        }
        let token = match self.token.take() {
            Some(token) if token.expires_on > SystemTime::now() + MARGIN => token,
            _ => super::wait(self.new_token(), HINT, interrupt)?,
        };
        request.headers.push(("authorization".into(), format!("Bearer {}", token.token.secret())));
        self.token = Some(token);
        Ok(())
    }
}

impl Entra {
    async fn new_token(&self) -> azure_core::Result<AccessToken> {
        if let Some(credential) = self.configured()? {
            return credential.get_token(&[SCOPE], None).await;
        }
        let executor = Some(Arc::new(self.machine.clone()) as _);
        let tools =
            DeveloperToolsCredential::new(Some(DeveloperToolsCredentialOptions { executor }))?;
        // The library's own message is a paragraph about each tool.
        let signed_in = tools.get_token(&[SCOPE], None).await.map_err(|cause| {
            tracing::debug!("no token from Azure's tools: {cause}");
            azure_core::Error::with_message(
                ErrorKind::Credential,
                "neither `az` nor `azd` gave a token",
            )
        });
        let is_only_tools =
            self.machine.first_of(&["AZURE_TOKEN_CREDENTIALS"]) == Some("dev".into());
        if signed_in.is_ok() || is_only_tools {
            return signed_in;
        }
        // Nothing says whether this is a virtual machine on Azure, so that is tried last.
        let identity = self.managed_identity()?;
        match tokio::time::timeout(METADATA_TIME_LIMIT, identity.get_token(&[SCOPE], None)).await {
            Ok(Ok(token)) => Ok(token),
            _ => signed_in,
        }
    }

    /// The credential that variables select, if they do.
    fn configured(&self) -> azure_core::Result<Option<Arc<dyn TokenCredential>>> {
        let variable = |name| self.machine.first_of(&[name]);
        let secret = ["AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET"].map(variable);
        if let [Some(tenant), Some(client), Some(secret)] = secret {
            return Ok(Some(ClientSecretCredential::new(&tenant, client, secret.into(), None)?));
        }
        if variable("AZURE_FEDERATED_TOKEN_FILE").is_some() {
            return Ok(Some(WorkloadIdentityCredential::new(None)?));
        }
        if variable("IDENTITY_ENDPOINT").is_some() {
            return Ok(Some(self.managed_identity()?));
        }
        Ok(None)
    }

    fn managed_identity(&self) -> azure_core::Result<Arc<ManagedIdentityCredential>> {
        let client = self.machine.first_of(&["AZURE_CLIENT_ID"]);
        ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
            user_assigned_id: client.map(UserAssignedId::ClientId),
            ..Default::default()
        }))
    }
}

#[async_trait::async_trait]
impl azure_identity::Executor for Machine {
    async fn run(&self, program: &OsStr, arguments: &[&OsStr]) -> std::io::Result<Output> {
        let run = Machine::run(self, program, arguments)?;
        if let Some(failure) = run.failure() {
            return Err(std::io::Error::other(failure));
        }
        Ok(Output { status: ExitStatus::default(), stdout: run.stdout, stderr: run.stderr })
    }
}
