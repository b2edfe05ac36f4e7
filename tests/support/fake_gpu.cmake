# The fake GPU: see fake_gpu/README.md. It is compiled against NVIDIA's and XLA's own headers, which holds our
# declarations to them.
find_path(WARPGAUGE_CUPTI_HEADERS cupti.h PATHS /usr/local/cuda/include ENV CUDA_HOME ${PROJECT_SOURCE_DIR}/build/cuda
          PATH_SUFFIXES include)
set(cuda ${WARPGAUGE_CUPTI_HEADERS})
if(NOT cuda OR NOT EXISTS ${cuda}/nvtx3)
  return()
endif()

set(sources ${CMAKE_CURRENT_LIST_DIR}/fake_gpu)
set(folder ${CMAKE_CURRENT_BINARY_DIR}/fake_gpu)
add_custom_target(fake_gpu_parts)

# fake_part(TARGET SHARED|MODULE|PROGRAM SOURCE... [PROPERTIES ...])
function(fake_part target type)
  cmake_parse_arguments(PARSE_ARGV 2 part "" "" PROPERTIES)
  list(TRANSFORM part_UNPARSED_ARGUMENTS PREPEND ${sources}/)
  if(type STREQUAL PROGRAM)
    add_executable(${target} ${part_UNPARSED_ARGUMENTS})
  else()
    add_library(${target} ${type} ${part_UNPARSED_ARGUMENTS})
  endif()
  target_include_directories(${target} SYSTEM PRIVATE ${cuda})
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${folder}
                                             RUNTIME_OUTPUT_DIRECTORY ${folder} ${part_PROPERTIES})
  add_dependencies(fake_gpu_parts ${target})
endfunction()

# The driver and CUPTI share their state, so they are one library with two names.
fake_part(fake_driver SHARED parameters.cpp card.cpp cupti.cpp counters.cpp memory.cpp host_kernels.cpp modules.cpp
          test_hooks.cpp driver.cpp PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
file(MAKE_DIRECTORY ${folder}/toolkit)
file(CREATE_LINK libcuda.so.1 ${folder}/libcupti.so.13 SYMBOLIC)

# In a folder of its own, so that a test can go without it.
fake_part(fake_nvml SHARED nvml.cpp PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder}/nvml)
fake_part(fake_cublas SHARED cublas.cpp product.cpp PROPERTIES OUTPUT_NAME cublasLt SOVERSION 13)
# The toolkit that tools/setup.sh installs comes without cuBLAS, so the headers of tools/cuda_headers.py come first.
target_include_directories(fake_cublas SYSTEM BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/build/cuda-headers/12.1)
set_source_files_properties(${sources}/product.cpp PROPERTIES COMPILE_OPTIONS -O2)
fake_part(virtual_time MODULE virtual_time.cpp)
fake_part(recorder_program PROGRAM program.cpp)
fake_part(fake_torch MODULE torch.cpp PROPERTIES OUTPUT_NAME torch_cpu LINK_OPTIONS LINKER:-soname,libtorch_cpu.so)
target_link_libraries(fake_torch PRIVATE fake_driver)
target_link_libraries(fake_nvml PRIVATE fake_driver)
target_link_libraries(fake_cublas PRIVATE fake_driver)
target_link_libraries(recorder_program PRIVATE fake_cublas fake_driver)

# A folder for CUDA_HOME, whose nvcc makes CUTLASS's kernels in no time.
fake_part(fake_cutlass MODULE cutlass_module.cpp)
target_link_libraries(fake_cutlass PRIVATE fake_cublas)
configure_file(${sources}/nvcc.sh ${folder}/toolkit/bin/nvcc COPYONLY)
file(CREATE_LINK .. ${folder}/toolkit/lib SYMBOLIC)

file(GLOB cpu_plugin CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/build/venv/lib/*/site-packages/xla_plugins/xla_cpu_pjrt/*.so)
if(cpu_plugin)
  list(GET cpu_plugin 0 cpu_plugin)
  cmake_path(REPLACE_FILENAME cpu_plugin include OUTPUT_VARIABLE pjrt_headers)
  fake_part(fake_plugin MODULE plugin.cpp profiler.cpp)
  target_include_directories(fake_plugin SYSTEM PRIVATE ${pjrt_headers})
  target_compile_definitions(fake_plugin PRIVATE CPU_PLUGIN="${cpu_plugin}")
  target_link_libraries(fake_plugin PRIVATE fake_driver)
endif()
