find_package(nlohmann_json REQUIRED)

# What needs no daemon and no event file, so that tests can call it.
tfeventd_library(
  cli_text
  report.cc
  send/columns.cc
  send/json.cc
  send/line_reader.cc
  send/line_report.cc
  send/number_reader.cc
  send/points.cc
  send/row_reader.cc
  send/table.cc
  spreadsheet.cc
  status_view.cc
  terminal.cc)
target_include_directories(tfeventd_cli_text PUBLIC ${PROJECT_SOURCE_DIR}/client)
target_include_directories(tfeventd_cli_text SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(tfeventd_cli_text PUBLIC nlohmann_json::nlohmann_json tfeventd_proto
                                               tfeventd_record tfeventd_text)

add_executable(
  tfeventctl
  compact.cc
  damage.cc
  export.cc
  export/media_folder.cc
  export/points.cc
  export/runs.cc
  follow.cc
  import.cc
  ls.cc
  main.cc
  output.cc
  plot.cc
  row_format.cc
  send.cc
  show.cc
  source.cc
  status.cc
  tail.cc
  text_chart.cc
  verify.cc)
target_link_libraries(tfeventctl PRIVATE CLI11::CLI11 tfeventd_cli_text
                                         tfeventd_copying tfeventd_launch tfeventd_private_socket
                                         tfeventd_protocol tfeventd_reading)
tfeventd_hot_sources(export/points.cc row_format.cc)
# A wheel has no library.
if(SKBUILD)
  target_link_libraries(tfeventctl PRIVATE tfeventd_client_code)
else()
  target_link_libraries(tfeventctl PRIVATE tfeventd_client)
endif()
target_link_libraries(tfeventctl PRIVATE fmt::fmt-header-only)
target_compile_definitions(tfeventctl PRIVATE TFEVENTD_VERSION="${PROJECT_VERSION}")
install(TARGETS tfeventctl)

# RapidJSON 1.1 adds to a null pointer to find that its stack is empty.
if(TFEVENTD_SANITIZE MATCHES undefined)
  set_source_files_properties(send/json.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()
