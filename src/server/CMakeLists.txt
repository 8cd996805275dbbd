tfeventd_library(server
  clients.cc
  decoder.cc
  event_check.cc
  frame_source.cc
  intake.cc
  lane.cc
  listener.cc
  names.cc
  process.cc
  server.cc
  session.cc)
target_link_libraries(tfeventd_server PUBLIC tfeventd_store tfeventd_wire tfeventd_proto
                                      PRIVATE Boost::headers)
set_source_files_properties(clients.cc PROPERTIES
                            COMPILE_DEFINITIONS TFEVENTD_VERSION="${PROJECT_VERSION}")
