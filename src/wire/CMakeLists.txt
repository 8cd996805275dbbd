tfeventd_library(wire private_socket.cc replies.cc requests.cc ring_layout.cc ring_reader.cc
                 ring_writer.cc socket.cc)
target_include_directories(tfeventd_wire SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tfeventd_wire PUBLIC tfeventd_text)
