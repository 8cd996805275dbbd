#include "record/crc32c.h"

#include <array>
#include <boost/crc.hpp>
#include <cstring>

#if defined(__x86_64__)
#include <nmmintrin.h>
#define TFEVENTD_CRC_TARGET __attribute__((target("sse4.2")))
#elif defined(__aarch64__)
#include <arm_acle.h>
#include <sys/auxv.h>
#define TFEVENTD_CRC_TARGET __attribute__((target("+crc")))
#endif

namespace tfeventd::record {
namespace {

#ifdef TFEVENTD_CRC_TARGET

template <typename Word>
TFEVENTD_CRC_TARGET inline uint32_t step(uint32_t crc, const char*& at) {
  Word word;
  std::memcpy(&word, at, sizeof word);
  at += sizeof word;
#if defined(__x86_64__)
  if constexpr (sizeof word == 8) return static_cast<uint32_t>(_mm_crc32_u64(crc, word));
  if constexpr (sizeof word == 4) return _mm_crc32_u32(crc, word);
  if constexpr (sizeof word == 2) return _mm_crc32_u16(crc, word);
  if constexpr (sizeof word == 1) return _mm_crc32_u8(crc, word);
#else
  if constexpr (sizeof word == 8) return __crc32cd(crc, word);
  if constexpr (sizeof word == 4) return __crc32cw(crc, word);
  if constexpr (sizeof word == 2) return __crc32ch(crc, word);
  if constexpr (sizeof word == 1) return __crc32cb(crc, word);
#endif
}

constexpr size_t kLaneBytes = 2048;

// What kLaneBytes of zeros make of a CRC. That is linear, so a table for each of its bytes will do.
using LaneShift = std::array<std::array<uint32_t, 256>, 4>;

TFEVENTD_CRC_TARGET LaneShift make_lane_shift() {
  static constexpr std::array<char, kLaneBytes> kZeros{};
  LaneShift table{};
  for (uint32_t bit = 0; bit < 32; ++bit) {
    uint32_t crc = 1U << bit;
    for (const char* at = kZeros.begin(); at != kZeros.end();) crc = step<uint64_t>(crc, at);
    for (uint32_t byte = 0; byte < 256; ++byte) {
      if ((byte >> bit % 8 & 1) != 0) table[bit / 8][byte] ^= crc;
    }
  }
  return table;
}

// The instruction takes three cycles but can start in each, so three lanes go as fast as one.
[[gnu::noinline]] TFEVENTD_CRC_TARGET uint32_t take_lanes(uint32_t crc, std::string_view& bytes) {
  static const LaneShift table = make_lane_shift();
  const auto shift = [](uint32_t c) {
    return table[0][c & 255] ^ table[1][c >> 8 & 255] ^ table[2][c >> 16 & 255] ^ table[3][c >> 24];
  };
  for (; bytes.size() >= 3 * kLaneBytes; bytes.remove_prefix(3 * kLaneBytes)) {
    std::array<const char*, 3> at{&bytes.front(), &bytes[kLaneBytes], &bytes[2 * kLaneBytes]};
    uint32_t second = 0;
    uint32_t third = 0;
    for (size_t words = kLaneBytes / 8; words > 0; --words) {
      crc = step<uint64_t>(crc, at[0]);
      second = step<uint64_t>(second, at[1]);
      third = step<uint64_t>(third, at[2]);
    }
    crc = shift(shift(crc) ^ second) ^ third;
  }
  return crc;
}

TFEVENTD_CRC_TARGET uint32_t crc32c_hardware(std::string_view bytes, uint32_t before) {
  uint32_t crc = ~before;
  if (bytes.size() >= 3 * kLaneBytes) crc = take_lanes(crc, bytes);
  const char* at = bytes.data();
  for (size_t words = bytes.size() / 8; words > 0; --words) crc = step<uint64_t>(crc, at);
  if (bytes.size() & 4) crc = step<uint32_t>(crc, at);
  if (bytes.size() & 2) crc = step<uint16_t>(crc, at);
  if (bytes.size() & 1) crc = step<uint8_t>(crc, at);
  return ~crc;
}

#endif

}  // namespace

bool has_hardware_crc32c() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("sse4.2");
#elif defined(__aarch64__)
  static const bool present = (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0;
  return present;
#else
  return false;
#endif
}

uint32_t crc32c(std::string_view bytes, uint32_t before) {
#ifdef TFEVENTD_CRC_TARGET
  if (has_hardware_crc32c()) return crc32c_hardware(bytes, before);
#endif
  return crc32c_portable(bytes, before);
}

uint32_t crc32c_portable(std::string_view bytes, uint32_t before) {
  // Boost takes its state with the bits in reverse order.
  uint32_t reversed = 0;
  for (uint32_t rest = before, bit = 1U << 31; rest != 0; rest >>= 1, bit >>= 1) {
    if ((rest & 1) != 0) reversed |= bit;
  }
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc(~reversed);
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

}  // namespace tfeventd::record
