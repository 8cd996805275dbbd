# All that knows what a log means, under Reader, tfeventctl and Python.
tfeventd_library(reading
  event_file.cc
  log_directory.cc
  patterns.cc
  resumes.cc
  run_reader.cc
  run_summary.cc
  run_table.cc
  scalars.cc
  version.cc)
target_link_libraries(tfeventd_reading PUBLIC tfeventd_record tfeventd_summary tfeventd_text
                                              Threads::Threads)
target_include_directories(tfeventd_reading PUBLIC ${PROJECT_SOURCE_DIR}/client)
