find_package(GTest REQUIRED)

# One program per folder of tests/unit, so that a change relinks one small program.
file(GLOB unit_folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
foreach(folder IN LISTS unit_folders)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  cmake_path(GET folder FILENAME layer)
  add_executable(${layer}_tests ${sources})
  warpgauge_compile_by_folder(${layer}_tests)
  target_compile_options(${layer}_tests PRIVATE -O0)
  target_include_directories(${layer}_tests PRIVATE unit)
  target_link_libraries(${layer}_tests PRIVATE warpgauge_core GTest::gmock GTest::gtest_main)
  add_test(NAME ${layer} COMMAND ${layer}_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# Stand-ins and helper programs that the tests of the real binary start.
file(GLOB helpers CONFIGURE_DEPENDS support/*.cmake)
foreach(helper IN LISTS helpers)
  include(${helper})
endforeach()
