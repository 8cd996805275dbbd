// Lets the tests in tests/e2e/ compare the C++ calls with Python's libraries.
//
//   summary_probe CALL [KEY=VALUE...]
//
// An array is FILE;DTYPE;OFFSET;SHAPE;STRIDES. A builder's call prints the serialized summary.
#include <tfeventd/reader.h>
#include <tfeventd/writer.h>

#include <deque>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>

namespace {

using namespace tfeventd;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream in(text);
  for (std::string part; std::getline(in, part, separator);) parts.push_back(part);
  return parts;
}

template <class T>
std::vector<T> numbers(const std::string& text) {
  std::vector<T> all;
  for (const std::string& part : split(text, ',')) all.push_back(static_cast<T>(std::stod(part)));
  return all;
}

class Arguments {
 public:
  explicit Arguments(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      values_[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    }
  }

  bool has(const std::string& key) const { return values_.contains(key); }
  std::string text(const std::string& key) const { return has(key) ? values_.at(key) : ""; }
  int number(const std::string& key) const { return has(key) ? std::stoi(text(key)) : 0; }

  const std::string& file(const std::string& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return files_.emplace_back(bytes.str());
  }

  TensorView array(const std::string& key) {
    const std::vector<std::string> parts = split(text(key) + ';', ';');
    auto dtype = DType::kBool;
    while (name_of(dtype) != parts.at(1)) dtype = static_cast<DType>(static_cast<int>(dtype) + 1);
    return {file(parts[0]).data() + std::stoi(parts.at(2)), dtype, numbers<int64_t>(parts.at(3)),
            numbers<int64_t>(parts.at(4))};
  }

  std::optional<TensorView> optional_array(const std::string& key) {
    return has(key) ? std::optional(array(key)) : std::nullopt;
  }

 private:
  std::map<std::string, std::string> values_;
  std::deque<std::string> files_;
};

Summary build(const std::string& call, Arguments& given) {
  if (call == "tensor") return Summary::tensor("t", given.array("x"));
  if (call == "encoded_image") return Summary::encoded_image("t", given.file(given.text("path")));
  if (call == "histogram") {
    return Summary::histogram("t", given.array("x"),
                              {given.number("bins"), numbers<double>(given.text("edges")),
                               given.number("max_bins"), given.has("edges")});
  }
  if (call == "image") {
    const bool as_torch = given.has("as_torch");
    return Summary::image("t", given.array("x"),
                          {.scale = PixelScale::kUnit,
                           .channels_first = as_torch,
                           .gray_as_rgb = as_torch,
                           .grid_columns = as_torch ? 8 : 0,
                           .exact_tag = true});
  }
  if (call == "audio") {
    return Summary::audio(
        "t", given.array("x"), given.number("rate"),
        {.exact_tag = true, .form = given.has("as_torch") ? Form::kLegacy : Form::kTensor});
  }
  if (call == "pr_curve") {
    return Summary::pr_curve("t", given.array("labels"), given.array("x"),
                             {given.number("thresholds"), given.optional_array("weights")});
  }
  if (call == "mesh") {
    return Summary::mesh("t", given.array("x"),
                         {given.optional_array("faces"), given.optional_array("colors")});
  }
  if (call == "layout") {
    return Summary::custom_scalars({{"c", {{"l", {"a", "b"}}, {"m", {"v", "lo", "hi"}, true}}}});
  }
  if (call != "hparams") throw std::invalid_argument("no such call: " + call);
  const std::vector<HParam> hparams{{"optimizer", "adam", {"adam", "sgd"}}, {"lr", 0.5}};
  return Summary::merge({Summary::hparams_experiment(hparams, {"loss"}), Summary::hparams(hparams),
                         Summary::hparams_end()});
}

void print_hex(std::string_view bytes) {
  std::string hex = " x";
  for (const char byte : bytes) {
    for (const int shift : {4, 0})
      hex += "0123456789abcdef"[static_cast<uint8_t>(byte) >> shift & 15];
  }
  std::cout << hex;
}

template <class T>
void print_numbers(const std::vector<T>& row) {
  for (const double number : row) std::cout << ' ' << number;
}

// A line for each value: its kind, tag, step and wall time, then what it holds.
void print_values(const std::string& path) {
  std::cout << std::setprecision(17);
  for (Reader reader(path); const auto value = reader.next();) {
    std::cout << name_of(value->kind()) << ':';
    print_hex(value->tag());
    std::cout << ' ' << value->step() << ' ' << value->wall_time();
    const Kind kind = value->kind();
    if (kind == Kind::kScalar) std::cout << ' ' << value->as<double>();
    if (kind == Kind::kText) print_hex(value->as<std::string>());
    if (kind == Kind::kHistogram) print_numbers(value->as<Histogram>().counts);
    if (kind == Kind::kGraph) std::cout << ' ' << value->as<Graph>().nodes().size();
    if (kind == Kind::kImage) {
      for (const Image& image : value->as<std::vector<Image>>()) {
        std::cout << ' ' << image.width << ' ' << image.height;
        print_hex(image.encoded);
      }
    }
    if (kind == Kind::kAudio) {
      for (const Audio& clip : value->as<std::vector<Audio>>()) print_hex(clip.encoded);
    }
    if (kind == Kind::kPrCurve) {
      const auto [tp, fp, tn, fn, precision, recall] = value->as<PrCurve>();
      for (const auto& row : {tp, fp, tn, fn, precision, recall}) print_numbers(row);
    }
    std::cout << '\n';
  }
}

// Values that other writers get wrong, with refused calls in between.
void log_awkward(Writer& writer) {
  for (int step = 0; step < 2; ++step) {
    try {
      writer.image("refused", {1, 2}, step);
    } catch (const Error& error) {
      std::cerr << error.what() << '\n';
    }
    writer.histogram("partly finite", {1, std::stod("nan")}, step);
    writer.histogram("empty", std::vector<float>(), step);
    writer.histogram("huge", {1e30}, step);
    writer.scalar("labelled", 0.5, step, {"Name", "Words", {"a", "b"}});
    writer.tensor("float32", TensorView::of(0.5F), step);
    writer.tensor("bfloat16", TensorView::of(BFloat16{0x4974}), step);
    writer.tensor("float64", TensorView::of(0.5), step);
    writer.tensor("matrix", {std::vector<BFloat16>(4), {2, 2}}, step, {{.labels = {"c"}}});
    writer.table("table", {std::vector<std::string>{"a", "b", "c", "\xff"}, {2, 2}}, step);
  }
}

void log(const std::string& call, Arguments& given) {
  Options options;
  if (given.has("purge")) options.purge_step = given.number("purge");
  Writer writer = Writer::for_run(given.text("run"), options);
  if (call == "awkward") log_awkward(writer);
  if (call == "embedding") {
    writer.embedding(given.text("tag"), given.array("x"), given.number("step"),
                     {.labels = split(given.text("labels"), '|')});
  }
  for (const int step : numbers<int>(given.text("steps"))) {
    for (const std::string& tag : split(given.text("tags"), ',')) {
      writer.scalar(tag, given.number("value"), step);
    }
  }
  writer.close();
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  Arguments given(words);
  try {
    if (words.at(0) == "read") {
      print_values(given.text("path"));
    } else if (given.has("run")) {
      log(words[0], given);
    } else {
      std::cout << build(words[0], given).serialized();
    }
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
