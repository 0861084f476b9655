add_executable(bench-launch ${CMAKE_CURRENT_LIST_DIR}/launch.c ${CMAKE_CURRENT_LIST_DIR}/launch_args.c)
target_link_libraries(bench-launch hone core ${CMAKE_DL_LIBS})
