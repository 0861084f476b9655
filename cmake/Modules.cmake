# hone_module(NAME FOLDER DEPENDENCY...): every C file in FOLDER as one internal library.
function(hone_module name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.h)
  add_library(${name} STATIC ${sources})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/modules)
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# hone_embed(FILE...): makes NAME.inc of each file, its bytes and a NUL as a C initializer list.
function(hone_embed)
  foreach(file ${ARGN})
    get_filename_component(name ${file} NAME)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${name}.inc CONTENT "${bytes}0\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  include_directories(${PROJECT_BINARY_DIR}/embedded)
endfunction()
