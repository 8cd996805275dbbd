#include <future>

#include "bindings.h"
#include "gil.h"
#include "os/mutex.h"
#include "reading/log_directory.h"
#include "reading/marks.h"
#include "reading/run_table.h"
#include "reading/scalars.h"
#include "record/event_file_name.h"
#include "text/quote.h"

namespace tfeventd::python {
namespace {

using reading::Folder;
using PatternList = std::optional<std::vector<nb::bytes>>;

reading::Patterns patterns_of(const PatternList& given) {
  if (!given) return reading::Patterns();
  std::vector<std::string> patterns;
  for (const nb::bytes& pattern : *given) patterns.emplace_back(view_of(pattern));
  return reading::Patterns(patterns);
}

std::vector<bool> chosen_names(const std::vector<nb::bytes>& names, const PatternList& given) {
  const reading::Patterns patterns = patterns_of(given);
  std::vector<bool> chosen;
  chosen.reserve(names.size());
  for (const nb::bytes& name : names) chosen.push_back(patterns.match(std::string(view_of(name))));
  return chosen;
}

// One call's runs and patterns, and the warnings that the reader's threads leave for it.
class Request {
 public:
  Request(const nb::bytes& path, const PatternList& runs, const PatternList& tags)
      : choice{patterns_of(runs), patterns_of(tags)} {
    const std::filesystem::path top = view_of(path);
    const ReleasedGil released;
    folders = reading::list_folders(top, {.skipped = std::bind_front(&Request::tell, this)});
    if (folders.empty()) listener.warn("there is no event file under " + as_in_python(top));
    std::erase_if(folders, std::bind_front(&Request::is_unreadable, this));
  }

  nb::list finish() {
    choice.runs.warn_of_unused("no run matches ", listener);
    choice.tags.warn_of_unused("no tag matches ", listener);
    const os::Lock lock(mutex_);
    nb::list messages;
    for (const std::string& message : warnings_) messages.append(to_str(message));
    return messages;
  }

  const reading::Choice choice;
  const reading::Listener listener = reading::warning_listener([this](const std::string& message) {
    const os::Lock lock(mutex_);
    warnings_.push_back(message);
  });
  std::vector<Folder> folders;

 private:
  static std::string as_in_python(const std::string& name) {
    return '\'' + text::printable(name) + '\'';
  }

  void tell(const reading::Skipped& skipped) const {
    using enum reading::Skipped::Kind;
    const std::string cause = " is left out: " + skipped.cause.message();
    if (skipped.kind == kUnreadable) listener.warn(as_in_python(skipped.path) + cause);
    if (skipped.kind == kNoFile && record::is_event_file_name(skipped.path.filename().native())) {
      listener.warn("the file " + as_in_python(skipped.path.filename()) + " of the run " +
                    as_in_python(skipped.folder) + cause);
    }
  }

  bool is_unreadable(const Folder& run) const {
    try {
      reading::check_access(run);
      return false;
    } catch (const Error& error) {
      if (run.name == ".") throw;
      listener.warn("the run " + as_in_python(run.name) + " is left out: " + error.what());
      return true;
    }
  }

  os::Mutex mutex_;
  std::vector<std::string> warnings_ GUARDED_BY(mutex_);
};

nb::bytes as_bytes(const std::string& run) {
  return nb::bytes(run.data(), run.size());
}

nb::list sub_runs_below(const nb::bytes& path) {
  const std::filesystem::path top = view_of(path);
  std::vector<std::pair<std::string, bool>> runs;
  if (std::error_code unknown; std::filesystem::is_directory(top, unknown)) {
    const ReleasedGil released;
    for (const Folder& run : reading::list_folders(top, {}, {.follows_links = false})) {
      if (run.name == "." || run.event_files.empty()) continue;
      runs.emplace_back(run.name, reading::run_at(run.name, reading::way_to_parent(run)) == ".");
    }
  }
  nb::list found;
  for (const auto& [name, is_sub_run] : runs)
    found.append(nb::make_tuple(as_bytes(name), is_sub_run));
  return found;
}

template <class T>
nb::bytes bytes_of(const std::vector<T>& items) {
  return nb::bytes(items.data(), items.size() * sizeof(T));
}

// In pieces, each of which frees as much as it adds.
void hand_over(const Folder& run, reading::Curve& curve, nb::handle add) {
  constexpr size_t kPiecePoints = 4096;
  const nb::bytes name = as_bytes(run.name);
  const nb::object tag = to_str(curve.tag);
  while (!curve.points.empty()) {
    const size_t size = std::min(curve.points.size(), kPiecePoints);
    std::vector<int64_t> steps(size);
    std::vector<double> wall_times(size);
    std::vector<double> values(size);
    for (size_t i = 0; i < size; ++i, curve.points.pop_front()) {
      steps[i] = curve.points.front().step;
      wall_times[i] = curve.points.front().wall_time;
      values[i] = curve.points.front().value;
    }
    add(name, tag, bytes_of(steps), bytes_of(wall_times), bytes_of(values));
  }
}

// A few runs at a time: enough for the threads, and few enough for their memory to be used again.
// The next are read while Python takes these.
nb::list read_scalars(const nb::bytes& path, const PatternList& runs, const PatternList& tags,
                      nb::handle add) {
  constexpr uint64_t kBytesAtOnce = 16 << 20;
  Request request(path, runs, tags);
  const std::vector<const Folder*> chosen =
      reading::chosen_runs(request.folders, request.choice.runs);
  std::span rest(chosen);
  const auto read_more = [&] {
    size_t count = 0;
    for (uint64_t bytes = 0; count < rest.size() && bytes < kBytesAtOnce;)
      bytes += rest[count++]->event_bytes();
    // Where no thread can be made, this defers the work to get().
    return std::async([&request, some = rest.first(count)] {
      return reading::read_scalars(some, request.choice.tags, request.listener);
    });
  };
  for (auto next = read_more(); !rest.empty();) {
    std::vector<std::vector<reading::Curve>> curves;
    {
      const ReleasedGil released;
      curves = next.get();
    }
    const std::span done = std::exchange(rest, rest.subspan(curves.size()));
    if (!rest.empty()) next = read_more();
    for (size_t run = 0; run < curves.size(); ++run) {
      for (reading::Curve& curve : curves[run]) hand_over(*done[run], curve, add);
    }
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return request.finish();
}

nb::object to_python(const HParamValue& cell) {
  if (const auto* text = std::get_if<std::string>(&cell.held)) return to_str(*text);
  if (const auto* truth = std::get_if<bool>(&cell.held)) return nb::bool_(*truth);
  return nb::float_(std::get<double>(cell.held));
}

nb::tuple read_runs(const nb::bytes& path, const PatternList& runs, const PatternList& tags,
                    bool min_max) {
  Request request(path, runs, tags);
  reading::RunTable table;
  {
    const ReleasedGil released;
    table = reading::read_run_table(request.folders, request.choice, min_max, request.listener);
  }
  nb::list names;
  for (const auto& row : table.rows) names.append(as_bytes(row.run));
  nb::dict columns;
  for (size_t column = 0; column < table.columns.size(); ++column) {
    nb::list cells;
    for (const auto& row : table.rows) {
      const auto cell = row.cells.find(column);
      cells.append(cell == row.cells.end() ? nb::none() : to_python(cell->second));
    }
    columns[to_str(table.columns[column])] = cells;
  }
  return nb::make_tuple(names, columns, request.finish());
}

}  // namespace

void bind_reading(nb::module_& module) {
  const auto given = nb::arg();
  const auto or_none = nb::arg().none();
  module.def("sub_runs_below", sub_runs_below);
  module.def("chosen_names", chosen_names, given, or_none);
  module.def("read_scalars", read_scalars, given, or_none, or_none, given);
  module.def("read_runs", read_runs, given, or_none, or_none, given);
}

}  // namespace tfeventd::python
