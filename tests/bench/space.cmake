add_executable(bench-space ${CMAKE_CURRENT_LIST_DIR}/space.c)
target_link_libraries(bench-space search)
