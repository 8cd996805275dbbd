#include "queue/ring_writer.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <string>

#include "os/error.h"
#include "os/write_all.h"
#include "protocol/frame.h"

namespace tfeventd::queue {
namespace {

constexpr uint64_t kControlReserveBytes = kSegmentBytes;
constexpr uint32_t kFirstSegments = 2;  // All that a paced job uses.
constexpr uint32_t kWarmSegments = 12;  // Kept by trim(), so that bursts find their pages mapped.

RingShape shape_for(const RingLimits& limits) {
  const uint64_t bytes = limits.backlog_bytes + limits.frame_bytes + kControlReserveBytes;
  // Rounded up, and one more because the backlog need not start where a segment does.
  return {static_cast<uint32_t>(bytes / kSegmentBytes + 2), limits.runs};
}

RingLimits within_file_size_limit(RingLimits limits) {
  rlimit allowed{};
  if (::getrlimit(RLIMIT_FSIZE, &allowed) != 0) os::fail("getrlimit");
  while (shape_for(limits).file_bytes() > allowed.rlim_cur) {
    limits = {limits.backlog_bytes / 2, limits.frame_bytes / 2, limits.runs / 2 + 1};
    if (limits.backlog_bytes < (16 << 10)) {
      os::fail("the limit on file sizes (ulimit -f) leaves no room for the ring", EFBIG);
    }
  }
  return limits;
}

// Under strict overcommit, touching a page that the system cannot give would be a SIGBUS.
bool reserve_memory(const os::Fd& file, uint64_t at, uint64_t bytes) {
  while (::fallocate(file.get(), 0, static_cast<off_t>(at), static_cast<off_t>(bytes)) != 0) {
    if (errno != EINTR) return errno != ENOSPC && errno != ENOMEM;
  }
  return true;
}

void write_at(const os::Fd& file, uint64_t at, std::string_view bytes) {
  const auto write_some = [&](std::string_view rest) {
    return ::pwrite(file.get(), rest.data(), rest.size(),
                    static_cast<off_t>(at + bytes.size() - rest.size()));
  };
  if (!os::write_all(bytes, write_some).empty()) os::fail("writing to the backlog's memory");
}

// For has_writer(). This kind of lock goes with the process, and no child inherits it.
void mark_alive(const os::Fd& file) {
  const struct flock alive{
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = kWriterByte, .l_len = 1};
  ::fcntl(file.get(), F_SETLK, &alive);
}

os::Fd shaped(os::Fd file, const RingShape& shape) {
  file = os::above_standard(std::move(file));
  if (::ftruncate(file.get(), static_cast<off_t>(shape.file_bytes())) != 0) os::fail("ftruncate");
  if (!reserve_memory(file, 0, shape.segments_at() + kFirstSegments * kSegmentBytes)) {
    os::fail("reserving the backlog's memory", ENOMEM);
  }
  mark_alive(file);
  return file;
}

// A draft in `folder`, or else a memfd, which leaves `draft` empty.
os::Fd new_file(const RingShape& shape, const std::filesystem::path& folder,
                std::filesystem::path& draft) {
  if (os::Fd file = make_draft(folder, shape.run_heads_at(), draft)) {
    try {
      return shaped(std::move(file), shape);
    } catch (const std::system_error&) {
      ::unlink(std::exchange(draft, {}).c_str());
    }
  }
  os::Fd file(::memfd_create("tfeventd-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file) os::fail("memfd_create");
  file = shaped(std::move(file), shape);
  if (::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    os::fail("sealing the ring");
  }
  return file;
}

// What the daemon has noted after a run's entry, which ends at `from`.
std::string note_in(const os::Fd& file, const RingShape& shape, uint32_t handle, size_t from) {
  std::string entry(kRunHeadBytes + kRunTailBytes, '\0');
  const auto head = static_cast<off_t>(shape.run_heads_at() + (handle - 1) * kRunHeadBytes);
  const auto tail = static_cast<off_t>(shape.run_tails_at() + (handle - 1) * kRunTailBytes);
  if (from >= entry.size() || ::pread(file.get(), entry.data(), kRunHeadBytes, head) < 0 ||
      ::pread(file.get(), entry.data() + kRunHeadBytes, kRunTailBytes, tail) < 0) {
    return "";
  }
  return entry.c_str() + from;
}

}  // namespace

RingWriter::RingWriter(RingLimits wanted, const std::filesystem::path& folder)
    : limits_(within_file_size_limit(wanted)),
      shape_(shape_for(limits_)),
      file_(new_file(shape_, folder, name_)),
      memory_(file_.get(), shape_.run_heads_at()),
      header_(*new (memory_.data()) RingHeader{kRingMagic, kRingLayoutVersion, shape_}),
      segments_(shape_.segment_count, Segment::kUntouched) {
  ::madvise(memory_.data(), memory_.size(), MADV_DONTDUMP);
  // Takes their page faults out of the job's calls.
  std::memset(memory_.data() + shape_.segments_at(), 0, kFirstSegments * kSegmentBytes);
  std::fill_n(segments_.begin(), kFirstSegments, Segment::kFree);
  header_.arrived_at.store(std::chrono::steady_clock::now().time_since_epoch().count(),
                           std::memory_order_relaxed);
  name_draft(std::exchange(name_, {}));
}

// In place of the name that the ring had, so that no kill leaves two files with its events.
void RingWriter::name_draft(const std::filesystem::path& draft) {
  is_named_ = !draft.empty();
  if (!is_named_) return remove_name();
  if (name_.empty()) name_ = std::filesystem::path(draft).replace_extension();
  if (::rename(draft.c_str(), name_.c_str()) != 0) remove_name();
}

void RingWriter::remove_name() {
  if (!name_.empty()) ::unlink(std::exchange(name_, {}).c_str());
}

void RingWriter::move_to_new_file(const std::filesystem::path& folder) {
  std::filesystem::path draft;
  os::Fd file = new_file(shape_, must_move() ? "" : folder, draft);
  write_at(file, 0, {memory_.data(), shape_.segments_at()});
  write_at(file, offsetof(RingHeader, moving), std::string(sizeof header_.moving, '\0'));
  for (size_t index = 0; index < segments_.size(); ++index) {
    const uint64_t at = shape_.segments_at() + index * kSegmentBytes;
    if (segments_[index] == Segment::kUntouched) continue;
    write_at(file, at, {memory_.data() + at, kSegmentBytes});
  }
  for (uint32_t handle = 1; handle <= run_entries_.size(); ++handle) {
    const std::string& entry = run_entries_[handle - 1];
    write_run_entry(file, handle, entry + note_in(file_.get(), shape_, handle, entry.size()));
  }
  memory_.replace(file);
  ::madvise(memory_.data(), memory_.size(), MADV_DONTDUMP);
  file_.reset(std::move(file));
  name_draft(draft);
}

uint64_t RingWriter::backlog_room(uint64_t reserve) const {
  uint64_t limit = limits_.backlog_bytes;
  if (header_.out_of_quota.load(std::memory_order_relaxed) != 0) {
    limit = std::min(limit, kSegmentBytes);
  }
  const uint64_t from = released();
  const uint64_t held = position_ - from - (oversize_end_ > from ? oversize_bytes_ : 0);
  return std::max(limit + reserve, held) - held;
}

// Room comes free a batch at a time, and other threads' small frames would take it before there was
// ever enough for a larger one.
bool RingWriter::may_go_beside(uint64_t bytes) const {
  return bytes > std::min(limits_.backlog_bytes / 2, kSegmentBytes) &&
         bytes <= limits_.frame_bytes && oversize_end_ <= released();
}

bool RingWriter::has_room(uint64_t bytes, bool control) {
  const bool fits =
      bytes <= backlog_room(control ? kControlReserveBytes : 0) || may_go_beside(bytes);
  is_short_of_memory_ = fits && !has_memory_for(bytes);
  if (is_short_of_memory_ && is_named_) header_.moving.store(1, std::memory_order_relaxed);
  return fits && !is_short_of_memory_;
}

// Gives memory to the segments that take_segment() will choose.
bool RingWriter::has_memory_for(uint64_t bytes) {
  uint64_t end = next_segment_ * kSegmentBytes;
  if (position_ + bytes > end) reclaim();
  for (size_t index = 0; position_ + bytes > end; ++index) {
    if (segments_.at(index) == Segment::kUsed) continue;
    end += kSegmentBytes;
    if (segments_[index] == Segment::kFree) continue;
    const uint64_t at = shape_.segments_at() + index * kSegmentBytes;
    if (!reserve_memory(file_.get(), at, kSegmentBytes)) return false;
    segments_[index] = Segment::kFree;
    if (index >= kWarmSegments) extra_segments_.fetch_add(1, std::memory_order_relaxed);
    // One call is cheaper than a fault for each page. Old kernels refuse it.
    const uint64_t page_start = at - at % static_cast<uint64_t>(::getpagesize());
    constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack.
    ::madvise(memory_.data() + page_start, at - page_start + kSegmentBytes, kPopulateWrite);
  }
  return true;
}

void RingWriter::publish(std::initializer_list<std::string_view> frame_pieces) {
  uint64_t bytes = 0;
  for (const std::string_view piece : frame_pieces) bytes += piece.size();
  const bool oversize = bytes > backlog_room(0) && may_go_beside(bytes);

  for (std::string_view piece : frame_pieces) {
    while (!piece.empty()) {
      if (position_ == next_segment_ * kSegmentBytes) take_segment();
      const size_t copied =
          piece.copy(address_of(position_), next_segment_ * kSegmentBytes - position_);
      piece.remove_prefix(copied);
      position_ += copied;
    }
  }
  if (oversize) {
    oversize_end_ = position_;
    oversize_bytes_ = bytes;
  }
  cursor_ = address_of(position_);
  contiguous_end_ = std::min(next_segment_ * kSegmentBytes, position_ + backlog_room(0));
  commit(0);
}

void RingWriter::reclaim() {
  for (const uint64_t end = released() / kSegmentBytes; first_held_ < end; ++first_held_) {
    segments_[table_entry(first_held_)] = Segment::kFree;
  }
}

void RingWriter::take_segment() {
  reclaim();
  const auto segment = std::ranges::find(segments_, Segment::kFree);
  if (segment == segments_.end()) std::abort();  // has_room() and shape_for() rule it out.
  *segment = Segment::kUsed;
  table_entry(next_segment_++) = static_cast<uint32_t>(segment - segments_.begin());
}

bool RingWriter::trim() {
  if (position_ - released() > kSegmentBytes) return false;
  reclaim();
  for (size_t index = segments_.size(); index-- > kWarmSegments;) {
    if (segments_[index] != Segment::kFree) continue;
    segments_[index] = Segment::kUntouched;
    extra_segments_.fetch_sub(1, std::memory_order_relaxed);
    ::fallocate(file_.get().get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                static_cast<off_t>(shape_.segments_at() + index * kSegmentBytes), kSegmentBytes);
    return true;
  }
  return false;
}

void RingWriter::describe_run(uint32_t handle, std::string_view open_message) {
  run_entries_.resize(std::max<size_t>(run_entries_.size(), handle));
  run_entries_[handle - 1] = protocol::framed(open_message);
  try {
    if (const os::Fd& file = file_.get()) write_run_entry(file, handle, run_entries_[handle - 1]);
  } catch (const std::system_error&) {
    if (!is_named_) throw;
    header_.moving.store(1, std::memory_order_relaxed);
  }
}

void RingWriter::write_run_entry(const os::Fd& file, uint32_t handle,
                                 std::string_view entry) const {
  write_at(file, shape_.run_heads_at() + (handle - 1) * kRunHeadBytes,
           entry.substr(0, kRunHeadBytes));
  if (entry.size() > kRunHeadBytes) {
    write_at(file, shape_.run_tails_at() + (handle - 1) * kRunTailBytes,
             entry.substr(kRunHeadBytes, kRunTailBytes));
  }
}

uint32_t& RingWriter::table_entry(uint64_t stream_segment) const {
  auto* table = reinterpret_cast<uint32_t*>(memory_.data() + kSegmentTableAt);
  return table[stream_segment % shape_.segment_count];
}

char* RingWriter::address_of(uint64_t position) const {
  return memory_.data() + shape_.segments_at() +
         table_entry(position / kSegmentBytes) * kSegmentBytes + position % kSegmentBytes;
}

Note RingWriter::note() const {
  // A live daemon may change it meanwhile, so it serves reports only.
  Note copy = header_.notes[header_.current_note.load(std::memory_order_acquire) % 2];
  const uint64_t from = released();
  return copy.position == from ? copy : Note{.position = from};
}

uint64_t RingWriter::progress_mark() const {
  const Note now = note();
  return now.position + (uint64_t{now.run} << 40) + (now.events_done << 20);
}

uint64_t RingWriter::unwritten(uint32_t run) const {
  const auto read = [this](uint64_t at, std::span<char> into) {
    while (!into.empty()) {
      const size_t size = std::min(into.size(), kSegmentBytes - at % kSegmentBytes);
      std::memcpy(into.data(), address_of(at), size);
      into = into.subspan(size);
      at += size;
    }
  };
  return count_unwritten(read, note(), position_, run);
}

}  // namespace tfeventd::queue
