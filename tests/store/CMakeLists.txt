add_library(tfeventd_fault_disk STATIC fault_disk.cc story.cc)
target_include_directories(tfeventd_fault_disk SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_include_directories(tfeventd_fault_disk PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(tfeventd_fault_disk PUBLIC tfeventd_store)

tfeventd_test(store SOURCES jobs_test.cc store_test.cc LIBRARIES tfeventd_fault_disk)
