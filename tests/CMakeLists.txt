find_package(GTest CONFIG REQUIRED)
find_path(RAPIDCHECK_INCLUDE_DIR rapidcheck.h REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

# Optimizing test code costs more time than it saves.
add_compile_options(-O0)

# tfeventd_test(NAME SOURCES ... LIBRARIES ...): the GoogleTest program NAME_test.
function(tfeventd_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} ${RAPIDCHECK_LIBRARY}
                                             GTest::gmock_main Threads::Threads)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

add_subdirectory(support)
add_subdirectory(text)
add_subdirectory(record)
add_subdirectory(store)
add_subdirectory(writer)
add_subdirectory(server)
if(NOT TFEVENTD_SANITIZE STREQUAL thread)
  add_subdirectory(cli) # It starts no thread, and takes TSan a minute.
endif()
add_subdirectory(daemon)
add_subdirectory(torture)
add_subdirectory(protocol)
add_subdirectory(queue)
add_subdirectory(client)
add_subdirectory(fuzz)
add_subdirectory(summary)
add_subdirectory(reading)
