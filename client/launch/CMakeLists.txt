# Staying as a job's parent: `tfeventctl run`, and so tfeventd-run.
tfeventd_library(launch daemon_status.cc left_backlogs.cc leftovers.cc parent.cc processes.cc
                 unstored.cc vigil.cc witness.cc)
target_include_directories(tfeventd_launch PUBLIC ${PROJECT_SOURCE_DIR}/client)
target_link_libraries(tfeventd_launch PUBLIC tfeventd_private_socket tfeventd_proto
                                             tfeventd_protocol tfeventd_queue tfeventd_text)
