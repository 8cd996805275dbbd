#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "store/records.h"

namespace tfeventd::store {

// Keeps the latest written records of all runs until they are synced, within a number of bytes, so
// that they can be written again if the sync fails. For any thread.
class Retention {
 public:
  using Key = uint64_t;  // Later records have higher keys.

  explicit Retention(uint64_t capacity) : capacity_(capacity) {}

  // May push out the oldest, or these themselves. Borrowed bytes cannot be kept.
  Key keep(Slice records);
  bool holds(Key key);
  void forget(Key key);

  // Takes records out of reach of keep(). They count until unpin().
  std::optional<Slice> pin(Key key);
  void unpin(const Slice& records);

  uint64_t used();

 private:
  const uint64_t capacity_;
  std::mutex mutex_;
  std::map<Key, Slice> kept_;
  Key last_key_ = 0;
  uint64_t used_ = 0;
};

}  // namespace tfeventd::store
