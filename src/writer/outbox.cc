#include "writer/outbox.h"

#include <spdlog/spdlog.h>
#include <sys/socket.h>

namespace tfeventd::writer {
namespace {

constexpr size_t kMostUnsentBytes = 256 << 10;
constexpr uint64_t kMostUnsentBytesPerUser = 32 << 20;
constexpr uint64_t kLoggedRefusals = 10;

}  // namespace

Outbox::Outbox(int socket, const Peer& peer, Account& account, RefusalCounts& refusals,
               std::function<void()> notify)
    : socket_(socket),
      peer_(peer),
      account_(account),
      all_refusals_(refusals),
      notify_(std::move(notify)),
      hung_up_(socket < 0) {}

Outbox::~Outbox() {
  account_.unsent_reply_bytes -= unsent_.size();
  if (refusals_ > kLoggedRefusals) {
    spdlog::warn("process {} had {} requests refused in all", peer_.pid, refusals_.load());
  }
}

void Outbox::send(const pb::Reply& reply) {
  if (reply.has_refusal()) {
    ++all_refusals_.at(reply.refusal().code());
    if (reply.refusal().code() != pb::Refusal::BUSY && ++refusals_ <= kLoggedRefusals) {
      spdlog::warn("refused request {} of process {} (user {}): {}", reply.sequence(), peer_.pid,
                   peer_.uid, reply.refusal().message());
    }
  }
  const std::string whole = protocol::framed(reply.SerializeAsString());
  std::string_view frame = whole;
  os::Lock lock(mutex_);
  const bool is_first = unsent_.empty();
  if (is_first) frame.remove_prefix(send_some(frame));
  if (frame.empty() || (!fills_ && unsent_.size() >= kMostUnsentBytes)) return;
  unsent_ += frame;
  account_.unsent_reply_bytes += frame.size();
  lock.unlock();
  if (is_first) notify();
}

// Returns how many bytes are dealt with: all of them, if the client has hung up.
size_t Outbox::send_some(std::string_view bytes) {
  if (hung_up_) return bytes.size();
  const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent >= 0) return static_cast<size_t>(sent);
  hung_up_ = errno != EAGAIN && errno != EINTR;
  return hung_up_ ? bytes.size() : 0;
}

void Outbox::send_unsent() {
  const os::Lock lock(mutex_);
  if (unsent_.empty()) return;
  const size_t gone = send_some(unsent_);
  account_.unsent_reply_bytes -= gone;
  unsent_.erase(0, gone);
  if (unsent_.empty()) unsent_.shrink_to_fit();
}

bool Outbox::empty() {
  const os::Lock lock(mutex_);
  return unsent_.empty();
}

bool Outbox::is_full() {
  const os::Lock lock(mutex_);
  return !status_requests_.empty() ||
         (fills_ && !unsent_.empty() && (unsent_.size() >= kMostUnsentBytes || is_users_full()));
}

bool Outbox::is_users_full() const {
  return account_.unsent_reply_bytes >= kMostUnsentBytesPerUser;
}

void Outbox::stop_filling() {
  const os::Lock lock(mutex_);
  fills_ = false;
}

void Outbox::ask_for_status(uint64_t sequence) {
  const os::Lock lock(mutex_);
  status_requests_.push_back(sequence);
}

std::vector<uint64_t> Outbox::take_status_requests() {
  const os::Lock lock(mutex_);
  return std::exchange(status_requests_, {});
}

}  // namespace tfeventd::writer
