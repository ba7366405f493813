# What the command needs for a browser: an HTTP server for `view`, and Chart.js for `report --html`. It builds without
# either, and then says what is missing when asked for that feature.

function(tacho_embed name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.cpp)
  set(script ${tacho_SOURCE_DIR}/cmake/embed.cmake)
  add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DINPUTS=${ARGN}" -DOUTPUT=${output} -P ${script})
  target_sources(tacho_command PRIVATE ${output})
endfunction()

set(pages ${tacho_SOURCE_DIR}/tools/web/pages)
tacho_embed(kHandoverPage ${pages}/handover.html)
tacho_embed(kHandoverScript ${pages}/handover.js)
tacho_embed(kReportPage ${pages}/report.html)
tacho_embed(kReportStyle ${pages}/report.css)
tacho_embed(kReportScript ${pages}/units.js ${pages}/address.js ${pages}/elements.js ${pages}/table.js ${pages}/axes.js
  ${pages}/zoom.js ${pages}/plots.js ${pages}/picture.js ${pages}/flames.js ${pages}/slowest.js ${pages}/scopes.js
  ${pages}/durations.js ${pages}/resources.js ${pages}/report.js)

find_file(TACHO_CHARTJS NAMES chart.umd.min.js chart.min.js PATHS /usr/share/javascript/chart.js
  NO_CMAKE_FIND_ROOT_PATH DOC "The script of Chart.js, 3.9 or later")
cmake_path(GET TACHO_CHARTJS PARENT_PATH chartjs_folder)
find_file(TACHO_CHARTJS_LICENCE NAMES LICENSE.md copyright PATHS ${chartjs_folder}/.. /usr/share/doc/libjs-chart.js
  NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "The licence of Chart.js, which goes into each page with it")
if(TACHO_CHARTJS AND TACHO_CHARTJS_LICENCE)
  tacho_embed(kChartScript ${TACHO_CHARTJS})
  tacho_embed(kChartLicence ${TACHO_CHARTJS_LICENCE})
else()
  message(WARNING "`tacho report --html` is left out: it needs Chart.js (Debian and Ubuntu: libjs-chart.js)")
  tacho_embed(kChartScript)
  tacho_embed(kChartLicence)
endif()

# The library's own build installs a CMake package. Debian's has only a file for pkg-config.
find_package(httplib CONFIG QUIET)
set(httplib httplib::httplib)
if(NOT TARGET ${httplib} AND NOT CMAKE_CROSSCOMPILING)
  find_package(PkgConfig QUIET)
  pkg_check_modules(TACHO_HTTPLIB QUIET IMPORTED_TARGET cpp-httplib)
  set(httplib PkgConfig::TACHO_HTTPLIB)
endif()
if(TARGET ${httplib})
  target_link_libraries(tacho_command PRIVATE ${httplib})
  set_source_files_properties(web/trace_server.cpp PROPERTIES COMPILE_DEFINITIONS TACHO_HAS_HTTPLIB)
else()
  message(WARNING "`tacho view` is left out: it needs cpp-httplib (Debian and Ubuntu: libcpp-httplib-dev, pkg-config)")
endif()
target_link_libraries(tacho_command PRIVATE "$<$<PLATFORM_ID:Windows>:shell32;ws2_32>")
