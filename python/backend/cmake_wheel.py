"""The hooks by which pip builds the package. CMake does the work, so nothing has to be downloaded for it.

CMAKE_ARGS may hold further options for CMake.
"""
import base64
import hashlib
import os
import re
import shlex
import subprocess
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

SOURCES = ["CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml", "analysis", "cmake", "collectors", "formats",
           "include", "platform", "python", "sdk"]


def version() -> str:
    return str(re.findall(r"project\(tacho VERSION (\S+)", Path("CMakeLists.txt").read_text(encoding="utf-8"))[0])


def metadata() -> bytes:
    return Path("python/METADATA.in").read_text(encoding="utf-8").replace("@tacho_VERSION@", version()).encode()


def built_files() -> dict[str, bytes]:
    parts_off = [f"-DTACHO_BUILD_{part}=OFF" for part in ("TOOLS", "ADAPTERS", "EXAMPLES", "TESTS", "BENCH")]
    with tempfile.TemporaryDirectory() as build:
        subprocess.run(["cmake", "-S", ".", "-B", build, *parts_off, "-DTACHO_BUILD_ANALYSIS=ON", "-DTACHO_INSTALL=OFF",
                        *shlex.split(os.environ.get("CMAKE_ARGS", ""))], check=True)
        subprocess.run(["cmake", "--build", build, "--target", "tacho_python", "--parallel",
                        str(len(os.sched_getaffinity(0)))], check=True)
        return {f"tacho/{path.name}": path.read_bytes() for path in sorted(Path(build, "python/tacho").iterdir())}


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    tag = "py3-none-" + re.sub(r"\W", "_", sysconfig.get_platform())
    info = f"tacho-{version()}.dist-info"
    files = built_files() | {
        f"{info}/METADATA": metadata(),
        f"{info}/LICENSE": Path("LICENSE").read_bytes(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: tacho\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()}
    record = f"{info}/RECORD,,\n"
    name = f"tacho-{version()}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w", zipfile.ZIP_DEFLATED) as wheel:
        for path, content in files.items():
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            record += f"{path},sha256={digest},{len(content)}\n"
            wheel.writestr(path, content)
        wheel.writestr(f"{info}/RECORD", record)
    return name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    stem = f"tacho-{version()}"
    name = f"{stem}.tar.gz"
    with tarfile.open(Path(sdist_directory, name), "w:gz") as archive, tempfile.NamedTemporaryFile() as info:
        for source in SOURCES:
            archive.add(source, f"{stem}/{source}")
        Path(info.name).write_bytes(metadata())
        archive.add(info.name, f"{stem}/PKG-INFO")
    return name
