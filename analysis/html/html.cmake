# --format html: the timelines' model, the writers of the page's JSON, and the page itself.
target_sources(analysis PRIVATE
  sketch/draw.c sketch/hang.c sketch/moment.c sketch/pen.c sketch/shelf.c sketch/sketch.c
  sketch/tracks.c report/sketches.c diff/sketches.c render/report_rows.c
  html/diff_page.c html/diff_tables.c html/document.c html/parts.c html/payload.c
  html/report_page.c html/report_tables.c html/sketches.c)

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
