#pragma once

#include <algorithm>

namespace tfeventd::reading {

// How long a job usually goes without logging. Times of 0 are not known.
class Pace {
 public:
  void open_at(double time) { latest_ = time; }

  void log_at(double time) {
    if (time == 0) return;
    const double pause = latest_ == 0 ? 0 : time - latest_;
    if (pause > second_) {
      second_ = std::min(pause, longest_);
      if (pause > longest_) longest_end_ = time;
      longest_ = std::max(pause, longest_);
    }
    // A job may give its values times from before it opened the run.
    latest_ = has_logged_ ? std::max(latest_, time) : time;
    has_logged_ = true;
  }

  double latest() const { return latest_; }

  // From when on it is silent, if it logs no more. A pause that came only once, as to load data, is
  // no longer usual when the job has gone on for as long again.
  double silent_from() const {
    constexpr double kLeastSeconds = 300;
    constexpr double kPauses = 3;
    const double usual = latest_ - longest_end_ < longest_ ? longest_ : second_;
    return latest_ + std::max(kLeastSeconds, kPauses * usual);
  }

 private:
  double latest_ = 0;
  double longest_ = 0;
  double longest_end_ = 0;
  double second_ = 0;  // The second longest pause.
  bool has_logged_ = false;
};

}  // namespace tfeventd::reading
