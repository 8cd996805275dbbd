// The C++ builders, with the options that make them give PyTorch's events.
#include <tfeventd/summary.h>

#include "array.h"
#include "bindings.h"
#include "gil.h"
#include "summary/histograms/buckets.h"

namespace tfeventd::python {
namespace {

Summary described_scalar(std::string_view tag, double value, std::string display_name,
                         std::string description) {
  return Summary::scalar(tag, value, {std::move(display_name), std::move(description)},
                         Form::kLegacy);
}

Summary tensor(std::string_view tag, nb::handle values) {
  const Array array(values);
  const ReleasedGil released;
  return Summary::tensor(tag, array.view(), {.plugin = "tensor"});
}

Summary histogram(std::string_view tag, nb::handle values, int bins, std::vector<double> edges,
                  int max_bins, bool ignore_outside) {
  const Array array(values);
  const ReleasedGil released;
  return Summary::histogram(tag, array.view(),
                            {.bins = bins,
                             .edges = std::move(edges),
                             .max_bins = max_bins,
                             .ignore_outside = ignore_outside});
}

Summary histogram_counts(std::string_view tag, double min, double max, double count, double sum,
                         double sum_squares, std::vector<double> limits,
                         std::vector<double> counts) {
  return Summary::histogram_counts(
      tag, {min, max, count, sum, sum_squares, std::move(limits), std::move(counts)});
}

Summary image(std::string_view tag, nb::handle pixels) {
  const Array array(pixels);
  const ReleasedGil released;
  return Summary::image(tag, array.view(),
                        {.scale = PixelScale::kUnit,
                         .bad_color = std::nullopt,
                         .gray_as_rgb = true,
                         .grid_columns = 8,
                         .exact_tag = true});
}

Summary encoded_image(std::string_view tag, const nb::bytes& file) {
  return Summary::encoded_image(tag, view_of(file), {.exact_tag = true});
}

Summary audio(std::string_view tag, nb::handle samples, int sample_rate) {
  const Array array(samples);
  const ReleasedGil released;
  return Summary::audio(tag, array.view(), sample_rate, {.exact_tag = true, .form = Form::kLegacy});
}

Summary text(std::string_view tag, std::string_view markdown) {
  return Summary::text(tag, markdown);
}

Summary pr_curve(std::string_view tag, nb::handle labels, nb::handle predictions, int thresholds,
                 nb::handle weights) {
  const Array truth(labels);
  const Array guesses(predictions);
  const Array weighting(weights);
  const ReleasedGil released;
  return Summary::pr_curve(tag, truth.view(), guesses.view(),
                           {.thresholds = thresholds, .weights = weighting.optional_view()});
}

Summary pr_curve_counts(std::string_view tag, const std::vector<std::vector<float>>& rows) {
  return Summary::pr_curve_counts(
      tag, {rows.at(0), rows.at(1), rows.at(2), rows.at(3), rows.at(4), rows.at(5)});
}

Summary mesh(std::string_view tag, nb::handle vertices, nb::handle colors, nb::handle faces,
             std::string config, bool numbered_tags) {
  const Array points(vertices);
  const Array paint(colors);
  const Array triangles(faces);
  const ReleasedGil released;
  return Summary::mesh(tag, points.view(),
                       {.faces = triangles.optional_view(),
                        .colors = paint.optional_view(),
                        .config = std::move(config),
                        .numbered_tags = numbered_tags});
}

using ChartTuple = std::tuple<std::string, std::vector<std::string>, bool>;

Summary custom_scalars(const std::vector<std::pair<std::string, std::vector<ChartTuple>>>& groups) {
  Layout layout;
  for (const auto& [name, charts] : groups) {
    layout.push_back({name});
    for (const auto& [title, tags, margin] : charts) {
      layout.back().charts.push_back({title, tags, margin});
    }
  }
  return Summary::custom_scalars(layout);
}

using Setting = std::variant<bool, double, std::string>;
using HParamTuple = std::tuple<std::string, Setting, std::vector<Setting>>;

std::vector<HParam> to_hparams(const std::vector<HParamTuple>& tuples) {
  const auto convert = [](const Setting& setting) {
    return std::visit([](const auto& held) { return HParamValue(held); }, setting);
  };
  std::vector<HParam> hparams;
  for (const auto& [name, value, domain] : tuples) {
    hparams.push_back({name, convert(value)});
    for (const auto& choice : domain) hparams.back().domain.push_back(convert(choice));
  }
  return hparams;
}

Summary hparams(const std::vector<HParamTuple>& tuples) {
  return Summary::hparams(to_hparams(tuples));
}

Summary hparams_experiment(const std::vector<HParamTuple>& tuples,
                           const std::vector<std::string>& metric_tags) {
  return Summary::hparams_experiment(to_hparams(tuples), metric_tags);
}

nb::bytes serialized(const Summary& summary) {
  return nb::bytes(summary.serialized().data(), summary.serialized().size());
}

nb::list warnings_of(const Summary& summary) {
  nb::list messages;
  for (const auto& warning : summary.warnings()) messages.append(to_str(warning.message));
  return messages;
}

}  // namespace

Summary tensor_scalar(std::string_view tag, double value, bool double_precision) {
  return double_precision ? Summary::tensor(tag, TensorView::of(value), {.plugin = "scalars"})
                          : Summary::scalar(tag, value, {}, Form::kTensor);
}

void bind_summary(nb::module_& module) {
  module.def("default_edges", summary::default_edges);
  nb::class_<Summary>(module, "Summary")
      .def("SerializeToString", serialized)
      .def("warnings", warnings_of)
      .def_static("described_scalar", described_scalar)
      .def_static("tensor_scalar", tensor_scalar)
      .def_static("tensor", tensor)
      .def_static("histogram", histogram)
      .def_static("histogram_counts", histogram_counts)
      .def_static("image", image)
      .def_static("encoded_image", encoded_image)
      .def_static("audio", audio)
      .def_static("text", text)
      .def_static("pr_curve", pr_curve, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
                  nb::arg().none())
      .def_static("pr_curve_counts", pr_curve_counts)
      .def_static("mesh", mesh, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
                  nb::arg())
      .def_static("custom_scalars", custom_scalars)
      .def_static("hparams", hparams)
      .def_static("hparams_experiment", hparams_experiment)
      .def_static("hparams_end", [] { return Summary::hparams_end(); });
}

}  // namespace tfeventd::python
