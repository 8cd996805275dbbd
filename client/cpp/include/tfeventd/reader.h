#pragma once

#include <tfeventd/error.h>
#include <tfeventd/graph.h>
#include <tfeventd/values.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace tfeventd {

enum class Kind {
  kScalar,
  kHistogram,
  kImage,
  kAudio,
  kText,
  kPrCurve,
  kMesh,
  kHParams,
  kLayout,
  kGraph,   // Under the tag "__run_graph__".
  kTensor,  // Any other tensor.
  kOther,   // Metadata only.
};

// In words, such as "PR curve".
TFEVENTD_API std::string_view name_of(Kind kind);

// How a run has ended, as far as its files tell.
enum class RunState {
  kUnknown,  // Its writer marks no endings.
  kRunning,
  kSilent,  // It has no end, and has logged nothing for far longer than usual.
  kFinished,
  kFailed,  // By an exception or an exit status.
  kKilled,  // By a signal or a crash.
};

// In a word, such as "failed".
TFEVENTD_API std::string_view name_of(RunState state);

struct RunOutcome {
  RunState state = RunState::kUnknown;
  std::string cause;  // If it has failed or was killed. The first line says it in short.
};

// One tagged value of an event file, not yet decoded.
class TFEVENTD_API Value {
 public:
  const std::string& tag() const { return tag_; }
  int64_t step() const { return step_; }
  double wall_time() const { return wall_time_; }
  Kind kind() const { return kind_; }

  // Its own, or else that of the tag's first value.
  const Metadata& metadata() const { return metadata_; }

  // T is float, double, int64_t, Histogram, Image, Audio, std::string, PrCurve, Layout, Graph,
  // Tensor, or a std::vector of Image, Audio or HParam. The wrong one throws
  // Error::Code::kWrongType.
  template <class T>
  T as() const {
    T result{};
    decode(result);
    return result;
  }

 private:
  friend class Reader;

  void decode(float& out) const;
  void decode(double& out) const;
  void decode(int64_t& out) const;
  void decode(Histogram& out) const;
  void decode(Image& out) const;
  void decode(std::vector<Image>& out) const;
  void decode(Audio& out) const;
  void decode(std::vector<Audio>& out) const;
  void decode(std::string& out) const;
  void decode(PrCurve& out) const;
  void decode(std::vector<HParam>& out) const;
  void decode(Layout& out) const;
  void decode(Graph& out) const;
  void decode(Tensor& out) const;

  std::string tag_;
  int64_t step_ = 0;
  double wall_time_ = 0;
  Kind kind_ = Kind::kOther;
  Metadata metadata_;
  std::string serialized_;
};

template <class T>
struct Point {
  int64_t step = 0;
  double wall_time = 0;
  T value{};
};

struct ReaderOptions {
  // Told of damage, after which reading goes on. Default: a line on stderr.
  std::function<void(std::string_view)> on_warning{};
};

// Reads an event file, or the event files of a run's folder in order, whoever wrote them. It needs
// no daemon. For one thread at a time.
class TFEVENTD_API Reader {
 public:
  explicit Reader(const std::filesystem::path& path, ReaderOptions options = {});
  Reader(Reader&& other) noexcept;
  Reader& operator=(Reader&& other) noexcept;
  ~Reader();

  // Every value in turn, those that a resumed job abandoned included; nothing at the end.
  std::optional<Value> next();

  // The calls below each go through the files from the start, and leave next() where it is.

  RunOutcome outcome() const;

  // In order of first appearance.
  std::vector<std::string> tags() const;

  // Every scalar tag, in that order, with the points that read() would give.
  std::vector<std::pair<std::string, std::vector<Point<double>>>> scalars() const;

  // The points of one tag, without placeholders and what a resumed job abandoned. An unknown tag
  // throws.
  template <class T>
  std::vector<Point<T>> read(std::string_view tag) const {
    std::vector<Point<T>> points;
    for (const auto& row : rows({tag})) {
      points.push_back({row[0].step(), row[0].wall_time(), row[0].template as<T>()});
    }
    return points;
  }

  // The same for several tags, at the steps that all of them have.
  template <class... T, class... Tags>
  std::enable_if_t<(sizeof...(T) > 1 && sizeof...(T) == sizeof...(Tags)),
                   std::vector<Point<std::tuple<T...>>>>
  read(const Tags&... tags) const {
    std::vector<Point<std::tuple<T...>>> points;
    for (const auto& row : rows({std::string_view(tags)...})) {
      auto value = row.begin();
      points.push_back(
          {row[0].step(), row[0].wall_time(), std::tuple<T...>{(value++)->template as<T>()...}});
    }
    return points;
  }

 private:
  class Cursor;

  Cursor& cursor() const;
  std::vector<std::vector<Value>> rows(const std::vector<std::string_view>& tags) const;

  std::unique_ptr<Cursor> cursor_;
};

}  // namespace tfeventd
