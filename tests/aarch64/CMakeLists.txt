# A project of its own, for scripts/check-aarch64. These sources need only headers, GoogleTest's
# source and the ISA-L in the folder ISAL, so no library is installed for the other architecture.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
project(tfeventd_aarch64 LANGUAGES CXX)

set(gtest /usr/src/googletest/googletest)
add_library(gtest OBJECT ${gtest}/src/gtest-all.cc ${gtest}/src/gtest_main.cc)
target_include_directories(gtest SYSTEM PUBLIC ${gtest}/include PRIVATE ${gtest})

set(src ${PROJECT_SOURCE_DIR}/../../src)
set(sources
  record/crc32c.cc text/quote.cc text/utf8.cc protocol/socket.cc protocol/requests.cc
  queue/named_rings.cc queue/ring_layout.cc queue/ring_reader.cc queue/ring_writer.cc)
list(TRANSFORM sources PREPEND ${src}/)
set(summary
  arrays/array.cc arrays/elements.cc builder.cc refusal.cc plugins/pr_curve.cc
  histograms/buckets.cc histograms/moments.cc histograms/repeats.cc
  media/deflate.cc media/pixels.cc media/png.cc)
list(TRANSFORM summary PREPEND ${src}/../client/cpp/src/summary/)
list(APPEND sources ${summary})
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O3)

add_executable(aarch64_test
  ${sources} ../record/crc32c_test.cc ../queue/ring_test.cc ../summary/buckets_test.cc
  ../summary/counting_test.cc ../summary/pixels_test.cc ../summary/png_test.cc)
target_compile_features(aarch64_test PRIVATE cxx_std_20)
target_compile_options(aarch64_test PRIVATE -ffp-contract=off -fno-trapping-math)
target_include_directories(aarch64_test PRIVATE ${src} ${src}/../client/cpp/src
                                                ${src}/../client/cpp/include)
target_include_directories(aarch64_test SYSTEM PRIVATE ${ISAL}/include /usr/include/utf8cpp)
target_link_libraries(aarch64_test PRIVATE gtest ${ISAL}/lib/aarch64-linux-gnu/libisal.so)
