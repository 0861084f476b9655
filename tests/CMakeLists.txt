pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# unit/fake_device.h stands in for these in the tests of daemon/tuning.
set(faked clock_gettime fiber_sleep crew_build crew_builder_limit crew_drop_builds crew_abort crew_start_runner
          crew_end_runner process_call process_is_alive reader_ask)
list(TRANSFORM faked PREPEND LINKER:--wrap=)

# unit/MODULE_TOPIC.c tests one module and links only that.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(file ${unit_tests})
  get_filename_component(name ${file} NAME_WE)
  string(REGEX MATCH "^[a-z]+" module ${name})
  add_executable(test-${name} ${file})
  target_link_libraries(test-${name} ${module} PkgConfig::CMOCKA)
  target_compile_definitions(test-${name} PRIVATE HONE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  set_target_properties(test-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  if(module STREQUAL tuning)
    target_link_options(test-${name} PRIVATE ${faked})
  endif()
  add_test(NAME ${name} COMMAND test-${name})
endforeach()

# A locale with a decimal comma, which few hosts have.
add_test(NAME make_locale COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/de_DE)
set_tests_properties(make_locale PROPERTIES FIXTURES_SETUP locale)
set_tests_properties(expr_language PROPERTIES FIXTURES_REQUIRED locale ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})

# Each other program describes itself in a .cmake file beside its source.
file(GLOB programs CONFIGURE_DEPENDS bench/*.cmake fuzz/*.cmake system/*.cmake)
foreach(file ${programs})
  include(${file})
endforeach()
