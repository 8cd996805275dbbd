# tfeventd_bench(NAME SOURCES ... LIBRARIES ...): the program NAME_bench.
function(tfeventd_bench name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_bench ${ARG_SOURCES})
  target_link_libraries(${name}_bench PRIVATE ${ARG_LIBRARIES} Threads::Threads)
endfunction()

tfeventd_bench(count_events SOURCES count_events.cc LIBRARIES tfeventd_record)
