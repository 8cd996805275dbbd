find_path(RAPIDJSON_INCLUDE_DIR rapidjson/encodedstream.h REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8/core.h PATH_SUFFIXES utf8cpp REQUIRED)

tfeventd_library(text decoder.cc quote.cc utf8.cc)
target_include_directories(tfeventd_text SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR}
                                                        ${UTFCPP_INCLUDE_DIR})
