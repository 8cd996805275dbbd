tfeventd_test(wire SOURCES messages_test.cc ring_test.cc LIBRARIES tfeventd_wire tfeventd_proto)
