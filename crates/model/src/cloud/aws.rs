//! Amazon Bedrock.

use super::machine::Machine;
use super::{Chain, Outgoing};
use crate::endpoint::Endpoint;
use crate::facts::{Maker, Parameter};
use reqsign_aws_v4::{
    Credential, DefaultCredentialProvider, PercentEncodingMode, RequestSigner, SharedConfig,
};
use reqsign_core::Signer;
use yoke_transcript::{Error, Interrupt, Result};

const HINT: &str =
    "run `aws sso login`, or set AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK";

pub fn locate(endpoint: &mut Endpoint, machine: Machine) -> Result<Box<dyn Chain>> {
    let region = region_of(endpoint, &machine)?;
    super::set_region(&mut endpoint.preset, region.clone(), "AWS_REGION")?;
    endpoint.url.stem = endpoint.url.stem.replace("{region}", &region);
    narrow_facts(endpoint);
    // Every service but S3 encodes the path twice, and a model's name has a colon.
    let signing = RequestSigner::new("bedrock", &region)
        .with_percent_encoding_mode(PercentEncodingMode::Double);
    let signer = Signer::new(machine.context(), DefaultCredentialProvider::new(), signing);
    let hint = match machine.first_of(&["AWS_PROFILE"]) {
        Some(profile) => format!(
            "check that the profile `{profile}` exists, and run `aws sso login` if it needs that"
        ),
        None => HINT.into(),
    };
    Ok(Box::new(Aws { signer, hint }))
}

/// Converse passes less on to a model than its maker's own API takes.
fn narrow_facts(endpoint: &mut Endpoint) {
    let refused: &[Parameter] = match endpoint.maker {
        Some(Maker::Anthropic) => &[],
        Some(Maker::Openai) => &[Parameter::Temperature, Parameter::TopP, Parameter::Stop],
        _ => &[Parameter::Stop],
    };
    endpoint.facts.refuses.get_or_insert_default().extend(refused);
    if endpoint.maker.is_none() {
        // Each other maker has its own field for the effort, and refuses the rest.
        endpoint.facts.efforts.get_or_insert_default();
    }
}

fn region_of(endpoint: &Endpoint, machine: &Machine) -> Result<String> {
    let in_arn = endpoint.model.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2));
    if let Some(region) = in_arn.or(endpoint.preset.region.as_deref()) {
        return Ok(region.into());
    }
    if let Some(region) = machine.first_of(&["AWS_REGION", "AWS_DEFAULT_REGION"]) {
        return Ok(region);
    }
    let config = SharedConfig::new();
    let context = machine.context();
    super::wait(config.resolve_region(&context), HINT, &Interrupt::default())?.ok_or_else(|| {
        Error::usage(format!("{} needs a region", endpoint.name))
            .hint("set AWS_REGION, as in AWS_REGION=us-east-1, or run `aws configure`")
    })
}

struct Aws {
    signer: Signer<Credential>,
    hint: String,
}

impl Chain for Aws {
    fn authorize(&mut self, request: &mut Outgoing, interrupt: &Interrupt) -> Result<()> {
        request.headers.push(("x-amz-content-sha256".into(), yoke_text::digest(&request.body)));
        super::sign(&self.signer, request, &self.hint, interrupt)
    }
}
