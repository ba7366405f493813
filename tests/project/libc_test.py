#!/usr/bin/python3
"""Builds the library for another C library, and records with it: libc_test.py glibc|musl BUILD_DIR.

TACHO_TEST_TOOLCHAINS is a conda environment with GCC, the sysroot of glibc 2.28, zig and zstd's archive.
"""
import os
import platform
import signal
import sys
import tempfile
from pathlib import Path

from tests.guest.guest_test import check_scopes
from tests.support.script import ROOT, ask, by_name, dump, run, skip

MUSL_LOADER = Path("/lib/ld-musl-x86_64.so.1")


def compilers(libc: str, toolchains: Path) -> tuple[list[str], list[str]]:
    if libc == "glibc":
        return [f"{toolchains}/bin/x86_64-conda-linux-gnu-gcc"], [f"{toolchains}/bin/x86_64-conda-linux-gnu-g++"]
    zig, target = f"{toolchains}/bin/zig", "--target=x86_64-linux-musl"
    return [zig, "cc", target], [zig, "c++", target]


def ways_to_link(libc: str, toolchains: Path) -> list[list[str]]:
    if libc == "glibc":
        # It runs on that glibc too, and not on this machine's.
        folder = toolchains / "x86_64-conda-linux-gnu/sysroot/lib64"
        assert (folder / "libc-2.28.so").exists()
        return [["-static-libstdc++", "-static-libgcc", "-pthread", "-ldl",
                 f"-Wl,--dynamic-linker={folder}/ld-linux-x86-64.so.2,-rpath,{folder}"]]
    # GCC's unwinder, as on Alpine.
    unwinder = str(next(toolchains.glob("lib/gcc/*/*/libgcc_eh.a")))
    return [["-dynamic", unwinder], ["-static", unwinder]]


def check(workload: Path, out: Path) -> None:
    def record(name: str, *arguments: str, status: int = 0) -> Path:
        trace = out / f"{workload.name}-{name}.tacho"
        run("timeout", "-sKILL", "120", "prlimit", "--core=0", workload, *arguments, status=status,
            TACHO_TRACE=str(trace))
        assert by_name(check_scopes(trace)["scopes"])["nap"]["blocked_ns"] > 0
        return trace

    trace = record("exit")
    assert ask("info", trace)["ending"] == "exit"
    assert any(event["type"] == "stall" and event["object"] == "sleep" for event in dump(trace))
    crash = ask("info", record("crash", "crash", status=-signal.SIGSEGV))["crash"]
    assert (crash["signal"], crash["stack"][:2]) == (signal.SIGSEGV, ["fall_over", "main"]), crash


def main(libc: str, build: str) -> None:
    if "TACHO_TEST_TOOLCHAINS" not in os.environ or platform.machine() != "x86_64":
        skip("it needs x86-64, and the compilers that .ci/run installs")
    if libc == "musl" and not MUSL_LOADER.exists():
        skip("musl is missing")
    toolchains = Path(os.environ["TACHO_TEST_TOOLCHAINS"])
    c, cxx = compilers(libc, toolchains)
    zstd = toolchains / "lib/libzstd.a"
    # Without optimisation it builds in half the time. zig would then add a sanitizer.
    run("cmake", "-S", ROOT, "-B", build, "-G", "Ninja", "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=x86_64",
        "-DCMAKE_C_COMPILER=" + ";".join(c), "-DCMAKE_CXX_COMPILER=" + ";".join(cxx), "-DTACHO_WERROR=ON",
        "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-g0 -fno-sanitize=undefined",
        "-DTACHO_VULKAN_INCLUDE_DIR=", f"-DTACHO_ZSTD_LIBRARY={zstd}",
        f"-DTACHO_ZSTD_ARCHIVE={zstd}", f"-DTACHO_ZSTD_INCLUDE_DIR={toolchains}/include",
        *(f"-DTACHO_BUILD_{part}=OFF" for part in ("TOOLS", "EXAMPLES", "TESTS", "BENCH")))
    run("cmake", "--build", build, "--parallel", "1")
    with tempfile.TemporaryDirectory() as folder:
        compiled = Path(folder, "workload.o")
        run(*cxx, "-std=c++17", "-O1", "-g", f"-I{ROOT}/include", "-c", ROOT / "tests/guest/workload.cpp",
            "-o", compiled)
        for number, flags in enumerate(ways_to_link(libc, toolchains)):
            workload = Path(folder, f"workload{number}")
            run(*cxx, compiled, f"{build}/sdk/libtacho.a", zstd, *flags, "-o", workload)
            check(workload, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
