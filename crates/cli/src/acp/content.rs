//! What an editor sends, in yoke's types: the parts of a prompt, and MCP servers.

use agent_client_protocol_schema::v1::{
    ContentBlock, EmbeddedResourceResource, HttpHeader, McpServer,
};
use yoke_agent::tools::McpSettings;
use yoke_agent::transcript::Part;
use yoke_agent::{Error, Result};

/// A server's name and settings; nothing for a transport that yoke does not know.
pub fn server_settings(server: McpServer) -> Option<(String, McpSettings)> {
    let remote = |name: String, url: String, headers: Vec<HttpHeader>, sse: bool| {
        let mut settings = McpSettings::default();
        settings.url = Some(url);
        settings.sse = sse;
        settings.headers = headers.into_iter().map(|header| (header.name, header.value)).collect();
        Some((name, settings))
    };
    match server {
        McpServer::Http(server) => remote(server.name, server.url, server.headers, false),
        McpServer::Sse(server) => remote(server.name, server.url, server.headers, true),
        McpServer::Stdio(server) => {
            let mut settings = McpSettings::default();
            settings.command.push(server.command.to_string_lossy().into());
            settings.command.extend(server.args);
            settings.env =
                server.env.into_iter().map(|variable| (variable.name, variable.value)).collect();
            Some((server.name, settings))
        }
        _ => None,
    }
}

pub fn part_of(block: ContentBlock) -> Result<Part> {
    Ok(match block {
        ContentBlock::Text(block) => Part::text(block.text),
        ContentBlock::Image(image) => Part::image(image.mime_type, image.data),
        ContentBlock::ResourceLink(link) => Part::text(format!("[{}]({})", link.name, link.uri)),
        ContentBlock::Resource(embedded) => match embedded.resource {
            EmbeddedResourceResource::TextResourceContents(file) => {
                Part::text(format!("{}:\n{}", file.uri, file.text))
            }
            EmbeddedResourceResource::BlobResourceContents(file) => {
                Part::text(format!("{}: (not text, so left out)", file.uri))
            }
            _ => return Err(Error::usage("a prompt cannot hold this kind of resource")),
        },
        _ => return Err(Error::usage("a prompt can hold only text, images and resources")),
    })
}
