# tfeventd_bench(NAME SOURCES ... LIBRARIES ...): the program NAME_bench.
function(tfeventd_bench name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_bench ${ARG_SOURCES})
  target_link_libraries(${name}_bench PRIVATE ${ARG_LIBRARIES} Threads::Threads)
endfunction()

tfeventd_bench(count_events SOURCES count_events.cc LIBRARIES tfeventd_record)
tfeventd_bench(scalar SOURCES scalar.cc baseline_writer.cc LIBRARIES tfeventd_client tfeventd_proto)
tfeventd_bench(large_event SOURCES large_event.cc
               LIBRARIES tfeventd_client tfeventd_proto tfeventd_record)
tfeventd_bench(readable SOURCES readable.cc LIBRARIES tfeventd_client)
tfeventd_bench(stalled SOURCES stalled.cc LIBRARIES tfeventd_client)
tfeventd_bench(summary SOURCES summary.cc LIBRARIES tfeventd_client)
tfeventd_bench(history SOURCES history.cc LIBRARIES tfeventd_proto tfeventd_record)
