add_executable(library-probe ${CMAKE_CURRENT_LIST_DIR}/library_probe.c)
target_link_libraries(library-probe hone PkgConfig::JANSSON Threads::Threads)
add_dependencies(library-probe hone-static)
