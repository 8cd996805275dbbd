#pragma once

#include <atomic>
#include <optional>

#include "store/disk/disk.h"
#include "store/records.h"

namespace tfeventd::store {

// Counts the event files that stay open between writes. For any thread; it orders nothing.
class OpenFileSlots {
 public:
  explicit OpenFileSlots(uint64_t count) : free_(static_cast<int64_t>(count)) {}

  bool take() {
    if (free_.fetch_sub(1, std::memory_order_relaxed) > 0) return true;
    give_back();
    ran_short_.store(true, std::memory_order_relaxed);
    return false;
  }
  // Whether take() has failed since this was last asked.
  bool ran_short() { return ran_short_.exchange(false, std::memory_order_relaxed); }
  void give_back() { free_.fetch_add(1, std::memory_order_relaxed); }

 private:
  std::atomic<int64_t> free_;
  std::atomic<bool> ran_short_{false};
};

// What a version record says of the events after it; see record/version_marks.h.
struct VersionMarks {
  std::optional<std::string> continues;  // None if they begin a job.
  std::string parent;
  bool is_rejoined = false;
  std::chrono::system_clock::time_point time = std::chrono::system_clock::now();
  bool marks_end = false;
};

std::string version_record(const VersionMarks& marks);

// One event file that this daemon made and only ever appends to. For one writer thread at a time.
// Failures throw std::system_error.
class EventFile {
 public:
  // Makes an empty file in the folder, which must outlive this, under the first name that is free.
  EventFile(Disk& disk, OpenFileSlots& slots, const Folder& folder,
            const std::function<std::string()>& next_name);
  EventFile(const EventFile&) = delete;
  EventFile& operator=(const EventFile&) = delete;
  ~EventFile();

  const std::string& name() const { return name_; }
  uint64_t size() const { return status_.size; }
  bool has_events() const { return has_events_; }

  // Whether it ends inside a record, so that nothing more may be appended.
  bool torn() const { return torn_; }

  // Whether nothing has reached it since it was synced or closed, after which a bucket may take no
  // more.
  bool is_stored() const { return stored_bytes_ > 0 && stored_bytes_ == status_.size; }
  void mark_stored() { stored_bytes_ = status_.size; }

  // How long it has had no write, by the wall clock, as TensorBoard reckons it.
  std::chrono::system_clock::duration quiet_for() const;

  // Opens it if need be. False if it was deleted, renamed or changed by someone else.
  bool reopen();

  // The open file, for a sync beside the writes; null if it is closed.
  const std::shared_ptr<File>& descriptor() const { return file_; }

  // Writes a version record, as the file must begin with one. This and append() need an open file.
  void start(VersionMarks marks);

  // Writes another, by which readers know that a new job goes on in the file, unless the file ends
  // with one that says so.
  void mark_new_job(std::chrono::system_clock::time_point time, bool marks_end);
  void mark_rejoined();

  // The file whose job its last job goes on with; none if that began here.
  const std::optional<std::string>& continues() const { return marks_.continues; }

  // `arrived` gets the records that reached the file whole, also when this throws.
  void append(const Slice& records, Slice& arrived);

  // Whether it may stay open until close().
  bool keep_open();

  // Throws if the file system now reports that earlier writes failed.
  void close();

 private:
  void write(std::string_view bytes);

  Disk& disk_;
  OpenFileSlots& slots_;
  const Folder& folder_;
  std::string name_;
  std::shared_ptr<File> file_;
  FileStatus status_;
  VersionMarks marks_;          // Of its last version record.
  uint64_t beginning_end_ = 0;  // Of the last one that begins a job.
  std::chrono::system_clock::time_point last_write_;
  uint64_t stored_bytes_ = 0;
  bool has_slot_ = false;
  bool has_events_ = false;
  bool torn_ = false;
};

// How many whole records lie in the `bytes` at `offset` of the file `name`; 0 if it is gone.
// It stops at the first that is not whole, and takes little memory however large they are.
uint64_t count_records(Disk& disk, const Folder& folder, const std::string& name, uint64_t offset,
                       uint64_t bytes);

}  // namespace tfeventd::store
