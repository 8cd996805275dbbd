#include "summary/media/deflate.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

namespace tfeventd::summary {

Deflater::Deflater(size_t most_band_bytes)
    : capacity_(most_band_bytes + most_band_bytes / 8 + 1024),
      out_(std::make_unique_for_overwrite<uint8_t[]>(capacity_)),
      work_(std::make_unique_for_overwrite<Work>()) {}

std::string_view Deflater::compress(std::span<const uint8_t> band, Reach reach, bool is_last) {
  uint8_t* at = out_.get();
  if (std::exchange(is_first_, false)) at = std::ranges::copy(std::array{0x78, 0x01}, at).out;
  at = deflate(band, reach, is_last, at);
  adler_ = isal_adler32(adler_, band.data(), band.size());
  if (is_last) {
    for (int shift = 24; shift >= 0; shift -= 8) *at++ = static_cast<uint8_t>(adler_ >> shift);
  }
  return {reinterpret_cast<const char*>(out_.get()), static_cast<size_t>(at - out_.get())};
}

size_t Deflater::trial(std::span<const uint8_t> band, Reach reach) {
  return static_cast<size_t>(deflate(band, reach, false, out_.get()) - out_.get());
}

uint8_t* Deflater::deflate(std::span<const uint8_t> band, Reach reach, bool is_last, uint8_t* out) {
  isal_zstream& stream = work_->stream;
  isal_deflate_stateless_init(&stream);
  stream.level = 2;
  stream.level_buf = work_->level_buffer;
  stream.level_buf_size = sizeof work_->level_buffer;
  stream.hist_bits = static_cast<uint16_t>(reach);
  stream.flush = is_last ? NO_FLUSH : FULL_FLUSH;
  stream.next_in = const_cast<uint8_t*>(band.data());
  stream.avail_in = static_cast<uint32_t>(band.size());
  stream.next_out = out;
  stream.avail_out = static_cast<uint32_t>(std::min<size_t>(capacity_ - 16, UINT32_MAX));
  if (isal_deflate_stateless(&stream) != COMP_OK) throw std::logic_error("ISA-L failed");
  return stream.next_out;
}

}  // namespace tfeventd::summary
