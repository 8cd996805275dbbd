pkg_check_modules(ACL REQUIRED IMPORTED_TARGET libacl)

tfeventd_library(store
  disk/disk_quota.cc
  entries.cc
  event_file.cc
  file_name.cc
  disk/folder_walk.cc
  disk/metered_disk.cc
  in_place_files.cc
  late_jobs.cc
  disk/mounts.cc
  neighbours.cc
  disk/posix_disk.cc
  records.cc
  retention.cc
  run.cc
  run_health.cc
  side_file.cc
  side_files.cc
  store.cc
  unsynced.cc
  disk/user_folders.cc
  writer_threads.cc)
target_include_directories(tfeventd_store SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tfeventd_store PUBLIC tfeventd_record tfeventd_settings tfeventd_text
                                            ${spdlog_target} Threads::Threads
                                     PRIVATE PkgConfig::ACL protobuf::libprotobuf)
