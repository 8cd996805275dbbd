tfeventd_test(writer SOURCES admission_test.cc frames_test.cc LIBRARIES tfeventd_writer)
