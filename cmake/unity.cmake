# Unity builds. Most of the time to compile a file goes to the library headers and templates that its neighbours use too,
# so a folder's files are compiled as one. CMake's own unity builds cannot give each group its own options.

# A compiler cache does better with separate files.
if(CMAKE_CXX_COMPILER_LAUNCHER)
  set(unity_default OFF)
else()
  set(unity_default ON)
endif()
option(TACHO_UNITY_BUILD "Compile each folder as one file: faster from scratch, slower after an edit" ${unity_default})
set(TACHO_COLD_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O1> CACHE STRING
  "How a unity build optimises code that does not run for each event")

# tacho_unity(VARIABLE NAME FILE...)
# Sets VARIABLE to the sources to compile in place of the files, whose private names must all differ. A file with macros or
# a `using enum` of its own would change the meaning of the next, so it stays alone.
function(tacho_unity variable name)
  set(sources "")
  # GCC takes an included file for a header, in which a class should have no member of a private type.
  set(text "#if defined(__GNUC__) && !defined(__clang__)\n#pragma GCC diagnostic ignored \"-Wsubobject-linkage\"\n#endif\n")
  foreach(file IN LISTS ARGN)
    get_filename_component(file ${file} ABSOLUTE)
    file(STRINGS ${file} leaking REGEX "^(#define|#ifndef|#pragma GCC diagnostic|using enum) ")
    if(leaking OR NOT TACHO_UNITY_BUILD)
      list(APPEND sources ${file})
    else()
      string(APPEND text "#include \"${file}\"\n")
    endif()
  endforeach()
  if(TACHO_UNITY_BUILD)
    file(CONFIGURE OUTPUT unity/${name}.cpp CONTENT "${text}" @ONLY)
    list(PREPEND sources ${CMAKE_CURRENT_BINARY_DIR}/unity/${name}.cpp)
    # Collecting garbage less often saves GCC a sixth of its time on large sources.
    set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>)
  endif()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# tacho_add_folders(TARGET [COLD] FOLDER...)
# Adds the folders' C++ files, except a main.cpp, to a target, as one unity build. COLD is for code that does not run
# for each event, which is then optimised less and compiles faster.
function(tacho_add_folders target)
  cmake_parse_arguments(PARSE_ARGV 1 arg COLD "" "")
  tacho_sources(sources ${arg_UNPARSED_ARGUMENTS})
  list(FILTER sources EXCLUDE REGEX /main\\.cpp$)
  string(MAKE_C_IDENTIFIER "${target};${arg_UNPARSED_ARGUMENTS}" name)
  tacho_unity(sources ${name} ${sources})
  target_sources(${target} PRIVATE ${sources})
  if(arg_COLD AND TACHO_UNITY_BUILD AND NOT MSVC)
    set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS ${TACHO_COLD_OPTIONS})
  endif()
endfunction()
