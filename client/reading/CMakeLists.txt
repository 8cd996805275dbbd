# The one reader of runs, under Reader, tfeventctl and Python. The client library exports what
# Python calls.
tfeventd_library(reading
  event_file.cc
  folder.cc
  patterns.cc
  resumes.cc
  run_reader.cc
  run_summary.cc
  run_table.cc
  scalars.cc)
target_link_libraries(tfeventd_reading PUBLIC tfeventd_record tfeventd_summary tfeventd_text
                                              Threads::Threads)
target_include_directories(tfeventd_reading PUBLIC ${PROJECT_SOURCE_DIR}/client)
