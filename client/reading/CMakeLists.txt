# All that knows what a log means, under Reader, tfeventctl and Python.
tfeventd_library(reading
  cuts.cc
  ending.cc
  event_file.cc
  event_reader.cc
  jobs.cc
  log_directory.cc
  marks.cc
  outline.cc
  patterns.cc
  placeholders.cc
  run_files.cc
  run_reader.cc
  run_summary.cc
  run_table.cc
  scalars.cc
  tags.cc
  text_settings.cc
  tracks.cc)
target_include_directories(tfeventd_reading PUBLIC ${PROJECT_SOURCE_DIR}/client)
target_include_directories(tfeventd_reading SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_include_directories(tfeventd_reading SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(tfeventd_reading PUBLIC tfeventd_record tfeventd_summary tfeventd_text
                                              Threads::Threads)

tfeventd_library(index
  index/cache.cc
  index/dot.cc
  index/index.cc
  index/indexed_run.cc
  index/kept_run.cc
  index/queries.cc
  index/run_indexer.cc
  index/sample.cc
  index/sieve.cc
  index/stamp.cc
  index/tag_digest.cc)
target_compile_definitions(tfeventd_index PRIVATE TFEVENTD_INDEX_VERSION="${PROJECT_VERSION}")
target_link_libraries(tfeventd_index PUBLIC tfeventd_reading)

# Apart, since the event checker needs libprotobuf, which the client library must not.
tfeventd_library(copying
  copying/one_job.cc
  copying/scratch_file.cc
  copying/spikes.cc
  copying/thinned.cc
  copying/thinner.cc
  copying/whole.cc)
target_link_libraries(tfeventd_copying PUBLIC tfeventd_check tfeventd_reading)
