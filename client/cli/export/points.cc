#include <algorithm>
#include <array>

#include "cli/export/exports.h"
#include "cli/export/media_folder.h"
#include "cli/export/turns.h"
#include "cli/row_format.h"
#include "reading/event_reader.h"
#include "reading/in_parallel.h"
#include "summary/decoders.h"

namespace tfeventd::cli {
namespace {

using reading::Reading;
using summary::Message;

// The columns that all kinds start with.
enum Column : size_t { kRun, kTag, kStep, kWallTime, kOwn };

// A table's cells are joined by tabs, and its rows by line ends.
std::string text_of(const Message& value) {
  const Tensor tensor = summary::decode_strings(value);
  const auto width = static_cast<size_t>(tensor.shape.size() > 1 ? tensor.shape.back() : 1);
  std::string text;
  for (size_t i = 0; i < tensor.strings.size(); ++i) {
    text.append(i == 0 ? "" : i % width == 0 ? "\n" : "\t").append(tensor.strings[i]);
  }
  return text;
}

// Prints the points of one run.
class RunPrinter {
 public:
  RunPrinter(const Folder& run, const Source& source, const RowFormat& format,
             const std::string& into, Output& out)
      : run_(run.name),
        reader_(run, source.choice.tags, source.listener),
        format_(format),
        files_(reading::nested_run(into, run.name)),
        out_(out) {}

  void print_all(Kind kind, void (RunPrinter::*print)(const Reading&)) {
    while (const Reading* reading = reader_.next_value()) {
      if (reading->series->kind != kind || !reading->is_point()) continue;
      try {
        (this->*print)(*reading);
      } catch (const summary::Malformed& error) {
        reader_.warn_once(*reading->series, reading->step, "cannot be read", error.what());
      } catch (const std::bad_alloc&) {
        reader_.reject_as_too_large();
      }
    }
  }

  void scalar(const Reading& reading) {
    if (!reading.number) return reader_.warn_of_no_number(*reading.series, reading.step);
    std::string& row = begin_row(reading);
    format_.append_real(row, *reading.number);
    row += format_.end();
  }

  void text(const Reading& reading) {
    const std::string cell = format_.text(text_of(Message(reading.value->serialized)));
    out_.buffer().reserve(out_.buffer().size() + cell.size() + 4096);  // Or leave half a row.
    begin_row(reading).append(cell).append(format_.end());
  }

  // As TensorBoard does, the old form loses its empty ends and reaches from its least value to its
  // greatest.
  void histogram(const Reading& reading) {
    Histogram histogram = summary::decode_histogram(Message(reading.value->serialized));
    const std::vector<double>& counts = histogram.counts;
    if (histogram.limits.size() < counts.size()) throw summary::Malformed("a bucket has no limit");
    size_t first = 0;
    size_t end = counts.size();
    if (reading.value->form == summary::StoredValue::Form::kHistogram) {
      while (first < end && counts[first] <= 0) ++first;
      while (first < end && counts[end - 1] <= 0) --end;
    }
    for (size_t i = first; i < end; ++i) {
      std::string& row = begin_row(reading);
      format_.append_real(row, i == first ? histogram.min : histogram.limits[i - 1]);
      format_.append_real(row += format_.start(kOwn + 1),
                          i + 1 == end ? histogram.max : histogram.limits[i]);
      format_.append_real(row += format_.start(kOwn + 2), counts[i]);
      row += format_.end();
    }
  }

  void images(const Reading& reading) {
    for (const Image& image : summary::decode_images(Message(reading.value->serialized)))
      save(reading, image.encoded);
  }

  void audio(const Reading& reading) {
    for (const Audio& clip : summary::decode_clips(Message(reading.value->serialized)))
      save(reading, clip.encoded);
  }

 private:
  void save(const Reading& reading, std::string_view contents) {
    const std::string path = files_.save(reading.series->tag, reading.step, contents);
    begin_row(reading).append(format_.text(path)).append(format_.end());
  }

  // Up to the first cell of the kind's own.
  std::string& begin_row(const Reading& reading) {
    if (reading.series->index >= row_starts_.size()) row_starts_.resize(reading.series->index + 1);
    std::string& start = row_starts_[reading.series->index];
    if (start.empty()) {
      start = format_.start(kRun) + format_.name(run_) + format_.start(kTag) +
              format_.name(reading.series->tag) + format_.start(kStep);
    }
    // The names of these columns are short.
    std::array<char, 4 * RowFormat::kNumberBytes> rest;
    char* end = RowFormat::put_integer(rest.data(), reading.step);
    end = format_.put_time(RowFormat::put(end, format_.start(kWallTime)), reading.wall_time);
    end = RowFormat::put(end, format_.start(kOwn));
    return out_.buffer().append(start).append(rest.data(), static_cast<size_t>(end - rest.data()));
  }

  const std::string& run_;
  reading::ValueReader reader_;
  const RowFormat& format_;
  MediaFolder files_;
  Output& out_;
  std::vector<std::string> row_starts_;  // By series.
};

// Spelling the numbers takes most of the time. The output is the same as from one thread.
void print_in_parallel(std::span<const Folder* const> runs, Output& out, const auto& print) {
  out.flush();
  Turns turns;
  reading::in_parallel(runs.size(), [&](size_t index) {
    try {
      try {
        Output own = out.behind([&] { turns.await(index); });
        print(runs[index], own);
        own.flush();
      } catch (const std::exception&) {
        turns.await(index);
        turns.pass(true);
        throw;
      }
      turns.pass(false);
    } catch (const Turns::CalledOff&) {  // NOLINT(bugprone-empty-catch): another has the error.
    }
    return index;
  });
}

struct What {
  std::string_view name;
  Kind kind;
  std::vector<std::string> own_columns;
  void (RunPrinter::*print)(const Reading&);
};

}  // namespace

void export_points(const ExportCommand& command, const Source& source, Output& out) {
  const std::vector<What> kinds{
      {"scalars", Kind::kScalar, {"value"}, &RunPrinter::scalar},
      {"text", Kind::kText, {"text"}, &RunPrinter::text},
      {"histograms", Kind::kHistogram, {"low", "high", "count"}, &RunPrinter::histogram},
      {"images", Kind::kImage, {"file"}, &RunPrinter::images},
      {"audio", Kind::kAudio, {"file"}, &RunPrinter::audio},
  };
  const What& what = *std::ranges::find(kinds, command.what, &What::name);
  std::vector<std::string> columns{"run", "tag", "step", "wall_time"};
  columns.insert(columns.end(), what.own_columns.begin(), what.own_columns.end());
  const RowFormat format(RowFormat::style_named(command.format), prints_to_terminal(), columns);
  out.buffer() += format.header();
  const auto print = [&](const Folder* run, Output& into) {
    RunPrinter(*run, source, format, command.into, into).print_all(what.kind, what.print);
  };
  if (what.kind == Kind::kScalar && source.runs.size() > 1) {
    return print_in_parallel(source.runs, out, print);
  }
  for (const Folder* run : source.runs) print(run, out);
}

}  // namespace tfeventd::cli
