tfeventd_test(record SOURCES record_test.cc LIBRARIES tfeventd_record)
