#include "last_words.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <thread>
#include <tuple>

#include "connection.h"
#include "queue/ring_writer.h"

namespace tfeventd::client {

// Slots are used again and never freed, so that their list can be walked at any moment.
struct Awaited::Slot {
  // A reader counts itself and then loads `awaited`. Its owner clears that and then loads the
  // count. All four are sequentially consistent, so no reader is left with what has been destroyed.
  std::atomic<const Awaited*> awaited;
  std::atomic<int> readers{0};
  Slot* next = nullptr;
};

namespace {

using Steady = std::chrono::steady_clock;

constinit std::atomic<Awaited::Slot*> first_slot{nullptr};  // Its exchange publishes `next`.

Awaited::Slot& take_slot(const Awaited* awaited) {
  for (Awaited::Slot* slot = first_slot; slot != nullptr; slot = slot->next) {
    const Awaited* none = nullptr;
    if (slot->awaited.compare_exchange_strong(none, awaited)) return *slot;
  }
  auto* slot = new Awaited::Slot{.awaited = awaited, .next = first_slot};
  while (!first_slot.compare_exchange_weak(slot->next, slot)) {
  }
  return *slot;
}

void for_each_awaited(const auto& use) {
  for (Awaited::Slot* slot = first_slot; slot != nullptr; slot = slot->next) {
    ++slot->readers;
    if (const Awaited* awaited = slot->awaited) use(*awaited);
    --slot->readers;
  }
}

void forget_parents_slots() {
  for (Awaited::Slot* slot = first_slot; slot != nullptr; slot = slot->next) {
    slot->awaited = nullptr;
    slot->readers = 0;
  }
  end_hold();
}

[[maybe_unused]] const int kForgetsAtFork =
    ::pthread_atfork(nullptr, nullptr, forget_parents_slots);

// It holds the other threads for as long as it goes on.
bool holds_by(Steady::time_point deadline, const auto& condition) {
  while (true) {
    const auto now = Steady::now();
    held_until = (now + kHoldAfterLastWords).time_since_epoch().count();
    if (condition()) return true;
    if (now >= deadline) return false;
    ::poll(nullptr, 0, 1);
  }
}

// No wake is needed. A daemon finds even the frames of a call that died before its wake.
bool backlogs_are_written() {
  bool written = true;
  for_each_awaited([&](const Awaited& each) { written = written && !each.has_backlog(); });
  return written;
}

bool has_hung_up(const os::Fd& line) {
  std::array<char, 256> replies{};
  const ssize_t got = ::read(line.get(), replies.data(), replies.size());
  return got == 0 || (got < 0 && errno != EAGAIN);
}

// All are asked first, so that a store that is away holds up no other.
bool spools_are_uploaded_by(Steady::time_point deadline) {
  std::array<os::Fd, 16> lines;
  size_t count = 0;
  const auto await_lines = [&] {
    return holds_by(deadline,
                    [&] { return std::all_of(lines.data(), lines.data() + count, has_hung_up); });
  };
  bool uploaded = true;
  for_each_awaited([&](const Awaited& each) {
    if (!each.is_upload()) return;
    if (count == lines.size()) {
      uploaded = await_lines() && uploaded;
      count = 0;
    }
    lines[count] = each.ask_for_upload();
    uploaded = static_cast<bool>(lines[count++]) && uploaded;
  });
  return await_lines() && uploaded;
}

void warn_of_unstored() {
  constexpr std::string_view kWarning =
      "tfeventd: warning: the job's last events are not stored yet, and may end with its container "
      "or Slurm step: the disk, the store or the daemon is in trouble\n";
  static constinit std::atomic<bool> has_warned{false};
  // A full pipe must not hold up the death, nor a broken one change it.
  pollfd error{STDERR_FILENO, POLLOUT};
  if (has_warned.exchange(true) || ::poll(&error, 1, 0) != 1 || error.revents != POLLOUT) return;
  std::ignore = ::write(STDERR_FILENO, kWarning.data(), kWarning.size());
}

}  // namespace

Awaited::Awaited(const queue::RingWriter& ring, Connection& connection)
    : ring_(&ring), connection_(&connection), slot_(take_slot(this)) {}

Awaited::Awaited(const std::string& socket, std::string request)
    : folder_(std::filesystem::path(socket).parent_path()),
      name_(std::filesystem::path(socket).filename()),
      request_(std::move(request)),
      slot_(take_slot(this)) {}

Awaited::~Awaited() {
  // In a forked child the slot may be another's by now.
  const Awaited* self = this;
  if (!slot_.awaited.compare_exchange_strong(self, nullptr)) return;
  while (slot_.readers > 0) std::this_thread::yield();
}

void Awaited::tell_fate(int wait_status) const {
  if (ring_ == nullptr) return;
  ring_->tell_fate(wait_status);
  connection_->try_to_send_wake();  // Or else the daemon looks within a second.
}

bool Awaited::has_backlog() const {
  return ring_ != nullptr && (ring_->has_backlog() || ring_->is_fate_unlogged());
}

os::Fd Awaited::ask_for_upload() const {
  // By way of its folder's descriptor, since an address has little room.
  const os::Fd folder(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  sockaddr_un address{AF_UNIX, "/proc/self/fd/"};
  char* const last = std::end(address.sun_path) - 1;
  char* end = std::to_chars(std::ranges::find(address.sun_path, '\0'), last, folder.get()).ptr;
  *end++ = '/';
  name_.copy(end, static_cast<size_t>(last - end));

  os::Fd line(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (::connect(line.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return {};
  ::send(line.get(), request_.data(), request_.size(), MSG_NOSIGNAL);
  return line;
}

void tell_fate(int wait_status) {
  for_each_awaited([&](const Awaited& each) { each.tell_fate(wait_status); });
}

void say_last_words() {
  static constinit WaitDebt<10> debt;
  const auto began = Steady::now();
  const auto owed = debt.at(began);
  const auto deadline = began + kLongestLastWords - owed;
  // A run on a sick disk must leave time for the upload of the others.
  bool stored = holds_by(began + (deadline - began) / 2, backlogs_are_written) &&
                spools_are_uploaded_by(deadline);
  if (!stored && Steady::now() < deadline) {
    spools_are_uploaded_by(deadline);
    stored = holds_by(deadline, backlogs_are_written) && spools_are_uploaded_by(deadline);
  }
  if (!stored) warn_of_unstored();
  const auto ended = Steady::now();
  debt.set(ended, owed + (ended - began));
}

void await_end_of_hold() {
  for (int64_t until = held_until; until != 0; until = held_until) {
    if (Steady::now().time_since_epoch().count() < until) {
      ::poll(nullptr, 0, 1);
    } else {
      held_until.compare_exchange_strong(until, 0);
    }
  }
}

void end_hold() {
  held_until = 0;
}

}  // namespace tfeventd::client
