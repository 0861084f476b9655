# hone_module(NAME FOLDER DEPENDENCY...): every C file in FOLDER as one internal library.
function(hone_module name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.h)
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/modules)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()
