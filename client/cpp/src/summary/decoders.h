// Each of these stands beside its encoder, or in tensor_decoder.cc or value.cc. They throw
// Malformed.
#pragma once

#include <tfeventd/graph.h>
#include <tfeventd/values.h>

#include <vector>

#include "summary/message.h"

namespace tfeventd::summary {

Shape decode_shape(const Message& shape);
Tensor decode_tensor(const Message& tensor);
Layout decode_layout(const Message& layout);
Graph decode_graph(const Message& graph_def);

// Of a summary's value, in its legacy or its tensor form.
Histogram decode_histogram(const Message& value);
std::vector<Image> decode_images(const Message& value);
std::vector<Audio> decode_clips(const Message& value);
Tensor decode_strings(const Message& value, size_t at_least = 0);

// A run's values, or an experiment's names and domains, from an HParamsPluginData.
std::vector<HParam> decode_hparams(const Message& plugin_data);
// Those that an experiment names as the metrics of its own run.
std::vector<std::string> decode_metric_tags(const Message& plugin_data);

}  // namespace tfeventd::summary
