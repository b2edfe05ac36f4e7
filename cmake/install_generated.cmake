# Runs while installing. The program describes itself: its manual page, its completions and the names of XLA's tools.
file(REMOVE_RECURSE ${scratch})
file(MAKE_DIRECTORY ${scratch})

function(install_output file folder)
  execute_process(COMMAND ${program} ${ARGN} OUTPUT_FILE ${scratch}/${file} COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL ${scratch}/${file} DESTINATION ${CMAKE_INSTALL_PREFIX}/share/${folder})
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()

install_output(warpgauge.1 man/man1 man)
install_output(warpgauge bash-completion/completions completions bash)
install_output(_warpgauge zsh/site-functions completions zsh)
install_output(warpgauge.fish fish/vendor_completions.d completions fish)

execute_process(COMMAND ${program} xla links ${scratch}/links OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(GLOB links ${scratch}/links/*)
foreach(link IN LISTS links)
  file(CREATE_LINK warpgauge ${link} SYMBOLIC)
endforeach()
file(INSTALL ${links} DESTINATION ${CMAKE_INSTALL_PREFIX}/bin)
