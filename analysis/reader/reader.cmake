# Turns a file into rows: input -> decoder -> csv -> header, row -> reader.
find_package(ZLIB)
if(NOT ZLIB_FOUND)
  message(FATAL_ERROR "zlib was not found. Install zlib1g-dev (zlib-devel), or pass "
                      "-DZLIB_INCLUDE_DIR=FOLDER and -DZLIB_LIBRARY=FILE. samples/demo.sh fetches "
                      "it without root.")
endif()
target_link_libraries(analysis PRIVATE ZLIB::ZLIB)
target_sources(analysis PRIVATE
  reader/cells.c reader/csv.c reader/decoder.c reader/header.c reader/input.c reader/meta_value.c
  reader/notation.c reader/number.c reader/reader.c reader/row.c support/progress.c)
