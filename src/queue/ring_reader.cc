#include "queue/ring_reader.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <climits>
#include <tuple>

#include "protocol/frame.h"

namespace tfeventd::queue {
namespace {

uint64_t allocated_bytes(const os::Fd& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 ? static_cast<uint64_t>(status.st_blocks) * 512 : 0;
}

// gVisor reports a sparse file's full size.
bool counts_holes() {
  const os::Fd empty(::memfd_create("tfeventd-probe", MFD_CLOEXEC));
  return ::ftruncate(empty.get(), kSegmentBytes) == 0 && allocated_bytes(empty) > 0;
}

}  // namespace

bool has_writer(const os::Fd& ring) {
  struct flock other{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = kWriterByte, .l_len = 1};
  return ::fcntl(ring.get(), F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK;
}

int64_t arrival_of(const os::Fd& ring) {
  int64_t time = 0;
  return ::pread(ring.get(), &time, sizeof time, offsetof(RingHeader, arrived_at)) > 0 ? time : 0;
}

RingReader::RingReader(os::Fd& file, bool may_be_named) {
  constexpr int kSeals = F_SEAL_SHRINK | F_SEAL_GROW;
  const int seals = ::fcntl(file.get(), F_GET_SEALS);
  const bool is_sealed = (seals & kSeals) == kSeals;
  struct statfs system{};
  struct stat status{};
  if (seals < 0 || !(is_sealed || may_be_named) || ::fstatfs(file.get(), &system) != 0 ||
      system.f_type != TMPFS_MAGIC || ::fstat(file.get(), &status) != 0) {
    throw RingViolation("the ring must be a memfd that is sealed against shrinking and growing");
  }
  identity_ = is_sealed ? status.st_ino : status.st_ino | kNamedIdentity;
  file_ = std::move(file);

  struct {
    uint32_t magic = 0;
    uint32_t layout_version = 0;
    RingShape shape;
  } untrusted;
  read_file(0, {reinterpret_cast<char*>(&untrusted), sizeof untrusted});
  if (untrusted.magic != kRingMagic || untrusted.layout_version != kRingLayoutVersion) {
    throw RingViolation("the ring does not have layout version " +
                        std::to_string(kRingLayoutVersion) + ": upgrade the daemon");
  }
  shape_ = untrusted.shape;
  if (shape_.segment_count == 0 || shape_.segment_count > kMaxSegments ||
      shape_.file_bytes() != static_cast<uint64_t>(status.st_size)) {
    throw RingViolation("the ring's size does not match its header");
  }
  try {
    // Touching a hole in a file system that is full would be a SIGBUS.
    const auto mapped = static_cast<off_t>(shape_.segments_at());
    if (!is_sealed && ::fallocate(file_.get(), 0, 0, mapped) != 0 && errno == ENOSPC) os::fail();
    memory_.emplace(file_, shape_.segments_at());
  } catch (const std::system_error& error) {
    throw RingViolation(std::string("the ring cannot be mapped: ") + error.what());
  }

  if (header().arrived_at.load(std::memory_order_relaxed) == 0) {
    header().arrived_at.store(std::chrono::steady_clock::now().time_since_epoch().count(),
                              std::memory_order_relaxed);
  }
  current_note_ = header().current_note.load(std::memory_order_acquire) % 2;
  Note left = header().notes[current_note_];
  left.file.back() = '\0';
  if (left.position > uint64_t{1} << 62) throw RingViolation("the ring's position is wild");
  const uint64_t end = RingReader::published(left.position);
  if (left.batch_end <= left.position || left.batch_end > end) {
    left = {.position = left.position, .sequence = left.sequence};
  }
  adopt_note(left);
}

uint64_t RingReader::published(uint64_t position) const {
  const uint64_t untrusted = untrusted_published();
  if (untrusted < position || untrusted - position > shape_.segment_count * kSegmentBytes) {
    throw RingViolation("the ring's write position is out of range");
  }
  return untrusted;
}

void RingReader::read(uint64_t position, std::span<char> into) const {
  auto* table = reinterpret_cast<uint32_t*>(memory_->data() + kSegmentTableAt);
  while (!into.empty()) {
    const uint32_t untrusted_segment =
        std::atomic_ref(table[position / kSegmentBytes % shape_.segment_count])
            .load(std::memory_order_relaxed);
    if (untrusted_segment >= shape_.segment_count) {
      throw RingViolation("the ring's segment table is out of range");
    }
    const uint64_t within = position % kSegmentBytes;
    const size_t size = std::min(into.size(), kSegmentBytes - within);
    read_file(shape_.segments_at() + untrusted_segment * kSegmentBytes + within, into.first(size));
    into = into.subspan(size);
    position += size;
  }
}

void RingReader::read_file(uint64_t offset, std::span<char> into) const {
  while (!into.empty()) {
    const ssize_t got = ::pread(file_.get(), into.data(), into.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) throw RingViolation("the ring cannot be read");
    into = into.subspan(static_cast<size_t>(got));
    offset += static_cast<uint64_t>(got);
  }
}

void RingReader::for_entry_parts(uint32_t handle, uint64_t offset, std::span<char> bytes,
                                 const std::function<void(uint64_t, std::span<char>)>& use) const {
  const uint64_t end = std::min(offset + bytes.size(), kRunHeadBytes + kRunTailBytes);
  const uint64_t middle = std::clamp(kRunHeadBytes, offset, end);
  if (offset < middle) {
    use(shape_.run_heads_at() + (handle - 1) * kRunHeadBytes + offset,
        bytes.first(middle - offset));
  }
  if (middle < end) {
    use(shape_.run_tails_at() + (handle - 1) * kRunTailBytes + middle - kRunHeadBytes,
        bytes.subspan(middle - offset, end - middle));
  }
}

std::string RingReader::read_entry(uint32_t handle, uint64_t offset, uint64_t bytes) const {
  std::string part(bytes, '\0');
  for_entry_parts(handle, offset, part, std::bind_front(&RingReader::read_file, this));
  return part;
}

uint64_t RingReader::open_end(uint32_t handle) const {
  if (handle == 0 || handle > shape_.run_slots) return 0;
  const uint64_t size = *protocol::frame_bytes(read_entry(handle, 0, protocol::kLengthBytes));
  return size == protocol::kLengthBytes || size > kRunHeadBytes + kRunTailBytes ? 0 : size;
}

std::optional<std::string> RingReader::describe_run(uint32_t handle) const {
  const uint64_t end = open_end(handle);
  if (end == 0) return std::nullopt;
  return read_entry(handle, protocol::kLengthBytes, end - protocol::kLengthBytes);
}

std::string RingReader::untrusted_job_note(uint32_t handle) const {
  const uint64_t at = open_end(handle);
  const std::string room = at == 0 ? "" : read_entry(handle, at, 2 * uint64_t{NAME_MAX});
  return room.substr(0, room.find('\0'));
}

void RingReader::note_job(uint32_t handle, const std::string& text) {
  const uint64_t at = open_end(handle);
  if (at == 0) return;
  std::string ended = text + '\0';
  for_entry_parts(handle, at, ended, [this](uint64_t place, std::span<char> part) {
    std::ignore = ::pwrite(file_.get(), part.data(), part.size(), static_cast<off_t>(place));
  });
}

os::ThreadId RingReader::untrusted_worker() const {
  return std::bit_cast<os::ThreadId>(header().worker.load(std::memory_order_relaxed));
}

void RingReader::note_worker(os::ThreadId worker) {
  header().worker.store(std::bit_cast<uint64_t>(worker), std::memory_order_relaxed);
}

bool RingReader::try_sleep(uint64_t position) {
  header().asleep.store(1, std::memory_order_seq_cst);
  if (header().published.load(std::memory_order_seq_cst) == position) return true;
  wake();
  return false;
}

void RingReader::release(const Note& note) {
  current_note_ ^= 1;
  header().notes[current_note_] = note;
  header().current_note.store(current_note_, std::memory_order_release);
  header().released.store(note.position, std::memory_order_release);
}

void RingReader::set_flag(std::atomic<uint32_t>& flag, bool on) {
  // The client reads this cache line in every call, so it is written only for a change.
  if ((flag.load(std::memory_order_relaxed) != 0) != on) flag.store(on, std::memory_order_relaxed);
}

uint64_t RingReader::memory_bytes() const {
  static const bool system_counts_holes = counts_holes();
  if (!system_counts_holes) return allocated_bytes(file_);
  const uint64_t backlog = untrusted_published() - note().position;
  return std::min(backlog, shape_.file_bytes()) + 2 * kSegmentBytes;
}

}  // namespace tfeventd::queue
