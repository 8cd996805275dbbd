#pragma once

#include <memory>
#include <optional>

#include "os/fd.h"
#include "reading/ending.h"
#include "reading/index/stamp.h"
#include "summary/stored_event.h"

namespace tfeventd::reading::indexing {

// A tag that has points which show, or hyperparameters.
struct IndexedTag {
  // All that is no text. It is stored as it lies in memory.
  struct Facts {
    uint64_t points = 0;
    int64_t max_step = 0;
    double max_wall_time = 0;
    // Of its last value.
    int64_t step = 0;
    double wall_time = 0;
    double number = 0;
    // Of its first NaN or infinity.
    int64_t nan_step = 0;
    double nan_wall_time = 0;
    // Of its packed dots or spots, within those of the run.
    uint64_t offset = 0;
    uint64_t bytes = 0;
    uint32_t crc = 0;
    uint32_t max_length = 0;            // The most strings that one of its tensors lists.
    summary::StoredValue::Form form{};  // Of its first value.
    bool is_run_metadata = false;       // Which is an event of its own, and no value.
    bool is_scalar = false;
    bool is_whole = false;  // The index has all of its points.
    bool has_nan = false;
  };

  std::string name;         // See as_text().
  std::string stored_name;  // If that is another.
  std::string plugin;
  std::string metadata;  // Of its first value.
  Facts facts;
};

// What a run's files held at one moment. Once it is shared, it does not change.
struct IndexedRun {
  const IndexedTag* find(std::string_view tag) const;

  // A tag's packed points. Nothing if they were in the cache, and are gone or damaged.
  std::optional<std::string> packed_points(const IndexedTag& tag) const;

  std::string encode() const;
  static IndexedRun decode(std::string_view encoded);  // Only what encode() gave.

  // These are encoded.
  Stamps stamps;  // A Spot's file is one of them.
  double start_time = 0;
  Ending ending;
  std::string way_to_parent;
  std::vector<IndexedTag> tags;  // By name.
  std::vector<std::string> warnings;

  std::filesystem::path folder;
  bool lacks_a_part = false;  // For a cause that may pass, so it is not for the cache.
  // The packed points are in one of these three; in a file, from `offset` on.
  std::string packed;
  std::string cache_file;
  std::shared_ptr<const os::Fd> spill_file;
  uint64_t offset = 0;
};

// As much of it as can be read.
std::string read_piece(const os::Fd& file, uint64_t offset, uint64_t bytes);

// With \xNN for each byte that is not UTF-8.
std::string as_text(std::string_view bytes);

}  // namespace tfeventd::reading::indexing
