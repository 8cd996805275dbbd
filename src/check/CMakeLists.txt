# The daemon checks what it is sent with this, and the commands what they copy.
tfeventd_library(check event_check.cc schema.cc)
target_link_libraries(tfeventd_check PRIVATE tfeventd_proto tfeventd_text)
