#pragma once

#include <tfeventd/embedding.h>
#include <tfeventd/error.h>
#include <tfeventd/graph.h>
#include <tfeventd/options.h>
#include <tfeventd/summary.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tfeventd {

// Seconds since 1970; without a value, the time of the call.
using WallTime = std::optional<double>;

// Logs to one run. Once a logging call has returned, its event survives the death of the job or of
// the daemon. Any number of threads may call one writer, and a forked child may go on using it.
// Failures throw Error and leave the writer usable.
class TFEVENTD_API Writer {
 public:
  // A run under the daemon's log directory, such as "resnet/lr-0.1".
  static Writer for_run(std::string_view name, Options options = {});

  // Any directory of the user's.
  static Writer for_directory(const std::filesystem::path& directory, Options options = {});

  // With kNew, the run goes on in a new event file: for a tool that follows only the files that
  // are newer than itself.
  enum class File { kCurrent, kNew };
  static Writer for_directory(const std::filesystem::path& directory, Options options, File file);

  // For a sub-run, as Python's add_scalars() makes them. `parent` is the way from its folder up to
  // its parent's, such as ".." or "../..". A Python writer that resumes the parent purges it too.
  static Writer for_run(std::string_view name, Options options, std::string_view parent);
  static Writer for_directory(const std::filesystem::path& directory, Options options, File file,
                              std::string_view parent);

  // With kUnmarked, the run is not told how this job ends: for a tool that copies others' events.
  enum class End { kMarked, kUnmarked };
  static Writer for_run(std::string_view name, Options options, std::string_view parent, End end);
  static Writer for_directory(const std::filesystem::path& directory, Options options, File file,
                              std::string_view parent, End end);

  Writer(Writer&& other) noexcept;
  Writer& operator=(Writer&& other) noexcept;

  // Closes the writer; what close() would throw becomes a warning.
  ~Writer();

  // Logs one point, as a float32. While the daemon keeps up, this allocates nothing. In a job that
  // logs in bursts, one or two calls of each may make a system call, to wake the daemon.
  void scalar(std::string_view tag, double value, int64_t step, WallTime wall_time = {});

  // The same, but logs nothing and returns false where scalar() might wait: for room in the
  // backlog, or for another thread that copies a large event or forks.
  bool try_scalar(std::string_view tag, double value, int64_t step, WallTime wall_time = {});

  // Logs the summary's values as one event, and gives each of its warnings once.
  void log(const Summary& values, int64_t step, WallTime wall_time = {});
  void log(const Collection& collection, int64_t step, WallTime wall_time = {});

  // Each of these builds the Summary of the same name and logs it. (The first is a template so
  // that a last argument of {} means a wall time.)
  template <class = void>
  void scalar(std::string_view tag, double value, int64_t step, const Metadata& metadata) {
    log(Summary::scalar(tag, value, metadata), step);
  }
  void scalar(std::string_view tag, const TensorView& value, int64_t step,
              const Metadata& metadata = {});
  void scalars(const std::vector<std::string>& tags, const TensorView& values, int64_t step);
  void tensor(std::string_view tag, const TensorView& values, int64_t step,
              const TensorOptions& options = {});
  void histogram(std::string_view tag, const TensorView& values, int64_t step,
                 const HistogramOptions& options = {});
  void histogram_counts(std::string_view tag, const Histogram& histogram, int64_t step);
  void image(std::string_view tag, const TensorView& pixels, int64_t step,
             const ImageOptions& options = {});
  void encoded_image(std::string_view tag, std::string_view file, int64_t step,
                     const ImageOptions& options = {});
  void audio(std::string_view tag, const TensorView& samples, int sample_rate, int64_t step,
             const AudioOptions& options = {});
  void text(std::string_view tag, std::string_view text, int64_t step,
            const Metadata& metadata = {});
  void table(std::string_view tag, const TensorView& cells, int64_t step,
             const Metadata& metadata = {});
  void pr_curve(std::string_view tag, const TensorView& labels, const TensorView& predictions,
                int64_t step, const PrCurveOptions& options = {});
  void pr_curve_counts(std::string_view tag, const PrCurve& curve, int64_t step);
  void mesh(std::string_view tag, const TensorView& vertices, int64_t step,
            const MeshOptions& options = {});
  void custom_scalars(const Layout& layout);

  // Gives this run its row in the HParams table, which later scalars update. Metric tags or a
  // domain also fix the table's columns, as Summary::hparams_experiment() does.
  void hparams(const std::vector<HParam>& hparams,
               const std::vector<std::string>& metric_tags = {});

  void graph(const Graph& graph, WallTime wall_time = {});

  // [N, D] vectors for the projector, of any size. They go to STEP/TAG/ in the run's folder.
  void embedding(std::string_view tag, const TensorView& vectors, int64_t step,
                 const EmbeddingOptions& options = {});

  // The same under a step that is a name, such as "final".
  void named_embedding(std::string_view tag, const TensorView& vectors, std::string_view step,
                       const EmbeddingOptions& options = {});

  // These take serialized messages, which the daemon checks. If it refuses one, there is a warning
  // at once, and the next flush(), sync() or close() throws.
  void summary(std::string_view serialized_summary, int64_t step, WallTime wall_time = {});
  void event(std::string_view serialized_event);
  void graph(std::string_view serialized_graph_def, WallTime wall_time = {});

  // Is to summary() what try_scalar() is to scalar().
  bool try_summary(std::string_view serialized_summary, int64_t step, WallTime wall_time = {});

  // As summary(), for a message that is `head` and then `body`. That spares a large body a copy.
  void split_summary(std::string_view head, std::string_view body, int64_t step,
                     WallTime wall_time = {});

  // Throws if an event of this size is over the daemon's limit, so that it need not be built.
  void check_event_size(uint64_t bytes) const;

  // Writes a file under the run's folder, which appears whole or not at all. `next_piece` gives the
  // contents piece by piece, each valid until it is called again, and an empty piece at the end.
  void side_file(std::string_view path, const std::function<std::string_view()>& next_piece);

  // Adds `text` to the end of a file under the run's folder, atomically, unless it is there
  // already.
  void append_to_side_file(std::string_view path, std::string_view text);

  // Waits until everything logged so far is in the file.
  void flush();

  // Like flush() while the disk keeps up. Once a write has taken over 100 ms, or while the daemon
  // is away, it returns false without waiting.
  bool flush_unless_lagging();

  // Like flush(), for a loop that calls it at every step. On a slow disk it waits only now and
  // then, for 4% of the process's time. It returns false without waiting otherwise, and while the
  // disk is failing or the daemon is away; and gives up after 2 s without progress.
  bool flush_within_budget();

  // Waits until everything logged so far would survive a power cut.
  void sync();

  // Logs how the job has ended, where closing and the process's exit would not tell. It does not
  // wait, and the writer stays open. A writer's first death stands. The cause's first line should
  // sum it up; its secrets are blanked, and it is cut to 8,000 bytes.
  enum class Ending { kFinished, kFailed, kKilled };
  void end(Ending ending, std::string_view cause = "");

  // Flushes and lets go of the run. The writer is closed even if this throws; closing twice is
  // fine.
  void close();

  // Closes it in any case, but waits only as flush_unless_lagging() does. The rest stays in the
  // backlog, which the process's exit waits for.
  void close_unless_lagging();

  // How many events WhenFull::kDrop has dropped.
  uint64_t dropped() const;

  // Gives `message` to Options::on_warning, unless this writer has warned under `key` before.
  void warn_once(std::string_view key, std::string_view message);

 private:
  class State;

  explicit Writer(std::unique_ptr<State> state);
  State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace tfeventd
