add_library(bench_timer MODULE EXCLUDE_FROM_ALL bench/gpu/timer.cpp)
target_link_libraries(bench_timer PRIVATE warpgauge_core)
target_link_options(bench_timer PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--exclude-libs,ALL)
