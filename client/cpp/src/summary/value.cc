// Decodes a stored value, in its legacy or its tensor form, as the type that a reader asks for.
#include <tfeventd/reader.h>

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "summary/arrays/array.h"
#include "summary/decoders.h"
#include "summary/media/wav.h"
#include "summary/refusal.h"
#include "summary/stored_event.h"

namespace tfeventd {

using namespace summary;
namespace field = schema::value;

namespace {

[[noreturn]] void refuse_type(const Value& value, std::string_view stored, std::string_view asked) {
  refuse(value.tag(),
         "the value at step " + std::to_string(value.step()) + " is " + std::string(stored) +
             ", not " + std::string(asked),
         Error::Code::kWrongType);
}

// Returns read(the value's bytes, parsed as a View), if the value is of the kind that the type
// `asked` holds.
template <class View = Message, class Read>
auto decoded(const Value& value, std::string_view serialized, Kind kind, std::string_view asked,
             const Read& read) {
  if (value.kind() != kind)
    refuse_type(value, "of kind " + std::string(name_of(value.kind())), asked);
  try {
    return read(View(serialized));
  } catch (const Malformed& error) {
    refuse(value.tag(), "the " + std::string(name_of(kind)) + " at step " +
                            std::to_string(value.step()) + " cannot be read: " + error.what());
  }
}

Tensor tensor_of(const Message& value) {
  if (!value.has(field::kSimpleValue)) return decode_tensor(value.message(field::kTensor));
  const float number = value.float32(field::kSimpleValue);
  return {.bytes = std::string(reinterpret_cast<const char*>(&number), sizeof number)};
}

template <class T>
std::vector<T> numbers_of(const Tensor& tensor) {
  if (!is_real(tensor.dtype)) throw Malformed("it holds " + std::string(name_of(tensor.dtype)));
  return Array("", "", tensor.view()).to_vector<T>();
}

double number_of(const StoredValue& value) {
  if (const std::optional<double> number = value.number()) return *number;
  // Decoding the whole tensor says what is wrong with it, or fills in a number that it leaves out.
  const std::vector<double> numbers = numbers_of<double>(decode_tensor(Message(value.tensor)));
  if (numbers.size() != 1)
    throw Malformed("it has " + std::to_string(numbers.size()) + " elements");
  return numbers[0];
}

PrCurve curve_of(const Message& value) {
  const Tensor tensor = tensor_of(value);
  if (tensor.shape.size() != 2 || tensor.shape[0] != 6) {
    throw Malformed("its shape is " + shape_in_words(tensor.shape));
  }
  const std::vector<float> all = numbers_of<float>(tensor);
  const auto row = [&](int64_t index) {
    const auto first = all.begin() + index * tensor.shape[1];
    return std::vector(first, first + tensor.shape[1]);
  };
  return {row(0), row(1), row(2), row(3), row(4), row(5)};
}

template <class T>
T only(const Value& value, std::vector<T> batch, std::string_view asked, std::string_view remedy) {
  if (batch.size() != 1) {
    refuse_type(value, "a batch of " + std::to_string(batch.size()),
                "one " + std::string(asked) + ": ask for " + std::string(remedy));
  }
  return std::move(batch[0]);
}

}  // namespace

Tensor summary::decode_strings(const Message& value, size_t at_least) {
  Tensor tensor = tensor_of(value);
  if (tensor.dtype != DType::kString || tensor.strings.size() < at_least) {
    throw Malformed("it is " + std::string(name_of(tensor.dtype)) + " of shape " +
                    shape_in_words(tensor.shape));
  }
  return tensor;
}

// The tensor form has a row (low, high, count) for each bucket, and no sums. They are estimated
// from the middles of the buckets.
Histogram summary::decode_histogram(const Message& value) {
  if (value.has(field::kHisto)) {
    namespace at = schema::histogram;
    const Message in = value.message(field::kHisto);
    return {in.float64(at::kMin),    in.float64(at::kMax),        in.float64(at::kNum),
            in.float64(at::kSum),    in.float64(at::kSumSquares), in.float64s(at::kLimit),
            in.float64s(at::kBucket)};
  }
  const Tensor tensor = tensor_of(value);
  if (tensor.shape.size() != 2 || tensor.shape[1] != 3) {
    throw Malformed("its shape is " + shape_in_words(tensor.shape));
  }
  const std::vector<double> rows = numbers_of<double>(tensor);
  Histogram histogram{.min = rows.empty() ? 0 : rows[0]};
  for (size_t i = 0; i < rows.size(); i += 3) {
    const double middle = (rows[i] + rows[i + 1]) / 2;
    const double count = rows[i + 2];
    histogram.max = rows[i + 1];
    histogram.count += count;
    histogram.sum += count * middle;
    histogram.sum_squares += count * middle * middle;
    histogram.limits.push_back(rows[i + 1]);
    histogram.counts.push_back(count);
  }
  return histogram;
}

std::vector<Image> summary::decode_images(const Message& value) {
  if (value.has(field::kImage)) {
    const Message in = value.message(field::kImage);
    return {{static_cast<int>(in.integer(schema::image::kWidth)),
             static_cast<int>(in.integer(schema::image::kHeight)),
             in.string(schema::image::kEncoded)}};
  }
  std::vector<std::string> strings = decode_strings(value, 2).strings;
  std::array<int, 2> size{};
  for (size_t i = 0; i < 2; ++i) {
    const std::string& digits = strings[i];
    if (std::from_chars(digits.data(), digits.data() + digits.size(), size[i]).ec != std::errc{}) {
      throw Malformed("it does not start with a width and a height");
    }
  }
  std::vector<Image> images;
  for (size_t i = 2; i < strings.size(); ++i) {
    images.push_back({size[0], size[1], std::move(strings[i])});
  }
  return images;
}

// The tensor form is [k] files, or [k, 2] with a label beside each.
std::vector<Audio> summary::decode_clips(const Message& value) {
  if (value.has(field::kAudio)) {
    namespace at = schema::audio;
    const Message in = value.message(field::kAudio);
    return {{in.float32(at::kSampleRate), static_cast<int>(in.integer(at::kChannels)),
             in.integer(at::kFrames), in.string(at::kEncoded)}};
  }
  const Tensor tensor = decode_strings(value);
  const size_t stride = tensor.shape.size() == 2 ? static_cast<size_t>(tensor.shape[1]) : 1;
  std::vector<Audio> clips;
  for (size_t i = 0; i < tensor.strings.size(); i += stride) {
    clips.push_back(describe_wav(tensor.strings[i]));
  }
  return clips;
}

std::string_view name_of(Kind kind) {
  static constexpr std::array<std::string_view, 12> kNames{
      "scalar", "histogram",       "image",  "audio", "text",   "PR curve",
      "mesh",   "hyperparameters", "layout", "graph", "tensor", "metadata only"};
  return kNames.at(static_cast<size_t>(kind));
}

void Value::decode(float& out) const {
  out = static_cast<float>(
      decoded<StoredValue>(*this, serialized_, Kind::kScalar, "float", number_of));
}

void Value::decode(double& out) const {
  out = decoded<StoredValue>(*this, serialized_, Kind::kScalar, "double", number_of);
}

void Value::decode(int64_t& out) const {
  out = decoded(*this, serialized_, Kind::kScalar, "int64_t", [&](const Message& value) {
    const double number = number_of(StoredValue(serialized_));
    const Tensor tensor = tensor_of(value);
    if (tensor.dtype == DType::kInt64) return tensor.values<int64_t>()[0];
    if (tensor.dtype == DType::kUint64) {
      const uint64_t count = tensor.values<uint64_t>()[0];
      if (std::in_range<int64_t>(count)) return static_cast<int64_t>(count);
    }
    if (number != std::floor(number) || std::abs(number) > 0x1p53) {
      refuse_type(*this, "the " + std::string(name_of(tensor.dtype)) + " " + std::to_string(number),
                  "an exact int64_t");
    }
    return static_cast<int64_t>(number);
  });
}

void Value::decode(Histogram& out) const {
  out = decoded(*this, serialized_, Kind::kHistogram, "Histogram", decode_histogram);
}

void Value::decode(Image& out) const {
  out = only(*this, decoded(*this, serialized_, Kind::kImage, "Image", decode_images), "Image",
             "std::vector<Image>");
}

void Value::decode(std::vector<Image>& out) const {
  out = decoded(*this, serialized_, Kind::kImage, "std::vector<Image>", decode_images);
}

void Value::decode(Audio& out) const {
  out = only(*this, decoded(*this, serialized_, Kind::kAudio, "Audio", decode_clips), "Audio",
             "std::vector<Audio>");
}

void Value::decode(std::vector<Audio>& out) const {
  out = decoded(*this, serialized_, Kind::kAudio, "std::vector<Audio>", decode_clips);
}

void Value::decode(std::string& out) const {
  const auto read = [](const Message& value) { return decode_strings(value).strings; };
  out = only(*this, decoded(*this, serialized_, Kind::kText, "std::string", read), "std::string",
             "Tensor");
}

void Value::decode(PrCurve& out) const {
  out = decoded(*this, serialized_, Kind::kPrCurve, "PrCurve", curve_of);
}

void Value::decode(std::vector<HParam>& out) const {
  out = decoded<StoredValue>(
      *this, serialized_, Kind::kHParams, "std::vector<HParam>",
      [](const StoredValue& value) { return decode_hparams(value.plugin_content()); });
}

void Value::decode(Layout& out) const {
  out = decoded(*this, serialized_, Kind::kLayout, "Layout", [](const Message& value) {
    return decode_layout(Message(decode_strings(value, 1).strings[0]));
  });
}

void Value::decode(Graph& out) const {
  out = decoded(*this, serialized_, Kind::kGraph, "Graph", decode_graph);
}

// Whatever is stored as a tensor can be read as one.
void Value::decode(Tensor& out) const {
  out = decoded(*this, serialized_, kind_, "Tensor", [&](const Message& value) {
    if (kind_ == Kind::kGraph || !(value.has(field::kTensor) || value.has(field::kSimpleValue))) {
      refuse_type(*this, "of kind " + std::string(name_of(kind_)), "Tensor");
    }
    return tensor_of(value);
  });
}

}  // namespace tfeventd
