# What the shared library does not export, such as the vector code and its portable twins.
tfeventd_test(summary_kernels SOURCES buckets_test.cc counting_test.cc pixels_test.cc png_test.cc
              LIBRARIES tfeventd_proto tfeventd_summary PkgConfig::ISAL)

# The public calls, through the shared library as a job sees them.
tfeventd_test(summary SOURCES builders_test.cc reader_test.cc
              LIBRARIES tfeventd_client tfeventd_record tfeventd_proto)

add_executable(summary_probe summary_probe.cc)
target_link_libraries(summary_probe PRIVATE tfeventd_client)
