find_package(tomlplusplus REQUIRED)

add_library(tfeventd_daemon STATIC config.cc config_text.cc config_value.cc flags.cc log.cc)
target_include_directories(tfeventd_daemon PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(tfeventd_daemon PRIVATE TFEVENTD_VERSION="${PROJECT_VERSION}")
target_link_libraries(tfeventd_daemon PUBLIC ${spdlog_target} Threads::Threads
                                      PRIVATE CLI11::CLI11 tfeventd_server tomlplusplus::tomlplusplus)

add_executable(tfeventd main.cc private_mode.cc systemd.cc)
target_link_libraries(tfeventd PRIVATE tfeventd_daemon tfeventd_server)
tfeventd_rarely_run(tfeventd_daemon tfeventd)
