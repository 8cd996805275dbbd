#include <algorithm>
#include <cmath>
#include <iterator>

#include "summary/arrays/array.h"
#include "summary/builder.h"
#include "summary/histograms/buckets.h"
#include "summary/histograms/moments.h"
#include "summary/histograms/repeats.h"
#include "summary/refusal.h"

namespace tfeventd {

using namespace summary;

namespace {

constexpr int kMaxBins = 1 << 22;

struct Tally {
  Moments moments;
  int64_t finite = 0;
};

// For a scan that is only after the tally.
struct NoBuckets {
  void add(auto...) {}
};

// An array's values, to be gone through once or twice.
class Values {
 public:
  explicit Values(const Array& array)
      : array_(array), repeats_(has_repeats(array) ? repeats_in(array) : std::vector<Repeat>()) {}

  // Adds the finite ones to `buckets`.
  Tally scan(auto& buckets) const {
    if (!repeats_.empty()) return scan_repeats(buckets);
    return fits_float(array_.dtype()) ? scan_as<float>(buckets) : scan_as<double>(buckets);
  }

  // The same once the tally is known.
  void scan_again(const Tally& tally, auto& buckets) const {
    const auto add = [&](auto block) { buckets.add(block); };
    if (!repeats_.empty() || tally.finite < array_.size()) {
      scan(buckets);
    } else if (fits_float(array_.dtype())) {
      array_.for_each_block<float>(add);
    } else {
      array_.for_each_block<double>(add);
    }
  }

 private:
  template <class T>
  Tally scan_as(auto& buckets) const {
    Tally tally;
    std::vector<T> kept;
    array_.for_each_block<T>([&](std::span<const T> block) {
      Moments moments = moments_of(block);
      if (!moments.all_finite()) {
        kept.clear();
        std::ranges::copy_if(block, std::back_inserter(kept), [](T x) { return std::isfinite(x); });
        block = kept;
        moments = moments_of(block);
      }
      tally.moments.add(moments);
      tally.finite += std::ssize(block);
      moments.min == moments.max ? buckets.add(block[0], block.size()) : buckets.add(block);
    });
    return tally;
  }

  Tally scan_repeats(auto& buckets) const {
    Tally tally;
    for (const auto [value, count] : repeats_) {
      if (!std::isfinite(value)) continue;
      const double sum = double{value} * count;
      tally.moments.add({value, value, sum, sum * value});
      tally.finite += count;
    }
    // Apart, so that the sums stay in registers.
    for (const auto [value, count] : repeats_) {
      if (std::isfinite(value)) buckets.add(value, count);
    }
    return tally;
  }

  const Array& array_;
  std::vector<Repeat> repeats_;
};

void check(std::string_view tag, const HistogramOptions& options) {
  if (options.bins < 0 || options.bins > kMaxBins) {
    refuse(tag, "expected 1 to " + std::to_string(kMaxBins) + " bins, got " +
                    std::to_string(options.bins));
  }
  if (options.max_bins < 0) refuse(tag, "expected a max_bins that is not negative");
  const std::vector<double>& edges = options.edges;
  if (edges.empty()) return;
  if (options.bins > 0) refuse(tag, "expected bins or edges, got both");
  if (edges.size() < 2 || std::ranges::any_of(edges, [](double x) { return std::isnan(x); }) ||
      !std::ranges::is_sorted(edges)) {
    refuse(tag, "expected two or more edges in rising order");
  }
}

// Joins each `group` neighbours, then drops the empty buckets at both ends. One stays in front,
// since the format holds only upper edges.
void set_buckets(Histogram& histogram, std::span<const double> edges, std::vector<double> counts,
                 size_t group) {
  if (group > 1) {
    std::vector<double> joined((counts.size() + group - 1) / group);
    for (size_t i = 0; i < counts.size(); ++i) joined[i / group] += counts[i];
    counts = std::move(joined);
  }
  size_t begin = 0;
  size_t end = counts.size();
  while (begin < end && counts[begin] == 0) ++begin;
  while (begin < end && counts[end - 1] == 0) --end;

  histogram.limits.resize(end - begin + 1);
  histogram.counts.resize(end - begin + 1);
  for (size_t i = begin; i <= end; ++i) {
    histogram.limits[i - begin] = edges[std::min(i * group, edges.size() - 1)];
    if (i > begin) histogram.counts[i - begin] = counts[i - 1];
  }
}

// With no finite value, the histogram is one empty bucket.
Histogram count(const Array& array, const HistogramOptions& options) {
  const auto histogram_of = [&](const Tally& tally, const auto& buckets,
                                std::span<const double> edges) {
    const auto [moments, finite] = tally;
    if (finite == 0) return Histogram{.limits = {0}, .counts = {0}};
    Histogram histogram{moments.min, moments.max, static_cast<double>(finite), moments.sum,
                        moments.sum_squares};
    const auto most = static_cast<size_t>(options.max_bins);
    set_buckets(histogram, edges, buckets.counts(),
                most > 0 ? std::max<size_t>((edges.size() - 1) / most, 1) : 1);
    return histogram;
  };

  const Values values(array);
  if (options.bins > 0) {
    NoBuckets none;
    const Tally tally = values.scan(none);
    const Moments range = tally.finite > 0 ? tally.moments : Moments{0, 0};
    const std::vector<double> edges = equal_edges(range.min, range.max, options.bins);
    GivenBuckets buckets(edges, false);
    values.scan_again(tally, buckets);
    return histogram_of(tally, buckets, edges);
  }
  if (!options.edges.empty() || options.ignore_outside) {
    const std::vector<double>& edges = options.edges.empty() ? default_edges() : options.edges;
    GivenBuckets buckets(edges, options.ignore_outside);
    return histogram_of(values.scan(buckets), buckets, edges);
  }
  DefaultBuckets buckets;
  return histogram_of(values.scan(buckets), buckets, default_edges());
}

void add_histogram(SummaryBuilder& builder, std::string_view tag, const Histogram& histogram) {
  const auto write = [&](protozero::pbf_writer& value) {
    namespace field = schema::histogram;
    value.reserve(128 + 2 * sizeof(double) * histogram.counts.size());
    protozero::pbf_writer out(value, schema::value::kHisto);
    out.add_double(field::kMin, histogram.min);
    out.add_double(field::kMax, histogram.max);
    out.add_double(field::kNum, histogram.count);
    out.add_double(field::kSum, histogram.sum);
    out.add_double(field::kSumSquares, histogram.sum_squares);
    add_bytes(out, field::kLimit, bytes_of(histogram.limits));
    add_bytes(out, field::kBucket, bytes_of(histogram.counts));
  };
  builder.add(tag, write, {});
}

}  // namespace

Summary Summary::histogram(std::string_view tag, const TensorView& values,
                           const HistogramOptions& options) {
  SummaryBuilder builder(tag);
  check(tag, options);
  Array array(tag, "values", values);
  array.require_real();
  if (options.strict) array.require_elements();
  array.sort_axes();

  const Histogram histogram = count(array, options);
  const int64_t left_out = array.size() - static_cast<int64_t>(histogram.count);
  if (left_out > 0) {
    const std::string share = std::to_string(left_out) + " of " + std::to_string(array.size());
    if (options.strict) refuse(tag, "expected finite values, but " + share + " are not");
    builder.warn(tag, "histogram", share + " values are not finite and were left out");
  } else if (array.size() == 0) {
    builder.warn(tag, "histogram", "there are no values, so the histogram is empty");
  }
  add_histogram(builder, tag, histogram);
  return builder.finish();
}

Summary Summary::histogram_counts(std::string_view tag, const Histogram& histogram) {
  SummaryBuilder builder(tag);
  if (histogram.counts.empty() || histogram.limits.size() != histogram.counts.size()) {
    refuse(tag, "expected one limit for each of one or more counts, got " +
                    std::to_string(histogram.limits.size()) + " limits and " +
                    std::to_string(histogram.counts.size()) + " counts");
  }
  check_value_size(tag, std::ssize(histogram.counts), 2 * sizeof(double));
  add_histogram(builder, tag, histogram);
  return builder.finish();
}

}  // namespace tfeventd
