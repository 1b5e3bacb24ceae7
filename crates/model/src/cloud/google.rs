//! Google's Vertex AI.

use super::machine::Machine;
use super::{Chain, Outgoing};
use crate::endpoint::Endpoint;
use crate::facts::Maker;
use crate::preset::Driver;
use reqsign_core::Signer;
use reqsign_google::{Credential, DefaultCredentialProvider, RequestSigner};
use serde::Deserialize;
use yoke_transcript::{Error, Interrupt, Result};

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const HINT: &str =
    "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS";

/// What the file of application default credentials says beside the credentials.
#[derive(Default, Deserialize)]
struct Projects {
    project_id: Option<String>,
    quota_project_id: Option<String>,
}

impl Projects {
    /// A file that cannot be read is reported by the chain, if that is used.
    fn read(machine: &Machine) -> Option<Self> {
        let usual = || {
            let in_home = || Some(format!("{}/.config", machine.first_of(&["HOME"])?));
            let folder = machine.first_of(&["XDG_CONFIG_HOME"]).or_else(in_home)?;
            Some(format!("{folder}/gcloud/application_default_credentials.json"))
        };
        let file = machine.first_of(&["GOOGLE_APPLICATION_CREDENTIALS"]).or_else(usual)?;
        serde_json::from_slice(&std::fs::read(file).ok()?).ok()
    }
}

pub fn locate(endpoint: &mut Endpoint, machine: Machine) -> Result<Box<dyn Chain>> {
    let in_file = Projects::read(&machine).unwrap_or_default();
    let quota_project =
        machine.first_of(&["GOOGLE_CLOUD_QUOTA_PROJECT"]).or(in_file.quota_project_id);
    let preset = &mut endpoint.preset;
    let named = machine.first_of(&["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"]);
    let sources = [preset.project.clone(), named, in_file.project_id, quota_project.clone()];
    let project = checked_project(sources.into_iter().flatten().next(), &endpoint.name)?;
    let region = (preset.region.clone())
        .or(machine.first_of(&["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"]))
        .unwrap_or("global".into());
    super::set_region(preset, region.clone(), "GOOGLE_CLOUD_LOCATION")?;

    let (driver, version, service) = match endpoint.maker {
        Some(Maker::Anthropic) => (Driver::Anthropic, "v1", "publishers/anthropic"),
        // Other makers' models are named PUBLISHER/MODEL.
        None if endpoint.model.contains('/') => (Driver::Openai, "v1", "endpoints/openapi"),
        _ => (Driver::Gemini, "v1beta1", "publishers/google"),
    };
    preset.driver = driver;
    preset.no_schema_with_tools = driver != Driver::Anthropic;
    let origin = endpoint.url.stem.replace("{host}", &host_in(&region));
    endpoint.url.stem =
        format!("{origin}/{version}/projects/{project}/locations/{region}/{service}");

    if let Some(file) = machine.first_of(&["GOOGLE_APPLICATION_CREDENTIALS"])
        && !std::path::Path::new(&file).exists()
    {
        // The variable's value is not quoted, since users also put the file's content there.
        return Err(Error::usage("GOOGLE_APPLICATION_CREDENTIALS names no file")
            .hint("set it to the path of the credentials, or unset it"));
    }
    let signing = RequestSigner::new("aiplatform").with_scope(SCOPE);
    let signer = Signer::new(machine.context(), DefaultCredentialProvider::new(), signing);
    Ok(Box::new(Google { signer, quota_project }))
}

fn checked_project(project: Option<String>, device: &str) -> Result<String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-.:".contains(c);
    let problem = match project {
        Some(project) if project.chars().all(is_plain) => return Ok(project),
        Some(project) => format!("`{project}` is not the id of a project"),
        None => format!("{device} needs a project"),
    };
    Err(Error::usage(problem).hint("set GOOGLE_CLOUD_PROJECT to an id from `gcloud projects list`"))
}

fn host_in(region: &str) -> String {
    match region {
        "global" => "aiplatform.googleapis.com".into(),
        "us" | "eu" => format!("aiplatform.{region}.rep.googleapis.com"),
        _ => format!("{region}-aiplatform.googleapis.com"),
    }
}

struct Google {
    signer: Signer<Credential>,
    /// Who is billed, for a person's own credentials.
    quota_project: Option<String>,
}

impl Chain for Google {
    fn authorize(&mut self, request: &mut Outgoing, interrupt: &Interrupt) -> Result<()> {
        if let Some(project) = &self.quota_project {
            request.headers.push(("x-goog-user-project".into(), project.clone()));
        }
        super::sign(&self.signer, request, HINT, interrupt)
    }
}
