add_library(tfeventd_fault_disk STATIC fault_disk.cc)
target_include_directories(tfeventd_fault_disk PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tfeventd_fault_disk PUBLIC tfeventd_store)

tfeventd_test(store SOURCES store_test.cc LIBRARIES tfeventd_fault_disk)
