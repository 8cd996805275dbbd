#pragma once

#include <cstdint>
#include <string_view>

namespace tfeventd::record {

// CRC32C, with the processor's instruction where it has one. `before` is the CRC of what came
// earlier.
uint32_t crc32c(std::string_view bytes, uint32_t before = 0);

// The same on any processor.
uint32_t crc32c_portable(std::string_view bytes, uint32_t before = 0);

bool has_hardware_crc32c();

// The form in which event files store a CRC.
constexpr uint32_t mask(uint32_t crc) {
  return ((crc >> 15) | (crc << 17)) + 0xa282ead8U;
}

}  // namespace tfeventd::record
