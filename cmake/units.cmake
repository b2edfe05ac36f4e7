# Each folder is compiled as one unit, which takes less than half as long as its files one by one. Private names must
# therefore differ within a folder.
set(WARPGAUGE_SPLIT "" CACHE STRING "Folders to compile file by file while working on them, such as src/hlo;src/cli")

function(warpgauge_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    if(folder MATCHES "^(src|tests)/" AND NOT folder IN_LIST WARPGAUGE_SPLIT)
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
