//! `yoke-fleet dev`: Temporal's own development server and one worker.

use super::arguments::Place;
use super::worker;
use crate::output::say;
use crate::temporal::Temporal;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use yoke_agent::{Error, Result};
use yoke_sys::{Folder, child};

const DEFAULT_PORT: u16 = 7233;

#[derive(clap::Args)]
#[group(id = "dev")]
pub struct Args {
    /// The server's port on this machine
    #[arg(long, default_value_t = DEFAULT_PORT, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
    /// Serve Temporal's web page on this port
    #[arg(long, value_name = "PORT")]
    ui_port: Option<u16>,
    #[command(flatten)]
    worker: worker::Args,
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn start_server(args: &Args, queue: &str) -> Result<(Server, Temporal)> {
    TcpListener::bind(("127.0.0.1", args.port)).map_err(|cause| {
        Error::usage(format!("cannot use port {}: {cause}", args.port)).hint(
            "choose another with --port, or join a server that is there with `yoke-fleet worker`",
        )
    })?;
    let folder = Folder::State.path().join("fleet");
    std::fs::create_dir_all(&folder).map_err(|cause| Error::file("make", &folder, cause))?;
    let log_path = folder.join(format!("temporal-{}.log", args.port));
    let log =
        std::fs::File::create(&log_path).map_err(|cause| Error::file("write", &log_path, cause))?;
    let mut command = Command::new("temporal");
    command.args(["server", "start-dev", "--ip", "127.0.0.1", "--port", &args.port.to_string()]);
    command.arg("--db-filename").arg(log_path.with_extension("db"));
    command.arg(args.ui_port.map_or("--headless".into(), |port| format!("--ui-port={port}")));
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    // SAFETY: the hook makes only system calls, which are safe between fork and exec.
    unsafe { command.pre_exec(child::detach) };
    let mut server = Server(command.spawn().map_err(|cause| {
        Error::usage(format!("cannot start `temporal`: {cause}"))
            .hint("put Temporal's CLI on the PATH; conda-forge has it as temporalio-cli")
    })?);
    let start = Instant::now();
    loop {
        match Temporal::connect(queue, Some(args.port)) {
            Ok(temporal) if temporal.is_running("none").is_ok() => return Ok((server, temporal)),
            _ if server.0.try_wait()?.is_some() || start.elapsed() > Duration::from_secs(120) => {
                return Err(Error::failed("Temporal's development server did not start")
                    .hint(format!("its log is {}", log_path.display())));
            }
            _ => std::thread::sleep(Duration::from_millis(100)),
        }
    }
}

pub fn run(args: &Args, place: &Place) -> Result<u8> {
    // Whoever submits here is this user, who could run any device anyway.
    let ceiling = args.worker.ceiling(place, &["*".into()])?;
    let (_server, temporal) = start_server(args, &place.queue())?;
    if args.port != DEFAULT_PORT {
        say(format_args!("other commands need TEMPORAL_ADDRESS={}", temporal.address()));
    }
    args.worker.serve(ceiling, &temporal)
}
