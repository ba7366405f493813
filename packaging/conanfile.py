"""A Conan 2 recipe for the recording library: conan create packaging -s compiler.cppstd=20 --build=missing."""
import re
from pathlib import Path

from conan import ConanFile
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy, rmdir

SOURCES = ("CMakeLists.txt", "LICENSE", "cmake/*", "collectors/*", "formats/*", "include/*", "platform/*", "sdk/*")


class Tacho(ConanFile):  # type: ignore[misc]
    name = "tacho"
    description = "In-process tracing for games and servers"
    license = "MIT"
    package_type = "library"
    settings = ("os", "compiler", "build_type", "arch")
    options = {"shared": [True, False]}
    default_options = {"shared": False}
    requires = ("zstd/[>=1.5 <2]", "concurrentqueue/[>=1.0.3 <2]")

    def set_version(self) -> None:
        project = Path(self.recipe_folder, "../CMakeLists.txt").read_text(encoding="utf-8")
        self.version = re.findall(r"project\(tacho VERSION (\S+)", project)[0]

    def export_sources(self) -> None:
        for pattern in SOURCES:
            copy(self, pattern, str(Path(self.recipe_folder).parent), self.export_sources_folder, excludes="build*")

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        for part in ("TOOLS", "ADAPTERS", "EXAMPLES", "TESTS", "BENCH"):
            toolchain.cache_variables[f"TACHO_BUILD_{part}"] = False
        toolchain.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, f"{self.package_folder}/licenses")
        # Conan generates these from package_info().
        for folder in ("lib/cmake", "lib/pkgconfig", "share"):
            rmdir(self, f"{self.package_folder}/{folder}")

    def package_info(self) -> None:
        self.cpp_info.libs = ["tacho"]
        if self.settings.get_safe("os") == "Linux":  # type: ignore[attr-defined]
            self.cpp_info.system_libs = ["dl", "m", "pthread", "stdc++"]
        elif self.options.get_safe("shared"):  # type: ignore[attr-defined]
            self.cpp_info.defines = ["TACHO_DLL"]
