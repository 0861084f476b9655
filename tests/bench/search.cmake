add_executable(bench-search ${CMAKE_CURRENT_LIST_DIR}/search.c ${CMAKE_CURRENT_LIST_DIR}/search_recording.c)
target_link_libraries(bench-search search)
