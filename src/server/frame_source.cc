#include "server/frame_source.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace tfeventd::server {

size_t SocketSource::receive(std::span<char> into) {
  if (ended_ || into.empty()) return 0;
  iovec piece{into.data(), into.size()};
  msghdr message{.msg_iov = &piece, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  if (!descriptor_) {
    message.msg_control = control.data();
    message.msg_controllen = CMSG_LEN(sizeof(int));  // CMSG_SPACE would have room for two.
  }
  const ssize_t got = ::recvmsg(socket_, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  ended_ = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
  if (got <= 0) return 0;
  if ((message.msg_flags & MSG_CTRUNC) != 0) lost_descriptor_ = true;
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header != nullptr && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS &&
      header->cmsg_len == CMSG_LEN(sizeof(int))) {
    int received = -1;
    std::memcpy(&received, CMSG_DATA(header), sizeof received);
    descriptor_.reset(received);
  }
  return static_cast<size_t>(got);
}

std::string_view SocketSource::peek(size_t max_bytes) {
  if (!buffer_) buffer_ = store::make_buffer(kSmallFrameBytes);
  if (end_ - begin_ < std::min(max_bytes, kSmallFrameBytes)) {
    std::memmove(buffer_.get(), buffer_.get() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    while (const size_t got = receive({buffer_.get() + end_, kSmallFrameBytes - end_})) end_ += got;
  }
  if (begin_ == end_) {
    buffer_.reset();
    begin_ = end_ = 0;
    return {};
  }
  return {buffer_.get() + begin_, std::min(end_ - begin_, max_bytes)};
}

size_t SocketSource::read(std::span<char> into) {
  if (begin_ == end_) return receive(into);
  const size_t size = std::min(end_ - begin_, into.size());
  std::memcpy(into.data(), buffer_.get() + begin_, size);
  begin_ += size;
  return size;
}

void SocketSource::discard() {
  buffer_.reset();
  begin_ = end_ = 0;
  std::array<char, 4096> unused;
  receive(unused);
}

uint64_t RingSource::available() {
  if (!final_) end_ = ring_.published(position_);
  return end_ - position_;
}

void RingSource::finish() {
  available();
  final_ = true;
}

std::string_view RingSource::peek(size_t max_bytes) {
  const auto piece = scratch_.first(std::min({available(), max_bytes, scratch_.size()}));
  ring_.read(position_, piece);
  return {piece.data(), piece.size()};
}

size_t RingSource::read(std::span<char> into) {
  into = into.first(std::min(available(), into.size()));
  ring_.read(position_, into);
  position_ += into.size();
  return into.size();
}

}  // namespace tfeventd::server
