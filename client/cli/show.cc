#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>

#include "cli/output.h"
#include "cli/source.h"
#include "cli/state_cell.h"
#include "reading/run_table.h"
#include "text/quote.h"

namespace tfeventd::cli {
namespace {

using reading::Job;
using reading::RunSummary;

// Gives the lines of a part of the page: all, or no more than so many.
using Part = std::function<Lines(size_t most)>;

std::string more_words(size_t count, std::string_view noun) {
  return "… " + counted(count, noun) + " (`| less` shows all)";
}

Lines first_lines(Lines lines, size_t most, std::string_view noun) {
  if (lines.size() <= most) return lines;
  const size_t left_out = lines.size() - (most - 1);
  lines.resize(most - 1);
  lines.push_back(more_words(left_out, noun));
  return lines;
}

// The first line is a heading, and stays.
Lines last_lines(Lines lines, size_t most, std::string_view noun) {
  if (lines.size() <= most) return lines;
  const size_t left_out = lines.size() - (most - 1);
  lines.erase(lines.begin() + 2, lines.begin() + 1 + static_cast<ptrdiff_t>(left_out));
  lines[1] = more_words(left_out, noun);
  return lines;
}

std::string headline(const RunSummary& run, const Screen& screen) {
  std::string line =
      run.name == "." ? "" : without_middle(name_cell(run.name), screen.columns / 3) + ": ";
  line += state_cell(run.ending.state_at(reading::wall_time_now()), screen);
  if (const auto step = run.last_step()) line += ", last step " + std::to_string(*step);
  if (run.last_time > 0) line += ", " + age_of(run.last_time) + " ago";
  return line;
}

// A row for each way in which its processes died.
Rows rows_of_job(const Job& job, size_t number, const Screen& screen) {
  reading::Span time = job.points;
  time.take_in(job.opened);
  std::vector<const Job::End*> deaths;
  for (const Job::End& end : job.ends) {
    time.take_in(end.time);
    const auto is_alike = [&](const Job::End* other) {
      return reading::first_line_of(other->cause) == reading::first_line_of(end.cause);
    };
    if (end.state != RunState::kFinished && std::ranges::none_of(deaths, is_alike)) {
      deaths.push_back(&end);
    }
  }
  const reading::Ending ending = reading::ending_of(job);
  Rows rows{{std::to_string(number), time.is_known() ? local_time(time.start) : "-",
             time.is_known() ? rounded_seconds(time.end - time.start) : "-",
             job.lowest_step > job.highest_step
                 ? "-"
                 : std::to_string(job.lowest_step) + " to " + std::to_string(job.highest_step),
             state_cell(ending.state_at(reading::wall_time_now()), screen),
             text::printable(ending.first_line())}};
  for (const Job::End* end : deaths) {
    const std::string_view cause = reading::first_line_of(end->cause);
    if (cause == ending.first_line()) continue;
    rows.push_back({"", "", "", "", state_cell(end->state, screen), text::printable(cause)});
  }
  return rows;
}

Part jobs_part(const RunSummary& run, const Screen& screen) {
  Rows rows{{"JOB", "BEGAN", "TOOK", "STEPS", "STATE", ""}};
  size_t number = 0;
  for (const Job& job : run.jobs) {
    if (!job.latest_value && job.ends.empty() && !job.marks_end) continue;
    std::ranges::move(rows_of_job(job, ++number, screen), std::back_inserter(rows));
  }
  const size_t taken = Alignment(rows).start_of(5);
  for (auto& row : rows) row[5] = without_end(row[5], std::max(screen.columns, taken + 8) - taken);
  const Lines lines = number == 0 ? Lines() : aligned_lines(rows);
  return [lines](size_t most) { return last_lines(lines, most, "earlier row"); };
}

// Keeps the user's own frames and the innermost, of a traceback as Python prints it.
Lines without_libraries(const Lines& lines) {
  const auto is_frame = [](const std::string& line) { return line.starts_with("  File \""); };
  const auto innermost = std::ranges::find_if(lines | std::views::reverse, is_frame).base();
  Lines kept;
  bool is_left_out = false;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const bool was_left_out = is_left_out;
    if (!line->starts_with("    ")) {
      is_left_out = is_frame(*line) && line + 1 != innermost &&
                    line->find("/lib/python") != std::string::npos;
    }
    if (!is_left_out) kept.push_back(*line);
    if (is_left_out && !was_left_out) kept.emplace_back("  … in libraries");
  }
  return kept;
}

// That of the run's death or else of the latest that it has got over.
Part cause_part(const RunSummary& run, const Screen& screen) {
  reading::Ending death = run.ending;
  for (const Job& job : run.jobs | std::views::reverse) {
    if (!death.has_died()) death = reading::ending_of(job);
  }
  Lines lines;
  for (const auto line : std::views::split(std::string_view(death.cause), '\n')) {
    lines.push_back(text::printable({line.begin(), line.end()}));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (!lines.empty() && !run.ending.has_died()) lines[0].insert(0, "Earlier: ");
  return [lines, screen](size_t most) {
    Lines shown = last_lines(lines.size() > most ? without_libraries(lines) : lines, most, "line");
    // The message may wrap once, for which the page leaves a row.
    for (std::string& line : shown) {
      line = without_middle(line, screen.columns * (&line == shown.data() ? 2 : 1));
    }
    return shown;
  };
}

std::string setting_words(const HParam& setting) {
  const auto& held = setting.value.held;
  std::string words = name_cell(setting.name) + '=';
  if (const auto* number = std::get_if<double>(&held)) words += rounded(*number);
  if (const auto* truth = std::get_if<bool>(&held)) words += *truth ? "true" : "false";
  if (const auto* value = std::get_if<std::string>(&held)) words += name_cell(*value);
  return words;
}

Part settings_part(const RunSummary& run, const Screen& screen) {
  const size_t columns = screen.columns == Screen::kEndless ? 100 : screen.columns;
  Lines lines;
  for (const auto* settings : {&run.hparams, &run.text_settings}) {
    for (const HParam& setting : *settings) {
      const std::string words = without_middle(setting_words(setting), screen.columns);
      if (lines.empty() || columns_taken(lines.back()) + 2 + columns_taken(words) > columns) {
        lines.push_back(words);
      } else {
        lines.back() += "  " + words;
      }
    }
  }
  return [lines](size_t most) { return first_lines(lines, most, "more line"); };
}

Part scalars_part(const RunSummary& run, const Screen& screen) {
  Rows rows{{"TAG", "LAST", "STEP", "LEAST", "STEP", "GREATEST", "STEP"}};
  if (run.first_nan() != nullptr) rows[0].emplace_back("NAN FROM");
  for (const reading::TagSummary& tag : run.tags) {
    rows.push_back({name_cell(tag.tag), rounded(tag.last), std::to_string(tag.step),
                    rounded(tag.min), std::to_string(tag.min_step), rounded(tag.max),
                    std::to_string(tag.max_step)});
    if (tag.first_nan) rows.back().push_back(std::to_string(tag.first_nan->step));
  }
  const Alignment whole(rows);
  const size_t others = whole.start_of(rows[0].size()) - whole.start_of(1);
  for (auto& row : rows) {
    row[0] = without_middle(row[0], std::max(screen.columns, others + 12) - others);
  }
  const Lines lines = run.tags.empty() ? Lines() : aligned_lines(rows);
  return [lines](size_t most) { return first_lines(lines, most, "more tag"); };
}

// The cause may take half of the screen, and more if the others leave it.
std::string page_of(const RunSummary& run, const Screen& screen) {
  constexpr size_t kRowsAround = 6;
  constexpr size_t kFewestRows = 17;  // So that each part gets three.
  const size_t room = std::max(screen.rows, kRowsAround + kFewestRows) - kRowsAround;
  const std::array parts{jobs_part(run, screen), settings_part(run, screen),
                         scalars_part(run, screen)};
  std::vector<size_t> wants(parts.size());
  std::ranges::transform(parts, wants.begin(),
                         [](const Part& part) { return part(Screen::kEndless).size(); });
  const size_t wanted = std::reduce(wants.begin(), wants.end());
  const Lines cause = cause_part(run, screen)(room - std::min(wanted, (room + 1) / 2));
  const std::vector<size_t> shares = fair_shares(wants, room - cause.size());

  std::string page = headline(run, screen) + '\n';
  for (const Lines& lines :
       {parts[0](shares[0]), cause, parts[1](shares[1]), parts[2](shares[2])}) {
    if (!lines.empty()) page += '\n' + joined(lines);
  }
  return page;
}

}  // namespace

void execute(const ShowCommand& command, Report& report) {
  const Source source(command.selection, report);
  report.begin_progress("reading", event_bytes(source.runs));
  const std::vector<RunSummary> runs = reading::read_whole_runs(
      source.folders, source.choice, source.listener, {.jobs = true, .text_settings = true});
  report.end_progress();
  warn_of_typos(source.choice, source.listener);
  if (runs.empty()) throw std::runtime_error("there is no such run: `tfeventctl ls` lists them");
  if (runs.size() > 1 && runs[0].name != ".") {
    throw std::runtime_error("there are " + counted(runs.size(), "run") +
                             ": give the folder of one, or choose it as with --run " +
                             text::quote(runs[0].name));
  }
  print(page_of(runs[0], Screen::now()));
}

}  // namespace tfeventd::cli
