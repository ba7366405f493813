foreach(case IN ITEMS every_command_has_an_example the_man_page_has_all_the_help bash_completes zsh_completes fish_completes)
  string(REPLACE _ " " words ${case})
  tacho_add_script_test("help: ${words}" help_test.py ${case})
endforeach()
