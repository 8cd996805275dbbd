# Programs that the tests in this folder run.
add_executable(threaded_job threaded_job.cc)
target_link_libraries(threaded_job PRIVATE tfeventd_client Threads::Threads)
add_executable(crashing_job crashing_job.cc)
target_link_libraries(crashing_job PRIVATE tfeventd_client Threads::Threads)
add_library(bad_disk MODULE bad_disk.cc)
add_library(big_pages MODULE big_pages.cc)
