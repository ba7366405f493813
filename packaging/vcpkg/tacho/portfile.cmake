# An overlay port of the recording library. It builds the copy of Tacho that it is in.
get_filename_component(SOURCE_PATH "${CURRENT_PORT_DIR}/../../.." ABSOLUTE)

vcpkg_cmake_configure(SOURCE_PATH "${SOURCE_PATH}" OPTIONS
  -DTACHO_BUILD_TOOLS=OFF -DTACHO_BUILD_ADAPTERS=OFF -DTACHO_BUILD_EXAMPLES=OFF -DTACHO_BUILD_TESTS=OFF
  -DTACHO_BUILD_BENCH=OFF -DVCPKG_MANIFEST_MODE=OFF)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH lib/cmake/tacho)
vcpkg_fixup_pkgconfig()

file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/debug/include" "${CURRENT_PACKAGES_DIR}/debug/share"
  "${CURRENT_PACKAGES_DIR}/share/doc")
vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/LICENSE")
