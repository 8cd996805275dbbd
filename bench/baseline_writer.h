#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "tfeventd/events.pb.h"

namespace tfeventd::bench {

// The peer: an in-process writer as C++ jobs usually have it, with generated protobuf code, a table
// CRC and a buffered stream. It takes no lock and never flushes by itself.
class BaselineWriter {
 public:
  explicit BaselineWriter(const std::filesystem::path& directory);

  void scalar(std::string_view tag, double value, int64_t step);
  void flush() { file_.flush(); }

 private:
  void write(const pb::Event& event);

  std::ofstream file_;
  std::string payload_;
};

}  // namespace tfeventd::bench
