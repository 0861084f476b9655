hone_module(layer layer lib check)
add_library(hone-layer MODULE layer/entry.c layer/next.c)
# layer/next.c stands in for the ICD loader, so --as-needed drops that. Its threads may outlast a dlclose.
target_link_libraries(hone-layer PRIVATE layer)
target_link_options(hone-layer PRIVATE -Wl,--as-needed -Wl,--exclude-libs,ALL -Wl,-z,nodelete)
install(TARGETS hone-layer LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/hone)

file(RELATIVE_PATH layer_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/hone)
set_source_files_properties(cli/run/program.c PROPERTIES COMPILE_DEFINITIONS HONE_LAYER_FROM_BIN="${layer_from_bin}")
set_source_files_properties(cli/run/loader.c PROPERTIES
  COMPILE_DEFINITIONS HONE_SYSTEM_LIBRARIES="/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
target_sources(hone-cli PRIVATE layer/caches.c layer/findings.c layer/ledger.c layer/memo.c layer/sampling.c)
add_dependencies(hone-cli hone-layer)

add_executable(plain-matmul ${PROJECT_SOURCE_DIR}/examples/plain-matmul.c)
target_link_libraries(plain-matmul PkgConfig::OPENCL m)
