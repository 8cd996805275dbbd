// TensorBoard's field numbers and names, for the code that encodes and decodes without generated
// classes. Each namespace is one message.
#pragma once

#include <tfeventd/tensor_view.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace tfeventd::summary::schema {

using Field = uint32_t;

namespace event {
inline constexpr Field kWallTime = 1, kStep = 2, kFileVersion = 3, kGraphDef = 4, kSummary = 5,
                       kSessionLog = 7, kRunMetadata = 8;
}
namespace run_metadata {
inline constexpr Field kTag = 1;
}
namespace session_log {
inline constexpr Field kStatus = 1, kMessage = 3;
inline constexpr int kStart = 1, kStop = 2;
}  // namespace session_log
namespace values {
inline constexpr Field kValue = 1;
}
namespace value {
inline constexpr Field kTag = 1, kSimpleValue = 2, kImage = 4, kHisto = 5, kAudio = 6,
                       kNodeName = 7, kTensor = 8, kMetadata = 9;
// Ours, in a copy that `compact` has sorted by step: the point stands after its tag's last value.
inline constexpr Field kSuperseded = 1000;
}  // namespace value
namespace metadata {
inline constexpr Field kPluginData = 1, kDisplayName = 2, kDescription = 3;
// Ours. TensorBoard has no place for labels, and all its loaders skip a field they do not know.
inline constexpr Field kLabel = 1000;
}  // namespace metadata
namespace plugin_data {
inline constexpr Field kName = 1, kContent = 2;
}
namespace image {
inline constexpr Field kHeight = 1, kWidth = 2, kColorspace = 3, kEncoded = 4;
}
namespace audio {
inline constexpr Field kSampleRate = 1, kChannels = 2, kFrames = 3, kEncoded = 4, kContentType = 5;
}
namespace histogram {
inline constexpr Field kMin = 1, kMax = 2, kNum = 3, kSum = 4, kSumSquares = 5, kLimit = 6,
                       kBucket = 7;
}
namespace shape {
inline constexpr Field kDim = 2;
inline constexpr Field kDimSize = 1;
}  // namespace shape

namespace tensor {
inline constexpr Field kDtype = 1, kShape = 2, kContent = 4, kFloats = 5, kDoubles = 6, kInts = 7,
                       kStrings = 8, kComplex64s = 9, kInt64s = 10, kBools = 11, kComplex128s = 12,
                       kHalves = 13, kUint32s = 16, kUint64s = 17;

struct Type {
  DType dtype;
  std::string_view name;
  size_t bytes;  // In memory.
  int number;    // TensorBoard's DataType.
  Field list;    // The repeated field that holds such elements.
};

// In the order of DType.
inline constexpr std::array<Type, 16> kTypes{{
    {DType::kBool, "bool", 1, 10, kBools},
    {DType::kInt8, "int8", 1, 6, kInts},
    {DType::kInt16, "int16", 2, 5, kInts},
    {DType::kInt32, "int32", 4, 3, kInts},
    {DType::kInt64, "int64", 8, 9, kInt64s},
    {DType::kUint8, "uint8", 1, 4, kInts},
    {DType::kUint16, "uint16", 2, 17, kInts},
    {DType::kUint32, "uint32", 4, 22, kUint32s},
    {DType::kUint64, "uint64", 8, 23, kUint64s},
    {DType::kFloat16, "float16", 2, 19, kHalves},
    {DType::kBFloat16, "bfloat16", 2, 14, kHalves},
    {DType::kFloat32, "float32", 4, 1, kFloats},
    {DType::kFloat64, "float64", 8, 2, kDoubles},
    {DType::kComplex64, "complex64", 8, 8, kComplex64s},
    {DType::kComplex128, "complex128", 16, 18, kComplex128s},
    {DType::kString, "string", sizeof(std::string), 7, kStrings},
}};

constexpr const Type& type_of(DType dtype) {
  return kTypes.at(static_cast<size_t>(dtype));
}

// Whether the packed list has the same bytes as the elements in memory.
constexpr bool is_fixed_width(Field list) {
  return list == kFloats || list == kDoubles || list == kComplex64s || list == kComplex128s;
}
}  // namespace tensor

namespace hparams {
inline constexpr std::string_view kExperimentTag = "_hparams_/experiment";
inline constexpr std::string_view kStartTag = "_hparams_/session_start_info";
inline constexpr std::string_view kEndTag = "_hparams_/session_end_info";
}  // namespace hparams

namespace plugin {
inline constexpr std::string_view kScalars = "scalars", kHistograms = "histograms",
                                  kImages = "images", kAudio = "audio", kText = "text",
                                  kPrCurves = "pr_curves", kMesh = "mesh", kHParams = "hparams",
                                  kCustomScalars = "custom_scalars", kTensor = "tensor";
}

}  // namespace tfeventd::summary::schema
