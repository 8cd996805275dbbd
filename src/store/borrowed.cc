#include "store/borrowed.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "store/records.h"

namespace tfeventd::store {
namespace {

constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;

// The polynomial whose coefficients are the bytes, seven at a time, at a point that no client
// knows. Two pieces of one length agree in it with a chance of length / 2^61, whereas a CRC is easy
// to forge.
uint64_t fingerprint(std::string_view bytes, uint64_t key) {
  uint64_t sum = 0;
  const auto add = [&](const char* at, size_t size) {
    uint64_t word = 0;
    std::memcpy(&word, at, size);
    const __uint128_t product = static_cast<__uint128_t>(sum) * key;
    sum = (static_cast<uint64_t>(product) & kPrime) + static_cast<uint64_t>(product >> 61) + word;
    sum = (sum & kPrime) + (sum >> 61);
  };
  for (; bytes.size() >= 7; bytes.remove_prefix(7)) add(bytes.data(), 7);
  add(bytes.data(), bytes.size());
  return sum;
}

uint64_t random_key() {
  std::random_device random;
  return std::uniform_int_distribution<uint64_t>(1, kPrime - 1)(random);
}

}  // namespace

Borrowed::Borrowed(std::string_view checked, size_t piece_bytes, Source source)
    : size_(checked.size()),
      piece_bytes_(piece_bytes),
      source_(std::move(source)),
      key_(random_key()) {
  for (uint64_t at = 0; at < size_; at += piece_bytes_) {
    fingerprints_.push_back(fingerprint(checked.substr(at, piece_bytes_), key_));
  }
}

void Borrowed::for_each_piece(const PieceSink& sink) const {
  const Buffer buffer = make_buffer(piece_bytes_);
  for (uint64_t at = 0; at < size_; at += piece_bytes_) {
    const std::string_view piece(buffer.get(), std::min<uint64_t>(piece_bytes_, size_ - at));
    source_(at, {buffer.get(), piece.size()});
    if (fingerprint(piece, key_) != fingerprints_[at / piece_bytes_]) throw Changed();
    sink(piece);
  }
}

}  // namespace tfeventd::store
