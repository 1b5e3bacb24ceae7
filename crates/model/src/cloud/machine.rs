//! What the credential libraries need of the machine: variables, files, commands, HTTP and hashes.

use crate::keys::Keys;
use reqsign_core::{CommandOutput, Context, Error as SignError, Result as Signed};
use ring::{digest, hmac, rand, signature};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use yoke_net::http::Client;
use yoke_sys::child::{self, Captured};
use yoke_transcript::Interrupt;

const COMMAND_TIME_LIMIT: Duration = Duration::from_secs(120);
/// Off its cloud, the address of a metadata server often answers nothing at all.
pub const METADATA_TIME_LIMIT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Default)]
pub struct Machine {
    /// A program that passes its keys in has those as the only variables, and no home folder.
    pub keys: Keys,
    /// Keeps a command from being looked for where the model can write.
    pub helper_env: Vec<(OsString, OsString)>,
}

impl Machine {
    /// The first of these variables that is set.
    pub fn first_of(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.keys.get(name)).map(|value| value.trim().into())
    }

    pub fn context(&self) -> Context {
        Context::new()
            .with_env(self.clone())
            .with_file_read(self.clone())
            .with_command_execute(self.clone())
            .with_http_send(self.clone())
            .with_crypto(Ring)
    }

    pub fn run(&self, program: &OsStr, arguments: &[impl AsRef<OsStr>]) -> io::Result<Captured> {
        let mut command = Command::new(program);
        command.args(arguments).envs(self.helper_env.iter().cloned());
        child::capture(command, &[], COMMAND_TIME_LIMIT, &Interrupt::default())
    }
}

impl reqsign_core::Env for Machine {
    fn var(&self, name: &str) -> Option<String> {
        self.keys.get(name)
    }

    fn vars(&self) -> HashMap<String, String> {
        self.keys.all().collect()
    }

    fn home_dir(&self) -> Option<PathBuf> {
        self.keys.get("HOME").map(PathBuf::from)
    }
}

impl reqsign_core::FileRead for Machine {
    async fn file_read(&self, path: &str) -> Signed<Vec<u8>> {
        std::fs::read(path).map_err(|cause| {
            SignError::unexpected(format!("cannot read {path}")).with_source(cause)
        })
    }
}

impl reqsign_core::CommandExecute for Machine {
    async fn command_execute(&self, program: &str, arguments: &[&str]) -> Signed<CommandOutput> {
        let run = self.run(program.as_ref(), arguments).map_err(|cause| {
            SignError::unexpected(format!("cannot run {program}")).with_source(cause)
        })?;
        let status = i32::from(run.failure().is_some());
        Ok(CommandOutput { status, stdout: run.stdout, stderr: run.stderr })
    }
}

impl reqsign_core::HttpSend for Machine {
    async fn http_send(
        &self,
        request: http::Request<bytes::Bytes>,
    ) -> Signed<http::Response<bytes::Bytes>> {
        let url = request.uri().to_string();
        let client =
            Client::for_api(&url).map_err(|error| SignError::unexpected(error.message()))?;
        let sender = reqsign_http_send_reqwest::ReqwestHttpSend::new(client.into_async());
        // Only metadata servers are reached without TLS.
        let limit = if url.starts_with("http:") { METADATA_TIME_LIMIT } else { COMMAND_TIME_LIMIT };
        let sent = tokio::time::timeout(limit, sender.http_send(request)).await;
        sent.map_err(|_| SignError::unexpected("the server of credentials did not answer"))?
    }
}

/// The cryptography that TLS already brings.
#[derive(Debug)]
struct Ring;

fn fixed<const N: usize>(bytes: impl AsRef<[u8]>) -> Signed<[u8; N]> {
    bytes.as_ref().try_into().map_err(|_| SignError::unexpected("a hash has the wrong length"))
}

impl reqsign_core::crypto::CryptoProvider for Ring {
    fn sha1(&self, input: &[u8]) -> Signed<[u8; 20]> {
        fixed(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Signed<[u8; 32]> {
        fixed(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Signed<[u8; 20]> {
        fixed(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Signed<[u8; 32]> {
        fixed(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }

    fn rsa_pkcs1v15_sha256_sign(&self, private_key_pem: &[u8], message: &[u8]) -> Signed<Vec<u8>> {
        let invalid = || SignError::credential_invalid("the private key is not a usable RSA key");
        let key = match PrivateKeyDer::from_pem_slice(private_key_pem).map_err(|_| invalid())? {
            PrivateKeyDer::Pkcs1(key) => signature::RsaKeyPair::from_der(key.secret_pkcs1_der()),
            other => signature::RsaKeyPair::from_pkcs8(other.secret_der()),
        };
        let key = key.map_err(|_| invalid())?;
        let mut signed = vec![0; key.public().modulus_len()];
        key.sign(&signature::RSA_PKCS1_SHA256, &rand::SystemRandom::new(), message, &mut signed)
            .map_err(|_| invalid())?;
        Ok(signed)
    }
}
