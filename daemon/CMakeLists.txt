# Pure: no I/O, no driver.
hone_module(search search base)
hone_module(rewrite rewrite source facts)
hone_module(knobs knobs search rewrite variant facts)

hone_module(runtime runtime store wire PkgConfig::UV)
hone_module(crew crew runtime facts)
hone_module(tuning tuning crew knobs check)
hone_module(server server tuning)

add_executable(honed main.c)
target_link_libraries(honed server)
if(SYSTEMD_FOUND)
  target_link_libraries(honed PkgConfig::SYSTEMD)
  target_compile_definitions(honed PRIVATE HONE_HAVE_SYSTEMD)
endif()

file(GLOB worker_sources CONFIGURE_DEPENDS worker/*.c)
add_executable(hone-worker ${worker_sources})
target_link_libraries(hone-worker ocl wire variant check confine Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(honed hone-worker hone-reader)
