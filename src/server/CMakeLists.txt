tfeventd_library(server
  inbox.cc
  kept_rings.cc
  limits.cc
  listener.cc
  report.cc
  rhythm.cc
  server.cc
  session.cc
  socket_frames.cc)
target_link_libraries(tfeventd_server PUBLIC tfeventd_monitor tfeventd_writer PRIVATE Boost::headers)
set_source_files_properties(report.cc PROPERTIES
                            COMPILE_DEFINITIONS TFEVENTD_VERSION="${PROJECT_VERSION}")
