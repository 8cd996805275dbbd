cmake_minimum_required(VERSION 3.25)
include(cmake/Toolchain.cmake)
project(tfeventd VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Writes TensorBoard event files for training jobs")

option(BUILD_TESTING "Build the tests and the benchmarks" ON)
option(TFEVENTD_PORTABLE "Need no newer libstdc++ at run time than libprotobuf does" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
# A package of Boost's headers alone has no file for find_package().
find_path(BOOST_INCLUDE_DIR boost/asio/any_io_executor.hpp REQUIRED)
add_library(Boost::headers INTERFACE IMPORTED)
target_include_directories(Boost::headers INTERFACE ${BOOST_INCLUDE_DIR})

if(TFEVENTD_PORTABLE)
  add_link_options(-static-libstdc++ LINKER:--exclude-libs,ALL)
  set(spdlog_target spdlog::spdlog_header_only)
  set_property(TARGET ${spdlog_target} PROPERTY INTERFACE_LINK_LIBRARIES fmt::fmt-header-only)
else()
  set(spdlog_target spdlog::spdlog)
endif()

add_subdirectory(proto)

add_subdirectory(src/text)
add_subdirectory(src/settings)
add_subdirectory(src/record)
add_subdirectory(src/check)
add_subdirectory(src/protocol)
add_subdirectory(src/queue)
add_subdirectory(src/store)
add_subdirectory(src/writer)
add_subdirectory(src/monitor)
add_subdirectory(src/server)

add_subdirectory(daemon)
add_subdirectory(client/cpp)
add_subdirectory(client/reading)
add_subdirectory(client/launch)
add_subdirectory(client/cli)

include(cmake/Install.cmake)
include(cmake/Package.cmake)

option(TFEVENTD_PYTHON "Build the Python package" OFF)
if(TFEVENTD_PYTHON)
  add_subdirectory(client/python)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  # Only scripts use these, and they run on the release build.
  if(NOT TFEVENTD_SANITIZE)
    add_subdirectory(tests/e2e)
    add_subdirectory(tests/vm)
    add_subdirectory(bench)
    add_subdirectory(examples)
  endif()
endif()
