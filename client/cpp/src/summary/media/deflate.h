#pragma once

#include <isa-l/igzip_lib.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace tfeventd::summary {

// How far back a repeat may lie, as ISA-L's number of bits. It takes the first repeat that it
// finds, so in a smooth picture it does better if it is kept to the pixel before.
enum class Reach : uint16_t { kPixel = 2, kAll = 15 };

// Makes a zlib stream with ISA-L, a band at a time. For one thread.
class Deflater {
 public:
  explicit Deflater(size_t most_band_bytes);

  // The stream's next bytes, valid until the next call.
  std::string_view compress(std::span<const uint8_t> band, Reach reach, bool is_last);

  // How many bytes that would add.
  size_t trial(std::span<const uint8_t> band, Reach reach);

 private:
  struct Work {
    isal_zstream stream;
    uint8_t level_buffer[ISAL_DEF_LVL2_MEDIUM];
  };

  // Writes whole blocks at `out`, and returns where they end.
  uint8_t* deflate(std::span<const uint8_t> band, Reach reach, bool is_last, uint8_t* out);

  const size_t capacity_;
  const std::unique_ptr<uint8_t[]> out_;
  const std::unique_ptr<Work> work_;
  bool is_first_ = true;
  uint32_t adler_ = 1;
};

}  // namespace tfeventd::summary
