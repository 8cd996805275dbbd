tfeventd_library(summary
  arrays/array.cc
  arrays/elements.cc
  builder.cc
  histograms/buckets.cc
  histograms/histogram.cc
  histograms/moments.cc
  histograms/repeats.cc
  media/audio.cc
  media/deflate.cc
  media/image.cc
  media/image_header.cc
  media/pixels.cc
  media/png.cc
  media/wav.cc
  message.cc
  plugins/graph.cc
  plugins/hparams.cc
  plugins/layout.cc
  plugins/mesh.cc
  plugins/pr_curve.cc
  plugins/projector.cc
  refusal.cc
  stored_event.cc
  tensors/tensor.cc
  tensors/tensor_decoder.cc
  value.cc)
target_include_directories(tfeventd_summary PUBLIC ${PROJECT_SOURCE_DIR}/client/cpp/include
                                                   ${PROJECT_SOURCE_DIR}/client/cpp/src)
target_include_directories(tfeventd_summary SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tfeventd_summary PRIVATE tfeventd_text PkgConfig::ISAL)
# Each file names its own message's fields, and many names are the same.
set_target_properties(tfeventd_summary PROPERTIES UNITY_BUILD OFF)

# Fused multiply-adds would make results differ between processors, and from NumPy's. Loops that
# compare floats vectorize only if no comparison may trap.
target_compile_options(tfeventd_summary PRIVATE -ffp-contract=off -fno-trapping-math)

# Distributions build with -O2, at which GCC leaves these loops scalar.
set_source_files_properties(histograms/buckets.cc arrays/elements.cc histograms/moments.cc
                            histograms/repeats.cc media/pixels.cc media/png.cc plugins/pr_curve.cc
                            PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
