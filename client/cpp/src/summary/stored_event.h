// Takes a serialized Event apart without copying, for every reader. Views point into its bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "summary/message.h"

namespace tfeventd::summary {

inline constexpr std::string_view kGraphTag = "__run_graph__";

// One value of a summary. All of its functions throw Malformed.
struct StoredValue {
  enum class Form : uint8_t { kNone, kSimple, kHistogram, kImage, kAudio, kTensor, kGraph };

  StoredValue() = default;
  explicit StoredValue(std::string_view bytes);

  // Nothing unless it is a simple value, or a tensor that lists exactly one real number.
  std::optional<double> number() const;

  // Whether its metadata gives it to the Scalars dashboard.
  bool declares_scalars() const;

  Message plugin_content() const;

  std::string_view serialized;
  std::string_view tag;  // Or else the name of its node, as in the oldest files.
  std::optional<std::string_view> metadata;
  Form form = Form::kNone;
  bool is_superseded = false;
  float simple = 0;
  std::string_view tensor;
};

struct StoredEvent {
  // Replaces all fields, and reuses the memory of `values`. Throws Malformed.
  void decode(std::string_view bytes);

  double wall_time = 0;
  int64_t step = 0;
  std::vector<StoredValue> values;  // A graph is one too, under kGraphTag.
  std::string_view session_log;
  std::string_view run_metadata;
  std::optional<std::string_view> file_version;
  std::optional<std::string_view> source_metadata;
};

}  // namespace tfeventd::summary
