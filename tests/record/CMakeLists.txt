tfeventd_test(record SOURCES crc32c_test.cc record_test.cc LIBRARIES tfeventd_record)
