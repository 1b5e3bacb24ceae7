#!/usr/bin/env python3
"""Builds the wheel or the npm package, with the binary inside, and prints its path."""

import argparse
import json
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
NODE_CPUS = {"x86_64": "x64", "aarch64": "arm64"}


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.check_output(command, cwd=cwd, text=True).strip()


def is_archive(source: Path) -> bool:
    return source.name.endswith(".tar.gz")


def copy_binary(source: Path, folder: Path) -> None:
    """Puts `bin/yoke` in the folder, and the libraries of an archive in `lib/yoke`."""
    (folder / "bin").mkdir()
    if not is_archive(source):
        shutil.copy(source, folder / "bin/yoke")
        return
    with TemporaryDirectory() as scratch:
        unpacked = Path(scratch)
        output_of("tar", "-xzf", source, "--strip-components=1", "-C", unpacked)
        shutil.copy(unpacked / "bin/yoke", folder / "bin/yoke")
        libraries = folder / "lib/yoke"
        libraries.mkdir(parents=True)
        # Neither kind of package holds links, so a library is kept under the name that loads it.
        for library in (unpacked / "lib/yoke").iterdir():
            is_backend = (
                re.fullmatch(r"[^.]+\.(so|dylib)", library.name) and not library.is_symlink()
            )
            if is_backend or re.fullmatch(r"[^.]+\.(so\.\d+|\d+\.dylib)", library.name):
                shutil.copy(library, libraries)
    if sys.platform == "linux":
        # OpenMP's library comes with a compiler, which small images do not have.
        shutil.copy(output_of("cc", "-print-file-name=libgomp.so.1"), libraries)


def stage(client: str, folder: Path) -> None:
    ignored = shutil.ignore_patterns("node_modules", "__pycache__", ".*")
    shutil.copytree(ROOT / "sdk" / client, folder, ignore=ignored, dirs_exist_ok=True)
    for licence in ROOT.glob("LICENSE-*"):
        shutil.copy(licence, folder)


def wheel_platform(source: Path) -> str:
    """An index refuses the plain tag `linux`, which suits a build for this CPU alone."""
    library, version = platform.libc_ver()
    if is_archive(source) and library == "glibc":
        return f"manylinux_{version.replace('.', '_')}_{platform.machine()}"
    return re.sub(r"[-.]", "_", sysconfig.get_platform())


def build_wheel(source: Path, folder: Path) -> Path:
    stage("python", folder)
    copy_binary(source, folder / "src/yoke_bin")
    output_of(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=folder)
    [pure] = folder.glob("dist/*.whl")
    tag = f"--platform-tag={wheel_platform(source)}"
    return pure.with_name(output_of(sys.executable, "-m", "wheel", "tags", tag, pure))


def build_npm(source: Path, folder: Path) -> Path:
    stage("typescript", folder)
    copy_binary(source, folder)
    client = ROOT / "sdk/typescript"
    output_of(client / "node_modules/.bin/tsc", "-p", client, "--outDir", folder / "dist")
    manifest = json.loads((folder / "package.json").read_text())
    del manifest["devDependencies"]
    manifest["os"] = [sys.platform]
    manifest["cpu"] = [NODE_CPUS.get(platform.machine(), platform.machine())]
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    return folder / output_of("npm", "pack", "--silent", cwd=folder)


def main() -> None:
    builders = {"wheel": build_wheel, "npm": build_npm}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=builders)
    parser.add_argument("source", type=Path, help="the archive of `make dist`, or a binary")
    parser.add_argument("output", type=Path, help="a folder")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        package = builders[args.kind](args.source.resolve(strict=True), Path(scratch))
        for earlier in args.output.glob(f"yoke?loop-*{package.suffix}"):
            earlier.unlink()
        print(shutil.copy(package, args.output))


if __name__ == "__main__":
    main()
