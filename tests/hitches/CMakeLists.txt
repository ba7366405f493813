set(groups own_time wait spin bystander pacing request)
list(TRANSFORM groups APPEND _scenes.cpp OUTPUT_VARIABLE sources)
add_executable(tacho_scenes scenes.cpp ${sources})
tacho_target(tacho_scenes)
target_compile_options(tacho_scenes PRIVATE -O2 -g)
target_link_options(tacho_scenes PRIVATE LINKER:--build-id)
target_link_libraries(tacho_scenes PRIVATE tacho::tacho Threads::Threads)

# Other tests' load would plant hitches of its own.
foreach(group ${groups})
  tacho_add_script_test("explain finds the roots of planted hitches with and without perf events: ${group}"
    hitches_test.py $<TARGET_FILE:tacho_confined> $<TARGET_FILE:tacho_scenes> ${group} PROPERTIES PROCESSORS 2)
endforeach()
tacho_add_script_test("On Debian's kernel, explain finds the planted hitches with and without perf events"
  hitches_test.py $<TARGET_FILE:tacho_confined> $<TARGET_FILE:tacho_scenes> guest PROPERTIES LABELS guest)
if(TACHO_BUILD_EXAMPLES)
  tacho_add_script_test("The demo's hitches have the same causes with and without perf events"
    hitches_test.py $<TARGET_FILE:tacho_confined> $<TARGET_FILE:tacho_example_game> demo PROPERTIES PROCESSORS 2)
endif()
