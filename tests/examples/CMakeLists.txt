foreach(example game server crash word_count)
  tacho_add_script_test("The example does what it says: ${example}"
    examples_test.py ${example} $<TARGET_FILE:tacho_example_${example}>)
endforeach()
if(TARGET tacho_example_render)
  set(render $<TARGET_FILE:tacho_example_render>)
endif()
tacho_add_script_test("The example does what it says: render" examples_test.py render ${render})
