#pragma once

#include <tfeventd/error.h>
#include <tfeventd/summary_options.h>
#include <tfeventd/tensor_view.h>
#include <tfeventd/values.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tfeventd {

// Tagged values, encoded and ready to be logged at any step. Building one needs no writer and may
// happen on any thread. Wrong input throws an Error that names the tag.
class TFEVENTD_API Summary {
 public:
  // Something that a builder put right. Writer::log() gives each key's message once.
  struct Warning {
    std::string key;
    std::string message;
  };

  Summary() = default;

  // One number, as a float32: in the legacy form unless it has metadata.
  static Summary scalar(std::string_view tag, double value, const Metadata& metadata = {});
  static Summary scalar(std::string_view tag, double value, const Metadata& metadata, Form form);

  // The same from a view, which must hold a single integer or float.
  static Summary scalar(std::string_view tag, const TensorView& value,
                        const Metadata& metadata = {});

  // As many values as tags.
  static Summary scalars(const std::vector<std::string>& tags, const TensorView& values);

  // Any type and shape. A number with no dimension is a scalar of its own type (16-bit floats
  // become float32) with the label "tf_summary_type:scalar".
  static Summary tensor(std::string_view tag, const TensorView& values,
                        const TensorOptions& options = {});

  // Empty buckets at the ends are trimmed, but for one in front.
  static Summary histogram(std::string_view tag, const TensorView& values,
                           const HistogramOptions& options = {});
  static Summary histogram_counts(std::string_view tag, const Histogram& histogram);

  // [H, W], [H, W, C] or [N, H, W, C], with 1, 3 or 4 channels, as PNG.
  static Summary image(std::string_view tag, const TensorView& pixels,
                       const ImageOptions& options = {});

  // The bytes of a PNG, JPEG or GIF file. Of the options, those about the tag apply.
  static Summary encoded_image(std::string_view tag, std::string_view file,
                               const ImageOptions& options = {});

  // [frames], [batch, frames] or [batch, frames, channels] in -1 to 1, as 16-bit WAV.
  static Summary audio(std::string_view tag, const TensorView& samples, int sample_rate,
                       const AudioOptions& options = {});

  // Markdown, under the tag as it is. Bytes that are not UTF-8 show as \xNN.
  static Summary text(std::string_view tag, std::string_view text, const Metadata& metadata = {});

  // Strings in one or two dimensions, which show as a table.
  static Summary table(std::string_view tag, const TensorView& cells,
                       const Metadata& metadata = {});

  // `labels` are 1 or true for positives; `predictions` are as many, in 0 to 1.
  static Summary pr_curve(std::string_view tag, const TensorView& labels,
                          const TensorView& predictions, const PrCurveOptions& options = {});
  static Summary pr_curve_counts(std::string_view tag, const PrCurve& curve);

  // [N, 3] or [B, N, 3].
  static Summary mesh(std::string_view tag, const TensorView& vertices,
                      const MeshOptions& options = {});

  static Summary custom_scalars(const Layout& layout);

  // The run's row in the HParams table. Its scalars are the metrics.
  static Summary hparams(const std::vector<HParam>& hparams);

  // Fixes that table's columns and filters for all runs; without it TensorBoard infers them.
  static Summary hparams_experiment(const std::vector<HParam>& hparams,
                                    const std::vector<std::string>& metric_tags);

  // Marks the run's row as a success or a failure.
  static Summary hparams_end(bool success = true);

  // All the values of `parts`. A repeated tag is an error.
  static Summary merge(const std::vector<Summary>& parts);

  bool empty() const { return tags_.empty(); }
  const std::vector<std::string>& tags() const { return tags_; }
  const std::vector<Warning>& warnings() const { return warnings_; }

  // A serialized tensorflow.Summary.
  const std::string& serialized() const { return serialized_; }

 private:
  friend class SummaryBuilder;

  std::string serialized_;
  std::vector<std::string> tags_;
  std::vector<Warning> warnings_;
};

// Lets the parts of a model say once what they log, and the training loop log it all at any step.
class TFEVENTD_API Collection {
 public:
  // What `source` refers to must live as long as the collection is used.
  void add(std::function<Summary()> source);

  // Calls every source and merges the results.
  Summary collect() const;

 private:
  std::vector<std::function<Summary()>> sources_;
};

}  // namespace tfeventd
