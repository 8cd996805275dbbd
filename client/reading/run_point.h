#pragma once

#include <cstdint>
#include <tuple>

namespace tfeventd::reading {

// Where a value is stored.
struct Place {
  uint32_t file = 0;    // See RunReader::file().
  uint32_t value = 0;   // Counts those of its record from 0.
  uint64_t offset = 0;  // Of its record.

  bool operator==(const Place&) const = default;
  bool operator<(const Place& other) const {
    return std::tie(file, offset, value) < std::tie(other.file, other.offset, other.value);
  }
};

// A stored point, and what the rules make of it.
struct RunPoint {
  enum class Role : uint8_t {
    kPoint,
    kStandIn,      // A placeholder, unless its tag has nothing else.
    kPlaceholder,  // In any case.
  };

  Place place;
  int64_t step = 0;
  double wall_time = 0;
  double number = 0;
  uint32_t job = 0;  // Numbers the run's jobs as they are found.
  bool has_number = false;
  bool is_superseded = false;  // See schema::value::kSuperseded.
  Role role = Role::kPoint;
  // Its job has logged no other step of its tag before it, or has just gone back for it.
  bool is_lone = false;

  // The rest may change as the run grows.
  bool is_shown = true;
  bool is_merged = false;  // Several jobs share its turn, since they ran side by side.
  uint32_t turn = 0;       // The place of its job among those of its tag.

  // The order of one tag's points.
  bool comes_before(const RunPoint& other) const {
    if (turn != other.turn) return turn < other.turn;
    if (is_merged && wall_time != other.wall_time) return wall_time < other.wall_time;
    return is_merged && step != other.step ? step < other.step : place < other.place;
  }
};

}  // namespace tfeventd::reading
