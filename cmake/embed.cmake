# warpgauge_embed(NAME FILE [DEPENDS target...]) carries FILE inside the binary.
# C++ reads it with WG_EMBEDDED(NAME), from base/embedded.hpp.
function(warpgauge_embed name file)
  cmake_parse_arguments(PARSE_ARGV 2 embed "" "" DEPENDS)
  cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  set(source ${PROJECT_BINARY_DIR}/embedded/${name}.cpp)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DINPUT=${file} -DOUTPUT=${source} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${file} ${embed_DEPENDS}
    VERBATIM)
  target_sources(warpgauge_core PRIVATE ${source})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  # Compiler caches do not look inside .incbin, so the source itself changes with the content.
  file(SHA1 ${INPUT} content_hash)
  file(WRITE ${OUTPUT} "extern const char wg_embedded_${NAME}_hash[] = \"${content_hash}\";
asm(R\"(.pushsection .rodata
.global wg_embedded_${NAME}_begin, wg_embedded_${NAME}_end
.hidden wg_embedded_${NAME}_begin, wg_embedded_${NAME}_end
.balign 16
wg_embedded_${NAME}_begin: .incbin \"${INPUT}\"
wg_embedded_${NAME}_end: .byte 0
.popsection)\");
")
endif()
