#include "store/records.h"

#include <algorithm>

namespace tfeventd::store {

Records::Records(Buffer buffer, size_t capacity, std::string_view event)
    : buffer_(std::move(buffer)),
      capacity_(capacity),
      begin_(static_cast<size_t>(event.data() - buffer_.get()) - record::kHeaderBytes),
      end_(begin_ + event.size() + record::kOverheadBytes),
      count_(1) {
  const uint64_t length = event.size();
  std::memcpy(buffer_.get() + begin_, &length, sizeof length);
}

void Records::grow(size_t bytes) {
  if (end_ + bytes <= capacity_) return;
  const size_t capacity = std::max(end_ + bytes, 2 * capacity_);
  Buffer larger = make_buffer(capacity);
  std::copy_n(buffer_.get(), end_, larger.get());
  buffer_ = std::move(larger);
  capacity_ = capacity;
}

Slice Slice::front(uint64_t max_bytes, uint64_t max_count) const {
  Slice front = *this;
  if (bytes.size() <= max_bytes && count <= max_count) return front;
  size_t size = 0;
  for (front.count = 0; front.count < std::min(count, max_count); ++front.count) {
    const uint64_t next = size + record::length_at(&bytes[size]) + record::kOverheadBytes;
    if (next > max_bytes) break;
    size = next;
  }
  front.bytes = bytes.substr(0, size);
  return front;
}

void Slice::drop_front(const Slice& front) {
  count -= front.count;
  bytes.remove_prefix(front.bytes.size());
}

}  // namespace tfeventd::store
