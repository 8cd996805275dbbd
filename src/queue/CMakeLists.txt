tfeventd_library(queue named_rings.cc own_ring.cc ring_layout.cc ring_reader.cc ring_writer.cc)
target_link_libraries(tfeventd_queue PUBLIC tfeventd_protocol)
