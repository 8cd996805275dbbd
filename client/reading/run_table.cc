#include "reading/run_table.h"

#include <algorithm>
#include <set>

#include "reading/marks.h"
#include "text/utf8.h"

namespace tfeventd::reading {
namespace {

constexpr std::string_view kStateColumn = "state";

// A folder's summary, and its place among the others.
struct Node {
  RunSummary summary;
  Node* parent = nullptr;  // The nearest run above it.
  std::vector<Node*> children;
  Node* row = nullptr;  // Itself, or the run above that it is a part of.

  // Of a node that is its own row.
  std::vector<TagSummary> metrics;
  std::map<std::string, size_t> metric_index;
};

// "a/b" for "a/b/c", "." for "a", and nothing for ".".
std::optional<std::string> folder_above(const std::string& name) {
  if (name == ".") return std::nullopt;
  const size_t slash = name.rfind('/');
  return slash == std::string::npos ? "." : name.substr(0, slash);
}

std::string path_below(const Node& outer, const Node& inner) {
  const std::string& above = outer.summary.name;
  return above == "." ? inner.summary.name : inner.summary.name.substr(above.size() + 1);
}

// A chosen run's row needs the folders below it.
std::vector<const Folder*> runs_to_read(const std::vector<Folder>& folders,
                                        const std::set<std::string>& chosen) {
  std::vector<const Folder*> needed;
  for (const Folder& folder : folders) {
    std::optional<std::string> name = folder.name;
    while (name && !chosen.contains(*name)) name = folder_above(*name);
    if (name && !folder.event_files.empty()) needed.push_back(&folder);
  }
  return needed;
}

void link_to_parents(std::vector<Node>& nodes) {
  std::map<std::string, Node*> by_name;
  for (Node& node : nodes) {
    std::optional<std::string> name = folder_above(node.summary.name);
    while (name && !by_name.contains(*name)) name = folder_above(*name);
    if (name) node.parent = by_name[*name];
    if (name) node.parent->children.push_back(&node);
    by_name[node.summary.name] = &node;
  }
}

// add_hparams() makes a folder with a whole session and one point for each metric.
bool is_of_add_hparams(const RunSummary& run) {
  return run.has_session && run.has_session_end && run.has_only_single_points;
}

// add_scalars() makes a folder for each curve. Ours say so. Others are named after their only tag:
// "loss_val" in PyTorch and "loss/val" in tensorboardX, which puts "_" for each special character
// in the tag but not in the folder.
bool is_of_add_scalars(const Node& node, std::string_view path) {
  const RunSummary& run = node.summary;
  if (run_at(run.name, run.way_to_parent) == node.parent->summary.name) return true;
  if (!run.only_tag) return false;
  std::string_view tag = *run.only_tag;
  while (tag.ends_with('/')) tag.remove_suffix(1);
  for (const char letter : tag) {
    if (path.empty()) return false;
    const bool may_differ =
        (letter == '_' || letter == '/') && std::isalnum(static_cast<unsigned char>(path[0])) == 0;
    if (!may_differ && letter != path[0]) return false;
    path.remove_prefix(may_differ ? std::max<size_t>(text::utf8_character_bytes(path), 1) : 1);
  }
  return path.starts_with('_') || path.starts_with('/');
}

// A job that tries several settings with one writer has a row for each. Else they are the run's.
void adopt_hparams(Node& run) {
  std::vector<Node*> sessions;
  for (Node* child : run.children) {
    if (child->summary.has_session) sessions.push_back(child);
  }
  if (sessions.empty()) return;
  const std::vector<HParam>& settings =
      (run.summary.has_session ? &run : sessions[0])->summary.hparams;
  if (!std::ranges::all_of(sessions, [&](const Node* session) {
        return is_of_add_hparams(session->summary) && session->summary.hparams == settings;
      })) {
    return;
  }
  for (Node* session : sessions) session->row = &run;
  run.summary.hparams = sessions[0]->summary.hparams;
  run.summary.has_session = true;
}

// Where a run and its part have the same tag, the later point is the last. An earlier one in the
// part is a placeholder, as add_hparams() is given at the start, and no extreme.
void add_metric(Node& row, const std::string& name, const TagSummary& tag) {
  const auto [entry, is_new] = row.metric_index.try_emplace(name, row.metrics.size());
  if (is_new) row.metrics.push_back(tag);
  TagSummary& metric = row.metrics[entry->second];
  metric.tag = name;
  if (tag.wall_time < metric.wall_time) return;
  metric.take_as_extreme(tag.min, tag.min_step);
  metric.take_as_extreme(tag.max, tag.max_step);
  if (!metric.first_nan) metric.first_nan = tag.first_nan;
  metric.step = tag.step;
  metric.wall_time = tag.wall_time;
  metric.last = tag.last;
}

// As in TensorBoard, the folders below a run with hyperparameters belong to it, as Keras's "train"
// and "validation" do, unless they have their own. Its parents have been placed.
void place(Node& node) {
  const bool was_adopted = node.row != nullptr;
  Node* const above = node.parent != nullptr ? node.parent->row : nullptr;
  const bool is_curve = above != nullptr && is_of_add_scalars(node, path_below(*above, node));
  if (!was_adopted) {
    if (!is_curve) adopt_hparams(node);
    const bool is_part =
        is_curve || (above != nullptr && above->summary.has_session && !node.summary.has_session);
    node.row = is_part ? above : &node;
  }
  // The calls that make the other parts use the run's own writer.
  if (node.row != &node && !was_adopted && !is_curve) {
    RunSummary& run = node.row->summary;
    run.ending = worse_of(run.ending, node.summary.ending);
    run.jobs.insert(run.jobs.end(), node.summary.jobs.begin(), node.summary.jobs.end());
  }
  if (node.row != &node) {
    node.row->summary.last_time = std::max(node.row->summary.last_time, node.summary.last_time);
  }
  const std::string path = was_adopted || node.row == &node ? "" : path_below(*above, node);
  for (const TagSummary& tag : node.summary.tags) {
    if (tag.kind != Kind::kScalar) continue;
    add_metric(*node.row, is_curve ? path : path.empty() ? tag.tag : path + '/' + tag.tag, tag);
  }
}

// A folder that only describes a sweep, or only holds its runs, is no run of it.
bool is_only_a_parent(const Node& node) {
  return !node.summary.has_session && node.metrics.empty() &&
         std::ranges::any_of(node.children, [](const Node* child) { return child->row == child; });
}

// Names the columns of one kind in order of first appearance.
class ColumnNames {
 public:
  void add(const std::string& name) {
    if (index_.try_emplace(name, names_.size()).second) names_.push_back(name);
  }
  const std::vector<std::string>& all() const { return names_; }
  bool contains(const std::string& name) const { return index_.contains(name); }
  size_t index_of(const std::string& name) const { return index_.at(name); }

 private:
  std::vector<std::string> names_;
  std::map<std::string, size_t> index_;
};

// A name that both a hyperparameter and a tag have is neither's, so that none is taken for the
// other.
std::vector<std::string> headings(const ColumnNames& hparams, const ColumnNames& tags,
                                  bool min_max) {
  std::vector<std::string> all;
  const auto add = [&](std::string name, const char* kind, bool is_own) {
    if (!is_own || name == "run" || name == kStateColumn) {
      do {
        name += kind;
      } while (hparams.contains(name) || tags.contains(name));
    }
    all.push_back(std::move(name));
  };
  for (const std::string& name : hparams.all()) add(name, " (hparam)", !tags.contains(name));
  for (const std::string& name : tags.all()) {
    add(name, " (last)", !hparams.contains(name));
    if (min_max) add(name, " (min)", false);
    if (min_max) add(name, " (max)", false);
  }
  all.emplace_back(kStateColumn);
  return all;
}

bool are_alike(const HParamValue& one, const HParamValue& other) {
  const auto is_nan = [](const HParamValue& value) {
    return std::holds_alternative<double>(value.held) && std::isnan(std::get<double>(value.held));
  };
  return one == other || (is_nan(one) && is_nan(other));
}

// There are over a hundred settings in texts. Those become hyperparameters that tell the runs
// apart, or that have a column anyway.
void adopt_text_settings(std::vector<RunSummary>& runs) {
  struct Seen {
    HParamValue first;
    size_t times = 0;  // With that value.
  };
  std::map<std::string, Seen> seen;
  std::set<std::string> columns;
  size_t with_settings = 0;
  for (const RunSummary& run : runs) {
    with_settings += run.text_settings.empty() ? 0 : 1;
    for (const HParam& hparam : run.hparams) columns.insert(hparam.name);
    for (const HParam& setting : run.text_settings) {
      Seen& earlier = seen.try_emplace(setting.name, Seen{setting.value}).first->second;
      earlier.times += are_alike(earlier.first, setting.value) ? 1 : 0;
    }
  }
  for (RunSummary& run : runs) {
    for (HParam& setting : run.text_settings) {
      if (seen[setting.name].times == with_settings && !columns.contains(setting.name)) continue;
      run.hparams.push_back(std::move(setting));
    }
  }
}

RunTable table_of(const std::vector<RunSummary>& runs, bool min_max) {
  ColumnNames hparams;
  ColumnNames tags;
  for (const RunSummary& run : runs) {
    for (const HParam& hparam : run.hparams) hparams.add(hparam.name);
    for (const TagSummary& metric : run.tags) tags.add(metric.tag);
  }
  RunTable table{headings(hparams, tags, min_max)};
  const double now = wall_time_now();
  for (const RunSummary& run : runs) {
    auto& cells = table.rows.emplace_back(RunTable::Row{run.name, run.ending.has_died()}).cells;
    for (const HParam& hparam : run.hparams) {
      if (hparam.value != HParamValue()) cells.emplace(hparams.index_of(hparam.name), hparam.value);
    }
    for (const TagSummary& metric : run.tags) {
      const size_t column = hparams.all().size() + tags.index_of(metric.tag) * (min_max ? 3 : 1);
      cells[column] = metric.last;
      if (min_max) cells[column + 1] = metric.min;
      if (min_max) cells[column + 2] = metric.max;
    }
    cells[table.columns.size() - 1] = name_of(run.ending.state_at(now));
  }
  return table;
}

}  // namespace

std::vector<RunSummary> read_whole_runs(const std::vector<Folder>& folders, const Choice& choice,
                                        const Listener& listener, const Detail& detail) {
  std::set<std::string> chosen;
  for (const Folder* run : chosen_runs(folders, choice.runs)) chosen.insert(run->name);
  std::vector<Node> nodes;
  for (RunSummary& summary :
       summarize(runs_to_read(folders, chosen), choice.tags, listener, detail)) {
    nodes.push_back({std::move(summary)});
  }
  link_to_parents(nodes);
  for (Node& node : nodes) place(node);
  std::vector<RunSummary> runs;
  for (Node& node : nodes) {
    if (node.row != &node || is_only_a_parent(node) || !chosen.contains(node.summary.name))
      continue;
    runs.push_back(std::move(node.summary));
    runs.back().tags = std::move(node.metrics);
  }
  return runs;
}

RunTable read_run_table(const std::vector<Folder>& folders, const Choice& choice, bool min_max,
                        const Listener& listener) {
  std::vector<RunSummary> runs =
      read_whole_runs(folders, choice, listener, {.text_settings = true});
  adopt_text_settings(runs);
  return table_of(runs, min_max);
}

}  // namespace tfeventd::reading
