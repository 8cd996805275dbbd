add_library(bad_disk MODULE bad_disk.cc)
