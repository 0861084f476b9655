add_executable(bench-layer-cost bench/layer_cost.c)
target_link_libraries(bench-layer-cost ocl)
