"""yoke as an agent for Harbor. With this folder on PYTHONPATH: --agent yoke_agent:Yoke"""

import json
import shlex
import shutil
from pathlib import Path
from typing import Any

import toml
from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Trajectory
from harbor.utils.trajectory_utils import compute_model_usage
from yoke_devices import device_for, variables_of
from yoke_failures import error_class

HERE = Path(__file__).resolve().parent

# These paths are in the task's environment.
FOLDER = "/installed-agent"
BINARY = f"{FOLDER}/yoke"
PID_FILE = "/tmp/yoke-run.pid"

HAS_CERTIFICATES = "[ -s /etc/ssl/certs/ca-certificates.crt ] || [ -s /etc/pki/tls/cert.pem ]"

# Harbor stops waiting at the time limit, but leaves the command running. yoke would go on spending
# tokens and changing files during the tests. On SIGTERM it ends its commands and records a stop.
END_THE_RUN = f"""
pid=$(cat {PID_FILE}) && kill "$pid" || exit 0
for _ in 1 2 3 4 5 6 7 8 9 10; do
    sleep 1
    kill -0 "$pid" || exit 0
done
kill -KILL "$pid"
"""


class YokeOptions(InstalledAgentOptions):  # type: ignore[misc]
    """What `--ak NAME=VALUE` can set, besides Harbor's own options."""

    binary: str = "yoke"
    """The program to upload: a path on the host, or a name on its PATH."""


def find_binary(name: str) -> Path:
    found = shutil.which(Path(name).expanduser())
    if found is None:
        raise ValueError(f"there is no program `{name}`; name yoke's binary with --ak binary=PATH")
    return Path(found).resolve()


class Yoke(BaseInstalledAgent):  # type: ignore[misc]
    """Uploads yoke into the task's environment, and runs it there with nobody to ask."""

    capabilities = AgentCapabilities(
        atif=True,
        base_url=True,
        mcp_http_headers=True,
        mcp_servers=True,
        native_config=True,
        reasoning_effort=True,
    )
    options_model = YokeOptions
    MODEL_CONNECTION = ModelConnectionSpec()

    @staticmethod
    def name() -> str:
        return "yoke"

    def get_version_command(self) -> str:
        return f"{BINARY} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[1]

    async def install(self, environment: BaseEnvironment) -> None:
        await environment.upload_file(find_binary(self.options.binary), BINARY)
        # A binary for another CPU or C library fails here, with the loader's own words.
        await self.exec_as_root(environment, f"chmod 755 {BINARY} && {BINARY} --version")
        # yoke trusts the system's authorities, and many small images have none.
        if (await environment.exec(HAS_CERTIFICATES)).return_code != 0:
            await self.ensure_system_dependencies(environment, ("ca_certificates",))

    async def configure(self, environment: BaseEnvironment) -> None:
        # As the user's own files these are the weakest layer, so `config` can override them.
        own_folder = '"${XDG_CONFIG_HOME:-$HOME/.config}/yoke"'
        for source, target in [("unattended.toml", "yoke.toml"), ("unattended.md", "AGENTS.md")]:
            path = await self.upload(environment, source, (HERE / source).read_text("utf-8"))
            command = f"mkdir -p {own_folder} && cp {path} {own_folder}/{target}"
            await self.exec_as_agent(environment, command)
        await self.upload(environment, "config.toml", self.config_text())
        await self.upload(environment, "mcp.json", json.dumps({"mcpServers": self.servers()}))

    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        # The instruction travels as a file, so no shell and no parser of flags ever sees it. `run`
        # would store a long stdin in a file for the model to read; a record is sent whole.
        path = await self.upload(
            environment, "instruction.md", self.render_instruction(instruction)
        )
        transcript = self.log_path("transcript.jsonl")
        await self.exec_as_agent(
            environment, f"{BINARY} codec message --user - < {path} > {transcript}"
        )
        command = (
            f"echo $$ > {PID_FILE}; exec {BINARY} run {shlex.join(self.flags())}"
            f" --transcript {transcript} < /dev/null > {self.log_path('yoke.txt')} 2>&1"
        )
        try:
            result = await environment.exec(command, env=self.variables())
        except BaseException:
            await environment.exec(END_THE_RUN, timeout_sec=30)
            raise
        finally:
            await self.export_trajectory(environment)
        if result.return_code != 0:
            raise await self.failure(environment, result.return_code)

    def populate_context_post_run(self, context: AgentContext) -> None:
        path = self.logs_dir / "trajectory.json"
        if not path.exists():
            return
        trajectory = Trajectory.model_validate_json(path.read_bytes())
        totals = trajectory.final_metrics
        context.n_input_tokens = totals.total_prompt_tokens
        context.n_cache_tokens = totals.total_cached_tokens
        context.n_output_tokens = totals.total_completion_tokens
        # If some model has no price, the cost is unknown, and a partial sum would mislead.
        if all(usage.cost_usd is not None for usage in compute_model_usage(trajectory).values()):
            context.cost_usd = totals.total_cost_usd

    async def upload(self, environment: BaseEnvironment, name: str, content: str) -> str:
        """Puts a file beside the binary, and returns its path."""
        path = f"{FOLDER}/{name}"
        await self._upload_config_text(
            environment, content=content, remote_path=path, filename=name
        )
        return path

    def log_path(self, name: str) -> str:
        """The path of a file that Harbor keeps with the trial, quoted for the shell."""
        return shlex.quote(str(self.environment_logs_dir / name))

    def config_text(self) -> str:
        source = self.config_source
        if isinstance(source, Path):
            return source.read_text("utf-8")
        return str(toml.dumps(source or {}))

    def servers(self) -> dict[str, Any]:
        servers: dict[str, Any] = {}
        for server in self.mcp_servers:
            if server.transport == "stdio":
                servers[server.name] = {"command": server.command, "args": server.args}
                continue
            # The file only names variables, since a header may hold a secret.
            references = self.mcp_header_env.refs.get(server.name, {})
            servers[server.name] = {
                "type": "sse" if server.transport == "sse" else "http",
                "url": server.url,
                "headers": {name: f"${{{variable}}}" for name, variable in references.items()},
            }
        return servers

    def flags(self) -> list[str]:
        flags = [
            f"--device={device_for(self.model_name)}",
            f"--config={FOLDER}/config.toml",
            f"--mcp-config={FOLDER}/mcp.json",
        ]
        if self.options.reasoning_effort:
            flags.append(f"--reasoning-effort={self.options.reasoning_effort}")
        return flags

    def variables(self) -> dict[str, str]:
        """What the device and the MCP servers need. No other provider's key leaves the host."""
        names = variables_of(device_for(self.model_name))
        values = {name: self._get_env(name) for name in (names.key, names.base_url, *names.others)}
        # Harbor knows --api-key-name, --base-url, and LiteLLM's names for these two variables.
        connection = self.model_connection
        if connection.api_key and connection.provider != "vertex_ai":
            # For Vertex, what Harbor calls the key is the project's name.
            values[names.key] = connection.api_key
        if connection.user_supplied_base_url:
            values[names.base_url] = connection.user_supplied_base_url
        values.update(self.mcp_header_env.env)
        return {name: value for name, value in values.items() if value is not None}

    async def export_trajectory(self, environment: BaseEnvironment) -> None:
        """A fault here is only logged, so that it cannot hide how the run itself ended."""
        target = self.log_path("trajectory.json")
        export = f"{BINARY} codec export --to atif {self.log_path('transcript.jsonl')} > {target}"
        result = await environment.exec(f"{export} || ! rm -f {target}", timeout_sec=120)
        if result.return_code != 0:
            self.logger.warning("yoke wrote no trajectory: %s", result.stderr or result.stdout)

    async def failure(self, environment: BaseEnvironment, exit_code: int) -> Exception:
        status = await environment.exec(
            f"{BINARY} status --json {self.log_path('transcript.jsonl')} 2> /dev/null"
        )
        stop = json.loads(status.stdout)["stop"] if status.return_code == 0 else None
        log = await environment.exec(f"tail -n 5 {self.log_path('yoke.txt')}")
        return error_class(stop or {})(f"yoke exited with {exit_code}:\n{log.stdout}")
