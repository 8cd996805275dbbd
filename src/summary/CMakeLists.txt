pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)

tfeventd_library(summary
  array.cc audio.cc buckets.cc builder.cc elements.cc graph.cc histogram.cc hparams.cc image.cc
  image_header.cc layout.cc mesh.cc message.cc moments.cc pixels.cc png.cc pr_curve.cc projector.cc
  refusal.cc scalar_decoder.cc tensor.cc tensor_decoder.cc value.cc wav.cc)
target_include_directories(tfeventd_summary PUBLIC ${PROJECT_SOURCE_DIR}/client/cpp/include)
target_include_directories(tfeventd_summary SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tfeventd_summary PRIVATE tfeventd_text PkgConfig::ISAL)

# Fused multiply-adds would make results differ between processors, and from NumPy's. Loops that
# compare floats vectorize only if no comparison may trap.
target_compile_options(tfeventd_summary PRIVATE -ffp-contract=off -fno-trapping-math)

# Distributions build with -O2, at which GCC leaves these loops scalar.
set_source_files_properties(buckets.cc elements.cc moments.cc pixels.cc png.cc
                            PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
