#include "baseline_writer.h"

#include <array>
#include <chrono>

namespace tfeventd::bench {
namespace {

constexpr auto kCrcTable = [] {
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0x82f63b78 : 0);
    table[byte] = crc;
  }
  return table;
}();

void write_with_crc(std::ofstream& file, std::string_view bytes) {
  uint32_t crc = ~uint32_t{0};
  for (char byte : bytes) crc = (crc >> 8) ^ kCrcTable[(crc ^ static_cast<uint8_t>(byte)) & 0xff];
  crc = ~crc;
  const uint32_t masked = ((crc >> 15) | (crc << 17)) + 0xa282ead8;
  file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  file.write(reinterpret_cast<const char*>(&masked), sizeof masked);
}

}  // namespace

BaselineWriter::BaselineWriter(const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  file_.exceptions(std::ios::failbit | std::ios::badbit);
  file_.open(directory / "events.out.tfevents.0.baseline", std::ios::binary);
  pb::Event version;
  version.set_file_version("brain.Event:2");
  write(version);
}

void BaselineWriter::scalar(std::string_view tag, double value, int64_t step) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  pb::Event event;
  event.set_wall_time(std::chrono::duration<double>(now).count());
  event.set_step(step);
  pb::Summary::Value* point = event.mutable_summary()->add_value();
  point->set_tag(tag.data(), tag.size());
  point->set_simple_value(static_cast<float>(value));
  write(event);
}

void BaselineWriter::write(const pb::Event& event) {
  event.SerializeToString(&payload_);
  const uint64_t length = payload_.size();
  write_with_crc(file_, {reinterpret_cast<const char*>(&length), sizeof length});
  write_with_crc(file_, payload_);
}

}  // namespace tfeventd::bench
