#pragma once

#include "writer/open_run.h"

namespace tfeventd::writer {

// One client's handles. For one writer thread at a time, but for count(). It does not touch the
// disk, and throws Refused.
class OpenRuns {
 public:
  explicit OpenRuns(Client& client) : client_(client) {}
  ~OpenRuns() { client_.account.open_runs -= runs_.size(); }

  OpenRun& open(uint32_t handle, const Bytes& open_message, bool is_restored = false);
  // Restores a handle of an inherited ring from its run table.
  OpenRun& get(uint32_t handle);
  void close(uint32_t handle);

  // These give null if there is none, and restore nothing.
  OpenRun* find(uint32_t handle);
  OpenRun* any() { return runs_.empty() ? nullptr : &runs_.begin()->second; }

  // With those that an earlier daemon has left open, and that the client has not used since.
  std::vector<OpenRun*> all();

  std::set<std::string> leased_folders() const;

  uint64_t count() const { return count_.load(std::memory_order_relaxed); }
  uint64_t next_batch_number() { return ++batches_; }

 private:
  Client& client_;
  uint64_t batches_ = 0;
  std::unordered_map<uint32_t, OpenRun> runs_;
  std::atomic<uint64_t> count_{0};  // For status; it orders nothing.
};

}  // namespace tfeventd::writer
