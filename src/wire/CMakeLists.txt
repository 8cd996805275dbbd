tfeventd_library(wire socket.cc)
target_link_libraries(tfeventd_wire PUBLIC tfeventd_text)
