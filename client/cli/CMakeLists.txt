tfeventd_library(scalar_decoder ${PROJECT_SOURCE_DIR}/src/summary/scalar_decoder.cc)
target_include_directories(tfeventd_scalar_decoder SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
