# Programs that are written for Tracy, and one that uses the macros that Tacho has for the same ideas.

function(tacho_add_tracy_program name source)
  add_executable(tacho_tracy_${name} ${source})
  tacho_target(tacho_tracy_${name})
  target_compile_definitions(tacho_tracy_${name} PRIVATE TRACY_ENABLE)
  target_link_libraries(tacho_tracy_${name} PRIVATE tacho::tracy tacho::tacho Threads::Threads)
endfunction()

# tacho_add_tracy_test(NAME CASE PROGRAM)
function(tacho_add_tracy_test name case program)
  tacho_add_script_test("${name}" tracy_test.py ${case} $<TARGET_FILE:tacho_tracy_${program}>)
endfunction()

tacho_add_tracy_program(cpp macros.cpp)
target_compile_options(tacho_tracy_cpp PRIVATE -g)
tacho_add_tracy_test("Tracy's C++ zones become scopes with their names, texts and values" zones cpp)
tacho_add_tracy_test("Each run of a Tracy zone has its own values, in order" values cpp)
tacho_add_tracy_test("Tracy's frames, plots, messages, sections and pools are recorded" marks cpp)
tacho_add_tracy_test("A wait for a Tracy lockable explains a slow frame" locks cpp)
tacho_add_tracy_test("Tracy's call stacks start in the function that asks for them" stacks cpp)

tacho_add_tracy_program(c macros.c)
tacho_add_tracy_test("Tracy's C macros are recorded, and a fiber takes its zone to another thread" c_macros c)

tacho_add_tracy_program(bindings bindings.c)
tacho_add_tracy_test("The functions that bindings link record zones, both forms of allocation, and GPU zones"
  bindings bindings)

tacho_add_tracy_program(vocabulary vocabulary.cpp)
tacho_add_tracy_test("TRACE_RENAME names the innermost scope, however late it comes" rename vocabulary)
tacho_add_tracy_test("The time after TRACE_FRAME_END is in no frame and fires no trigger" frame_end vocabulary)
tacho_add_tracy_test("TRACE_MESSAGE, TRACE_STACK and TRACE_FREE_ALL reach the outputs" others vocabulary)

find_package(Lua QUIET)
if(LUA_FOUND)
  tacho_add_tracy_program(lua lua.cpp)
  target_include_directories(tacho_tracy_lua SYSTEM PRIVATE ${LUA_INCLUDE_DIR})
  target_link_libraries(tacho_tracy_lua PRIVATE ${LUA_LIBRARIES})
  set(lua $<TARGET_FILE:tacho_tracy_lua>)
endif()
tacho_add_script_test("Lua's zones and hooked calls nest, also after errors and yields" tracy_test.py lua ${lua})

# A program would have to link the sanitizer's runtime.
if(TACHO_INSTALL AND NOT TACHO_SANITIZE)
  set(prefix ${PROJECT_BINARY_DIR}/tests/project/work/own)
  tacho_add_script_test("A project for Tracy builds against the installed stand-in, and finds it only if told to"
    installed_test.sh ${prefix} PROPERTIES FIXTURES_REQUIRED own)
  tacho_add_script_test("Tracy's macros compile as C99 and C++11 without warnings, enabled or not"
    headers_test.sh ${LUA_INCLUDE_DIR})
endif()
