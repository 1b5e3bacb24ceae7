//! Logging in to a server. Tokens are kept in yoke's state folder, which no tool can read.

use super::McpSettings;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    ClientCredentialsConfig, CredentialStore, OAuthClientConfig, StoredCredentials,
};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use yoke_sys::write_atomically;
use yoke_text::{digest, json_line};
use yoke_transcript::{Error, Result};

fn file_for(state: &Path, url: &str, ending: &str) -> PathBuf {
    state.join("mcp-logins").join(format!("{}.{ending}", &digest(url)[..32]))
}

struct TokenFile(PathBuf);

#[async_trait::async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(std::fs::read(&self.0).ok().and_then(|json| serde_json::from_slice(&json).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        write_atomically(&self.0, json_line(&credentials).as_bytes())
            .map_err(|error| AuthError::InternalError(error.to_string()))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        let _ = std::fs::remove_file(&self.0);
        Ok(())
    }
}

/// Keeps the server's challenge for the next login, which finds the scopes that it needs there.
pub fn demand_login(state: &Path, server: &str, url: Option<&str>, challenge: &str) -> Error {
    let _ = write_atomically(
        &file_for(state, url.unwrap_or_default(), "challenge"),
        challenge.as_bytes(),
    );
    Error::usage(format!("it wants a login; run `yoke mcp login {server}`"))
}

pub fn log_out(state: &Path, url: &str) -> bool {
    let _ = std::fs::remove_file(file_for(state, url, "challenge"));
    std::fs::remove_file(file_for(state, url, "json")).is_ok()
}

async fn manager_for(state: &Path, url: &str) -> Result<AuthorizationManager, AuthError> {
    let mut manager = AuthorizationManager::new_allowing_private_addresses(url).await?;
    manager.set_credential_store(TokenFile(file_for(state, url, "json")));
    let challenge = std::fs::read_to_string(file_for(state, url, "challenge")).ok();
    let found = manager.resolve_metadata_from_challenge(challenge.as_deref()).await?;
    manager.set_metadata(found.metadata);
    Ok(manager)
}

/// What adds tokens to requests, if there is a login.
pub async fn authorised(
    state: &Path,
    settings: &McpSettings,
) -> Result<Option<AuthorizationManager>> {
    let url = settings.url.as_deref().unwrap_or_default();
    let oauth = &settings.oauth;
    if !oauth.client_credentials && !file_for(state, url, "json").exists() {
        return Ok(None);
    }
    let mut manager = manager_for(state, url).await.map_err(Error::failed)?;
    let client = oauth.client_id.clone().zip(oauth.client_secret.clone());
    if oauth.client_credentials {
        let (client_id, client_secret) = client
            .ok_or_else(|| Error::usage("client_credentials needs client_id and client_secret"))?;
        let grant = ClientCredentialsConfig::ClientSecret {
            client_id,
            client_secret,
            scopes: oauth.scopes.clone(),
            resource: Some(url.into()),
        };
        manager.configure_client_credentials(&grant).map_err(Error::failed)?;
        manager.exchange_client_credentials(&grant).await.map_err(Error::failed)?;
    } else if !manager.initialize_from_store().await.map_err(Error::failed)? {
        return Ok(None);
    } else if let Some((id, secret)) = client {
        // A refresh needs the secret, which is not stored.
        manager
            .configure_client(OAuthClientConfig::new(id, url).with_client_secret(secret))
            .map_err(Error::failed)?;
    }
    Ok(Some(manager))
}

/// The code flow with PKCE. `show` gets the URL that the user must visit.
pub async fn log_in(
    state: &Path,
    settings: McpSettings,
    show: impl FnOnce(&str) + Send,
) -> Result<()> {
    let url = settings.url.as_deref().unwrap_or_default();
    let oauth = &settings.oauth;
    let listener = TcpListener::bind(("127.0.0.1", oauth.port)).await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let manager = manager_for(state, url).await.map_err(Error::failed)?;
    let mut request =
        AuthorizationRequest::new(format!("{origin}/callback")).with_client_name("yoke");
    request.client_id = oauth.client_id.clone();
    request.client_secret = oauth.client_secret.clone();
    request.client_metadata_url = oauth.client_metadata_url.clone();
    // A login for more rights keeps those that the last one had.
    let earlier = TokenFile(file_for(state, url, "json"))
        .load()
        .await
        .ok()
        .flatten()
        .map(|stored| stored.granted_scopes);
    request.scopes = if oauth.scopes.is_empty() {
        manager.select_initial_scopes(&[]).await
    } else {
        oauth.scopes.clone()
    };
    request.scopes.extend(earlier.unwrap_or_default());
    request.scopes.sort();
    request.scopes.dedup();
    let session = AuthorizationSession::new(manager, request)
        .await
        .map_err(|(_, error)| Error::failed(error))?;
    let page = session.get_authorization_url();
    if !page.starts_with("https://") && !page.starts_with("http://") {
        return Err(Error::failed("its login page is not on the web"));
    }
    show(page);
    loop {
        let mut stream = BufReader::new(listener.accept().await?.0);
        let mut line = String::new();
        // A browser opens connections that it never uses.
        let _ = tokio::time::timeout(
            Duration::from_secs(2),
            (&mut stream).take(16 << 10).read_line(&mut line),
        )
        .await;
        let Some(target) = line.split(' ').nth(1).filter(|target| target.starts_with("/callback?"))
        else {
            continue;
        };
        let done = session.handle_callback_url(&format!("{origin}{target}")).await;
        let words = if done.is_ok() {
            "You are logged in, and may close this page."
        } else {
            "The login failed. See the terminal."
        };
        let head = format!(
            "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ncontent-length: {}\r\nconnection: close",
            words.len()
        );
        let _ = stream.write_all(format!("{head}\r\n\r\n{words}").as_bytes()).await;
        return done.map(drop).map_err(Error::failed);
    }
}
