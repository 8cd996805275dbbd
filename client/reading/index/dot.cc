// A list of dots is their number in 8 bytes, then for each
//
//   head | the rise of its step, if that is new | the low bytes of its time | 4 or 8 for its number
//
// and then 8 bytes, so that any field can be read as a whole word. A dot of a sweep takes about 8.

#include "reading/index/dot.h"

#include <bit>
#include <cstring>
#include <protozero/varint.hpp>

namespace tfeventd::reading::indexing {
namespace {

// The head's low bits count the bytes in which the time differs from the one before.
constexpr unsigned kTimeBytes = 15, kIsRegular = 16, kFloat = 32, kNewRise = 64;
constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kMostDotBytes = 1 + protozero::max_varint_length + 2 * kWord;

template <class T>
char* put(char* at, T value, size_t bytes = sizeof(T)) {
  std::memcpy(at, &value, sizeof value);
  return at + bytes;
}

template <class T>
T take(const char*& at, size_t bytes = sizeof(T)) {
  T value;
  std::memcpy(&value, at, sizeof value);
  at += bytes;
  return value;
}

}  // namespace

void pack(std::span<const Dot> dots, std::string& out) {
  const size_t start = out.size();
  out.resize(start + 2 * kWord + dots.size() * kMostDotBytes);
  char* at = put<uint64_t>(&out[start], dots.size());
  uint64_t step = 0;
  uint64_t rise = 0;
  uint64_t time = 0;
  for (const Dot& dot : dots) {
    char* const head = at++;
    unsigned flags = dot.is_regular ? kIsRegular : 0;
    if (static_cast<uint64_t>(dot.step) - step != rise) {
      rise = static_cast<uint64_t>(dot.step) - step;
      at += protozero::add_varint_to_buffer(at, rise);
      flags |= kNewRise;
    }
    step += rise;
    const uint64_t change = time ^ std::bit_cast<uint64_t>(dot.wall_time);
    const auto time_bytes = static_cast<unsigned>(std::bit_width(change) + 7) / 8;
    time ^= change;
    at = put(at, change, time_bytes);
    const auto narrow = static_cast<float>(dot.number);
    if (narrow == dot.number) flags |= kFloat;
    at = narrow == dot.number ? put(at, narrow) : put(at, dot.number);
    *head = static_cast<char>(flags | time_bytes);
  }
  out.resize(static_cast<size_t>(put<uint64_t>(at, 0) - out.data()));
}

std::vector<Dot> unpack_dots(std::string_view packed) {
  const char* at = packed.data();
  const char* const end = at + packed.size();
  std::vector<Dot> dots(take<uint64_t>(at));
  uint64_t step = 0;
  uint64_t rise = 0;
  uint64_t time = 0;
  for (Dot& dot : dots) {
    const unsigned head = take<uint8_t>(at);
    if (head & kNewRise) rise = protozero::decode_varint(&at, end);
    step += rise;
    if (const size_t bytes = head & kTimeBytes; bytes > 0) {
      time ^= take<uint64_t>(at, bytes) & (UINT64_MAX >> 8 * (kWord - bytes));
    }
    dot = {static_cast<int64_t>(step), std::bit_cast<double>(time),
           head & kFloat ? take<float>(at) : take<double>(at), 0, (head & kIsRegular) != 0};
  }
  return dots;
}

void pack(std::span<const Spot> spots, std::string& out) {
  out.append(reinterpret_cast<const char*>(spots.data()), spots.size_bytes());
}

std::vector<Spot> unpack_spots(std::string_view packed) {
  std::vector<Spot> spots(packed.size() / sizeof(Spot));
  packed.copy(reinterpret_cast<char*>(spots.data()), packed.size());
  return spots;
}

}  // namespace tfeventd::reading::indexing
