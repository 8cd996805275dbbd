#include "store/records.h"

#include <algorithm>

namespace tfeventd::store {

Records::Records(os::Buffer buffer, size_t capacity, std::string_view event)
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
  os::Buffer larger = os::make_buffer(capacity);
  std::copy_n(buffer_.get(), end_, larger.get());
  buffer_ = std::move(larger);
  capacity_ = capacity;
}

Slice::Slice(Records records)
    : owner(std::make_shared<const Records>(std::move(records))),
      bytes(owner->bytes().data(), owner->bytes().size()),
      count(owner->count()) {
  record::seal(owner->bytes());
}

uint64_t Slice::size() const {
  return count > 0 && owner->stream() ? owner->stream()->size : bytes.size();
}

void Slice::for_each_piece(const Bytes::Sink& sink) const {
  if (count > 0) owner->stream() ? owner->stream()->for_each_piece(sink) : sink(bytes);
}

Slice Slice::front(uint64_t max_bytes, uint64_t max_count) const {
  Slice front = *this;
  if (size() <= max_bytes && count <= max_count) return front;
  if (owner->stream() != nullptr) return {};
  size_t taken = 0;
  for (front.count = 0; front.count < std::min(count, max_count); ++front.count) {
    const uint64_t next = taken + record::length_at(&bytes[taken]) + record::kOverheadBytes;
    if (next > max_bytes) break;
    taken = next;
  }
  front.bytes = bytes.substr(0, taken);
  return front;
}

void Slice::drop_front(const Slice& front) {
  count -= front.count;
  bytes.remove_prefix(front.bytes.size());
}

}  // namespace tfeventd::store
