# --format html: the timelines' model, the writers of the page's JSON, and the page itself.
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/html)
set(pieces ${embedded}/before_text.inc ${embedded}/before_data.inc ${embedded}/after_data.inc)
file(GLOB web_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/web/*)
add_custom_command(
  OUTPUT ${pieces}
  COMMAND ${CMAKE_COMMAND} -DWEB=${CMAKE_CURRENT_LIST_DIR}/web -DOUT=${embedded}
          -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  DEPENDS ${web_files} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
  VERBATIM)
add_custom_target(web_page DEPENDS ${pieces})
add_dependencies(analysis web_page)
set_source_files_properties(html/document.c PROPERTIES INCLUDE_DIRECTORIES ${embedded})
