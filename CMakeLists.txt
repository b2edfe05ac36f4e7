cmake_minimum_required(VERSION 3.21)
project(warpgauge VERSION 0.2.0 LANGUAGES CXX)

option(WARPGAUGE_TESTS "Build the unit tests" OFF)
option(WARPGAUGE_WERROR "Treat compiler warnings as errors" "$ENV{CI}")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Plugins bring their own C++ runtime and libraries; none of our symbols may interpose on theirs.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # False alarms inside libstdc++'s string and optional (GCC bugs 105329 and 80635), and on moving a long string.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds)
else()
  # libstdc++ 12's stable_sort calls a function that it deprecates itself.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(WARPGAUGE_WERROR)
  add_compile_options(-Werror)
endif()

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/compile_speed.cmake)

# tools/check_layers.py lists what each folder under src/ may include.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/")
add_library(warpgauge_core STATIC ${core_sources})
target_include_directories(warpgauge_core PUBLIC src)
target_link_libraries(warpgauge_core PUBLIC warpgauge_dependencies)
set_source_files_properties(src/model/version.cpp PROPERTIES COMPILE_DEFINITIONS
                            WARPGAUGE_VERSION="${PROJECT_VERSION}")
set_source_files_properties(src/base/files.cpp PROPERTIES COMPILE_DEFINITIONS TEMPORARY_PREFIX="${PROJECT_NAME}")

# Each file here adds what one feature needs beyond its sources, such as files embedded in the binary.
file(GLOB features CONFIGURE_DEPENDS cmake/features/*.cmake)
foreach(feature IN LISTS features)
  include(${feature})
endforeach()
warpgauge_compile_quickly(warpgauge_core PRECOMPILE ${common_headers})
# fmt's large header must come before any string is formatted.
set_source_files_properties(src/base/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/src/cli/main.cpp")
add_library(warpgauge_cli STATIC ${cli_sources})
warpgauge_compile_quickly(warpgauge_cli PRECOMPILE ${common_headers})
# Option parsing and printing are never hot, and compile faster so. The sanitizers' presets choose their own level.
if(NOT WARPGAUGE_SANITIZE)
  target_compile_options(warpgauge_cli PRIVATE -O1)
endif()
target_link_libraries(warpgauge_cli PUBLIC warpgauge_core)

add_executable(warpgauge src/cli/main.cpp)
target_link_libraries(warpgauge PRIVATE warpgauge_cli)
target_link_options(warpgauge PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--exclude-libs,ALL)
include(cmake/install.cmake)

if(WARPGAUGE_TESTS)
  include(cmake/sanitizers.cmake)
  include(cmake/coverage.cmake)
  enable_testing()
  add_subdirectory(tests)
endif()
