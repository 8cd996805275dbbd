add_subdirectory(src/summary)

# tfeventctl finds and starts the private daemon in the same way.
tfeventd_library(private_socket src/containment.cc src/private_daemon.cc src/private_socket.cc)
target_include_directories(tfeventd_private_socket PUBLIC src PRIVATE include)
target_link_libraries(tfeventd_private_socket PRIVATE tfeventd_queue tfeventd_text Threads::Threads
                                                      ${CMAKE_DL_LIBS})

# The library's code, which the Python module holds too.
add_library(tfeventd_client_code OBJECT
  src/cause.cc
  src/channel.cc
  src/connection.cc
  src/fatal_signals.cc
  src/last_words.cc
  src/link.cc
  src/link_keeper.cc
  src/link_mutex.cc
  src/links.cc
  src/places.cc
  src/reader.cc
  src/writer.cc
  src/writer_state.cc
  src/writer_summaries.cc)
tfeventd_hot_sources(src/writer.cc)
target_include_directories(tfeventd_client_code PUBLIC include)
target_link_libraries(tfeventd_client_code PUBLIC
  tfeventd_reading tfeventd_summary tfeventd_queue tfeventd_record
  tfeventd_text tfeventd_private_socket Threads::Threads ${CMAKE_DL_LIBS})

add_library(tfeventd_client SHARED src/c_api.cc)
add_library(tfeventd::client ALIAS tfeventd_client)
set_target_properties(tfeventd_client PROPERTIES
  OUTPUT_NAME tfeventd
  EXPORT_NAME client
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  LINK_LIBRARY_OVERRIDE WHOLE_ARCHIVE,tfeventd_summary
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A program that names no standard gets C++20.
target_compile_features(tfeventd_client INTERFACE
                        $<IF:$<BOOL:$<TARGET_PROPERTY:CXX_STANDARD>>,cxx_std_17,cxx_std_20>)
target_include_directories(tfeventd_client PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(tfeventd_client PRIVATE tfeventd_client_code)
target_link_options(tfeventd_client INTERFACE ${toolchain_link_flag})
# nodelete: a thread and the handlers for fork and exit run the library's code until the process ends.
target_link_options(tfeventd_client PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
