#include "reading/index/sample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace tfeventd::reading::indexing {
namespace {

// Where a curve usually lies: for each group of dots, the medians of the extremes of the five
// groups around it.
class Band {
 public:
  static constexpr size_t kGroup = 12;

  // `basis` are the places of the dots that count, which are finite.
  Band(std::span<const Dot> dots, std::span<const size_t> basis) {
    constexpr size_t kAround = 5;
    const size_t size = std::clamp<size_t>(basis.size() / kAround, 2, kGroup);
    const size_t groups = basis.size() / size;
    std::vector<double> lows(groups, HUGE_VAL);
    std::vector<double> highs(groups, -HUGE_VAL);
    for (size_t group = 0; group < groups; ++group) {
      for (const size_t at : basis.subspan(group * size, size)) {
        lows[group] = std::min(lows[group], dots[at].number);
        highs[group] = std::max(highs[group], dots[at].number);
      }
    }
    const size_t around = std::min(kAround, groups);
    for (size_t group = 0; group < groups; ++group) {
      const size_t first = std::min(group - std::min(group, kAround / 2), groups - around);
      const auto median = [&](const std::vector<double>& all) {
        std::array<double, kAround> some{};
        const auto end = std::copy_n(&all[first], around, some.begin());
        std::nth_element(some.begin(), some.begin() + around / 2, end);
        return some[around / 2];
      };
      const double low = median(lows);
      const double high = median(highs);
      parts_.push_back({basis[group * size], low, high, high - low});
    }
    if (groups > kAround) {
      follow_slope(parts_.begin());
      follow_slope(parts_.rbegin());
    }
  }

  // By how many of its widths a number is outside, where no width counts as less than `least`.
  // From call to call, `at` must rise.
  double excess(size_t at, double number, double least) {
    if (parts_.empty()) return 0;
    while (part_ + 1 < parts_.size() && parts_[part_ + 1].start <= at) ++part_;
    const auto& [start, low, high, width] = parts_[part_];
    if (low <= number && number <= high) return 0;
    return std::max(number - high, low - number) / std::max(width, least);
  }

 private:
  struct Part {
    size_t start;
    double low;
    double high;
    double width;
  };

  // The two groups at an end have the medians of the third, and on a slope those would hide a dip.
  static void follow_slope(const auto& end) {
    const double rise = (end[2].low + end[2].high - end[3].low - end[3].high) / 2;
    (rise > 0 ? end[1].low : end[1].high) += rise;
    (rise > 0 ? end[0].low : end[0].high) += 2 * rise;
  }

  std::vector<Part> parts_;
  size_t part_ = 0;
};

// A dot's place, after what decides its turn.
template <class Rank>
using Ranked = std::vector<std::pair<Rank, size_t>>;

// A spike stands out from the extremes around it or, where spikes are so many that they are those
// extremes, very far from the regular dots. One that is close to a greater one comes after all that
// are not, so that a burst takes no other spike's place.
Ranked<std::pair<bool, double>> spikes_in(std::span<const Dot> dots, std::span<const size_t> finite,
                                          double height) {
  constexpr double kBeyondExtremes = 0.5;
  constexpr double kBeyondRegular = 10;
  constexpr double kFinestShare = 1e-6;  // Of the curve's height. It ranks spikes on level ground.
  std::vector<size_t> regular;
  std::ranges::copy_if(finite, std::back_inserter(regular),
                       [&](size_t at) { return dots[at].is_regular; });
  if (regular.size() == finite.size()) regular.clear();
  Band of_all(dots, finite);
  Band of_regular(dots, regular);
  const double least = height * kFinestShare;

  Ranked<std::pair<bool, double>> spikes;
  for (size_t index = 0; index < finite.size(); ++index) {
    const size_t at = finite[index];
    const double number = dots[at].number;
    const double score = std::max(of_all.excess(at, number, least) / kBeyondExtremes,
                                  of_regular.excess(at, number, least) / kBeyondRegular);
    if (!(score > 1)) continue;
    // Beyond an end is a NaN, which no comparison holds for.
    const double before = index > 0 ? dots[finite[index - 1]].number : NAN;
    const double after = index + 1 < finite.size() ? dots[finite[index + 1]].number : NAN;
    const bool turns =
        !(number <= before || number < after) || !(number >= before || number > after);
    if (turns) spikes.push_back({{false, -score}, at});
  }
  for (size_t index = 1; index < spikes.size(); ++index) {
    auto& [one, one_at] = spikes[index - 1];
    auto& [other, other_at] = spikes[index];
    if (other_at - one_at < Band::kGroup) (one.second <= other.second ? other : one).first = true;
  }
  return spikes;
}

// Which items of a list are taken, up to a number.
class Pick {
 public:
  Pick(size_t size, size_t most) : is_taken_(size), left_(most) {}

  // It passes over a place beyond the end.
  void take(size_t at) {
    if (left_ == 0 || at >= is_taken_.size() || is_taken_[at]) return;
    is_taken_[at] = true;
    --left_;
  }

  template <class Rank>
  void take_first(Ranked<Rank> ranked, size_t most = SIZE_MAX) {
    std::erase_if(ranked, [this](const auto& one) { return is_taken_[one.second]; });
    const auto end = ranked.begin() + std::min({most, left_, ranked.size()});
    std::nth_element(ranked.begin(), end, ranked.end());
    for (auto one = ranked.begin(); one != end; ++one) take(one->second);
  }

  template <class Item>
  std::vector<Item> from(const std::vector<Item>& all) const {
    std::vector<Item> taken;
    for (size_t at = 0; at < all.size(); ++at) {
      if (is_taken_[at]) taken.push_back(all[at]);
    }
    return taken;
  }

 private:
  std::vector<uint8_t> is_taken_;
  size_t left_;
};

void add_evenly(Ranked<uint64_t>& ranked, size_t at) {
  ranked.emplace_back(scatter(ranked.size()), at);
}

}  // namespace

std::vector<Dot> sample(std::vector<Dot> dots, size_t most) {
  if (most == 0 || dots.size() <= most) return dots;
  std::vector<size_t> finite;
  Ranked<uint64_t> regular;
  Ranked<uint64_t> breaks;
  finite.reserve(dots.size());
  regular.reserve(dots.size());
  size_t first_nan = SIZE_MAX;
  size_t first_infinity = SIZE_MAX;
  for (size_t at = 0; at < dots.size(); ++at) {
    if (dots[at].is_regular) add_evenly(regular, at);
    if (std::isfinite(dots[at].number)) {
      finite.push_back(at);
      continue;
    }
    size_t& first = std::isnan(dots[at].number) ? first_nan : first_infinity;
    first = std::min(first, at);
    if (at > 0 && std::isfinite(dots[at - 1].number)) add_evenly(breaks, at);
  }

  Pick pick(dots.size(), most);
  for (const size_t at : {dots.size() - 1, first_nan, size_t{0}}) pick.take(at);
  if (!finite.empty()) {
    const auto [least, greatest] =
        std::ranges::minmax(finite, {}, [&](size_t at) { return dots[at].number; });
    for (const size_t at : {greatest, least, first_infinity}) pick.take(at);
    pick.take_first(spikes_in(dots, finite, dots[greatest].number - dots[least].number), most / 4);
  }
  pick.take_first(std::move(breaks), most / 10);
  pick.take_first(std::move(regular));
  return pick.from(dots);
}

std::vector<Spot> sample(std::vector<Spot> spots, size_t most) {
  if (most == 0 || spots.size() <= most) return spots;
  Ranked<uint64_t> all;
  for (size_t at = 0; at < spots.size(); ++at) add_evenly(all, at);
  Pick pick(spots.size(), most);
  pick.take(spots.size() - 1);
  pick.take_first(std::move(all));
  return pick.from(spots);
}

std::vector<size_t> share(std::span<const Claim> claims, size_t budget) {
  constexpr size_t kFewest = 8;
  std::vector<size_t> shares;
  shares.reserve(claims.size());
  for (const Claim& claim : claims) shares.push_back(std::min(claim.wanted, kFewest));
  budget -= std::min(budget, std::reduce(shares.begin(), shares.end()));
  for (const bool is_selected : {true, false}) {
    Ranked<size_t> lacking;
    for (size_t at = 0; at < claims.size(); ++at) {
      if (claims[at].is_selected != is_selected) continue;
      lacking.emplace_back(claims[at].wanted - shares[at], at);
    }
    std::ranges::sort(lacking);
    for (size_t rest = lacking.size(); const auto& [lack, at] : lacking) {
      const size_t more = std::min(lack, budget / rest--);
      shares[at] += more;
      budget -= more;
    }
  }
  return shares;
}

}  // namespace tfeventd::reading::indexing
