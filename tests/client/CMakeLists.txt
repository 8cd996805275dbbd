tfeventd_test(client SOURCES ending_test.cc held_lock_test.cc process_test.cc writer_test.cc
              LIBRARIES tfeventd_client tfeventd_test_support)
target_include_directories(client_test PRIVATE ${PROJECT_SOURCE_DIR}/client/cpp/src)

add_executable(scripted_job scripted_job.cc)
target_link_libraries(scripted_job PRIVATE tfeventd_client)
if(TFEVENTD_SANITIZE)
  target_compile_definitions(scripted_job PRIVATE TFEVENTD_SANITIZED)
endif()
