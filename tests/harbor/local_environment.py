"""A Harbor environment without Docker: a temporary folder that commands see as `/`.

Harbor and its tasks use absolute paths such as /logs and /tests, so each command gets a user and a
mount namespace of its own. The network and the processes are the host's.
"""

import asyncio
import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

ENTER = ["unshare", "--map-root-user", "--mount", Path(__file__).with_name("enter.sh")]
VARIABLES = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}
WORKDIR = "/app"


class LocalEnvironment(BaseEnvironment):
    @staticmethod
    def type():
        return "local"

    def _validate_definition(self):
        if not self.environment_dir.is_dir():
            raise FileNotFoundError(self.environment_dir)

    async def start(self, force_build):
        """Does what the tasks' Dockerfiles do, which is to copy their folder to /app."""
        self.root = Path(tempfile.mkdtemp(prefix="yoke-harbor-"))
        self.processes = []
        for folder in ("logs/agent", "logs/artifacts", "logs/verifier", "root", "tmp"):
            (self.root / folder).mkdir(parents=True)
        await self.upload_dir(self.environment_dir, WORKDIR)

    async def stop(self, delete):
        for process in self.processes:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        shutil.rmtree(self.root)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        """As with `docker exec`, a command goes on if the caller stops waiting for it."""
        process = await asyncio.create_subprocess_exec(
            *ENTER,
            self.root,
            cwd or WORKDIR,
            command,
            env=VARIABLES | (self._merge_env(env) or {}),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        self.processes.append(process)
        stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        return ExecResult(
            stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode
        )

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self.on_host(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self.on_host(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self.on_host(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self.on_host(source_dir), target_dir, dirs_exist_ok=True)

    def on_host(self, path):
        return self.root / Path(path).relative_to("/")
