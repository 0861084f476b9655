add_executable(bench-corpus ${CMAKE_CURRENT_LIST_DIR}/corpus.c ${CMAKE_CURRENT_LIST_DIR}/corpus_clang.c
                            ${CMAKE_CURRENT_LIST_DIR}/corpus_driver.c)
target_link_libraries(bench-corpus rewrite OpenCL)
