#include "store/event_file.h"

#include <protozero/pbf_writer.hpp>
#include <utility>

#include "os/error.h"
#include "record/crc32c.h"
#include "record/version_marks.h"

namespace tfeventd::store {

using std::chrono::system_clock;

std::string version_record(const VersionMarks& marks) {
  using namespace record::version;
  enum : uint32_t { kWallTime = 1, kFileVersion = 3 };
  std::string event;
  protozero::pbf_writer fields(event);
  fields.add_double(kWallTime,
                    std::chrono::duration<double>(marks.time.time_since_epoch()).count());
  fields.add_string(kFileVersion, "brain.Event:2");
  {
    protozero::pbf_writer source(fields, kSourceMetadata);
    source.add_string(kWriter, kOurWriter.data(), kOurWriter.size());
    if (marks.continues) source.add_bytes(kContinues, *marks.continues);
    if (!marks.parent.empty()) source.add_bytes(kParent, marks.parent);
    if (marks.is_rejoined) source.add_bool(kRejoined, true);
    if (marks.marks_end) source.add_bool(kMarksEnd, true);
  }
  std::string bytes;
  record::append(bytes, event);
  return bytes;
}

EventFile::EventFile(Disk& disk, OpenFileSlots& slots, const Folder& folder,
                     const std::function<std::string()>& next_name)
    : disk_(disk), slots_(slots), folder_(folder), last_write_(system_clock::now()) {
  for (int attempt = 0; !file_; ++attempt) {
    name_ = next_name();
    try {
      file_ = disk_.open(folder_, name_, Disk::Mode::kCreate);
    } catch (const std::system_error& error) {
      // Another daemon on this host was quicker.
      if (error.code().value() != EEXIST || attempt == 100) throw;
    }
  }
  status_ = file_->status();
}

EventFile::~EventFile() {
  if (has_slot_) slots_.give_back();
}

system_clock::duration EventFile::quiet_for() const {
  return system_clock::now() - last_write_;
}

bool EventFile::reopen() {
  // On FUSE an inode's number may change by itself, and an open file's size may lag.
  const bool on_fuse = folder_.mount == Mount::kFuse;
  if (file_) {
    const auto named = disk_.status(folder_, name_);
    return on_fuse ? named.has_value() : named == status_;
  }
  auto file = disk_.open(folder_, name_, Disk::Mode::kWrite);
  if (!file) return false;
  if (const FileStatus found = file->status(); on_fuse ? found.size != size() : found != status_) {
    return false;
  }
  file_ = std::move(file);
  return true;
}

void EventFile::write(std::string_view bytes) {
  const uint64_t start = status_.size;
  try {
    file_->write_all(status_.size, Bytes(bytes));
  } catch (...) {
    torn_ = status_.size != start;
    throw;
  }
  last_write_ = system_clock::now();
}

void EventFile::start(VersionMarks marks) {
  write(version_record(marks));
  marks_ = std::move(marks);
  if (!marks_.continues) beginning_end_ = size();
}

void EventFile::mark_new_job(system_clock::time_point time, bool marks_end) {
  if (beginning_end_ == size() && marks_.marks_end == marks_end) return;
  start({.parent = marks_.parent, .time = time, .marks_end = marks_end});
}

void EventFile::mark_rejoined() {
  write(version_record({.parent = marks_.parent, .is_rejoined = true}));
}

void EventFile::append(const Slice& records, Slice& arrived) {
  const uint64_t start = status_.size;
  const auto count_arrivals = [&] {
    arrived = records.front(status_.size - start);
    has_events_ = has_events_ || arrived.count > 0;
    torn_ = status_.size != start && arrived.count < records.count;
  };
  try {
    file_->expect(records.size());
    records.for_each_piece([this](std::string_view piece) { write(piece); });
  } catch (...) {
    count_arrivals();
    throw;
  }
  count_arrivals();
}

bool EventFile::keep_open() {
  if (!has_slot_) has_slot_ = slots_.take();
  return has_slot_;
}

void EventFile::close() {
  if (std::exchange(has_slot_, false)) slots_.give_back();
  if (const auto file = std::move(file_)) file->check_writes();
  mark_stored();
}

uint64_t count_records(Disk& disk, const Folder& folder, const std::string& name, uint64_t offset,
                       uint64_t bytes) {
  const auto file = disk.open(folder, name, Disk::Mode::kRead);
  const uint64_t size = file ? file->status().size : 0;
  std::string buffer(32 << 10, '\0');
  const Bytes::Fetch fetch = record::fetch_into(buffer, [&](uint64_t at, std::span<char> into) {
    const size_t got = file->read(offset + at, into);
    if (got == 0) os::fail(ESTALE);  // It has just been cut short, and the next try sees how far.
    return got;
  });
  Bytes rest(&fetch, std::min(bytes, size - std::min(size, offset)));
  const auto is_next_crc_of = [&](const Bytes& covered) {
    uint32_t crc = 0;
    covered.for_each_piece([&](std::string_view piece) { crc = record::crc32c(piece, crc); });
    return rest.take_number<uint32_t>() == record::mask(crc);
  };
  uint64_t count = 0;
  for (; rest.size() >= record::kOverheadBytes; ++count) {
    const auto length = Bytes(rest).take_number<uint64_t>();
    if (length > rest.size() - record::kOverheadBytes) break;
    if (!is_next_crc_of(rest.take(sizeof length)) || !is_next_crc_of(rest.take(length))) break;
  }
  return count;
}

}  // namespace tfeventd::store
