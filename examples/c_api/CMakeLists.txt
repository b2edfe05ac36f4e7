# cmake -S examples/c_api -B out -DCMAKE_PREFIX_PATH=WHERE_WARPGAUGE_IS_INSTALLED && cmake --build out
cmake_minimum_required(VERSION 3.21)
project(warpgauge_example LANGUAGES C)

find_package(warpgauge REQUIRED)

add_executable(sort sort.c)
target_link_libraries(sort PRIVATE warpgauge::warpgauge)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(saxpy saxpy.cu)
  target_compile_features(saxpy PRIVATE cuda_std_17)
  target_link_libraries(saxpy PRIVATE warpgauge::warpgauge)
endif()
