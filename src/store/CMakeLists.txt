tfeventd_library(store
  event_file.cc
  file_name.cc
  folder_walk.cc
  posix_disk.cc
  records.cc
  retention.cc
  run.cc
  run_health.cc
  side_file.cc
  store.cc
  unsynced.cc
  writer_threads.cc)
target_include_directories(tfeventd_store SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tfeventd_store PUBLIC tfeventd_record tfeventd_text spdlog::spdlog
                                            Threads::Threads)
