tfeventd_test(reading SOURCES event_reader_test.cc rules_test.cc structures_test.cc
              LIBRARIES tfeventd_copying tfeventd_proto)
tfeventd_test(index SOURCES index_test.cc LIBRARIES tfeventd_index)

add_executable(follower_probe follower_probe.cc)
target_link_libraries(follower_probe PRIVATE tfeventd_client tfeventd_reading)
target_compile_options(follower_probe PRIVATE -O0)

# These take TSan minutes, and use the threads only as the index's other tests do.
if(TFEVENTD_SANITIZE STREQUAL thread)
  set_property(TEST index APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-*SpikesAndNans*:*HundredKills*")
endif()
