# The manual. tests/project compiles its snippets, and tests/fleet runs the fleet guide.

tacho_add_script_test("The manual's links resolve" links_test.py)

# The guides' compile commands cannot link a sanitized library.
if(TACHO_SANITIZE)
  return()
endif()

file(GLOB pages RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/guides/*.md)
list(REMOVE_ITEM pages docs/guides/fleet.md)
if(NOT TARGET tacho_tracy)
  list(REMOVE_ITEM pages docs/guides/from-tracy.md)
endif()
foreach(page README.md ${pages})
  tacho_add_script_test("The commands of ${page} work"
    guide_test.py ${page} ${PROJECT_BINARY_DIR}/tests/project/work/own PROPERTIES FIXTURES_REQUIRED own)
endforeach()
