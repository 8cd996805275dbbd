#include "places.h"

#include <unistd.h>

#include <algorithm>
#include <future>

#include "thread_without_signals.h"

namespace tfeventd::client {
namespace {

struct Look {
  // Whether it still waits at a folder that `other` leads through too.
  bool is_stuck_within(const std::filesystem::path& other) const {
    const auto shared = std::distance(path.begin(), std::ranges::mismatch(path, other).in1);
    return process == ::getpid() && !is_over && static_cast<size_t>(shared) >= names_begun;
  }

  std::filesystem::path path;
  pid_t process = ::getpid();
  std::atomic<size_t> names_begun{0};
  std::atomic<bool> is_over{false};
  std::promise<os::Place> place;
};

}  // namespace

os::Place look_up(const std::filesystem::path& directory) {
  thread_local std::weak_ptr<const Look> given_up;
  const auto earlier = given_up.lock();
  try {
    if (!earlier || !earlier->is_stuck_within(directory)) {
      const auto look = std::make_shared<Look>();
      look->path = directory;
      std::future<os::Place> found = look->place.get_future();
      thread_without_signals([look] {
        look->place.set_value(os::place_of(look->path, &look->names_begun));
        look->is_over = true;
      }).detach();
      if (found.wait_for(std::chrono::seconds(1)) != std::future_status::ready) {
        given_up = look;
      } else if (os::Place place = found.get(); !place.mount.empty()) {
        return place;
      }
    }
  } catch (
      const std::system_error&) {  // NOLINT(bugprone-empty-catch): there is no thread to be had.
  }
  return {.path = directory, .mount = os::view_of_mounts()};
}

}  // namespace tfeventd::client
