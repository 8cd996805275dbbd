#include <charconv>

#include "bindings.h"
#include "gil.h"
#include "reading/index/queries.h"
#include "reading/index/sample.h"
#include "summary/message.h"

namespace tfeventd::python {
namespace {

namespace indexing = reading::indexing;
using indexing::Dot;
using indexing::Index;
using indexing::IndexedTag;
using indexing::ServedRun;

struct ServedTag {
  std::shared_ptr<const indexing::IndexedRun> run;  // Which owns it.
  const IndexedTag* tag;
};

struct ServedCurve {
  std::vector<Dot> dots;
};

// As Python prints it, if it is finite.
void append_real(std::string& out, double number, const std::array<const char*, 3>& names) {
  if (!std::isfinite(number))
    return void(out += names[std::isnan(number) ? 0 : number > 0 ? 1 : 2]);
  const double size = std::abs(number);
  const bool is_plain = size == 0 || (size >= 1e-4 && size < 1e16);
  std::array<char, 32> digits;
  char* const end =
      std::to_chars(digits.data(), digits.data() + digits.size(), number,
                    is_plain ? std::chars_format::fixed : std::chars_format::scientific)
          .ptr;
  out.append(digits.data(), end);
  if (is_plain && number == std::trunc(number)) out += ".0";
}

// How the points of a curve are written.
struct Notation {
  std::array<const char*, 4> around_fields;
  std::array<const char*, 3> around_points;
  std::array<const char*, 3> not_finite;
};

constexpr std::array kJsonNames{R"("NaN")", R"("Infinity")", R"("-Infinity")"};
constexpr Notation kJsonObjects{
    {R"({"wallTime":)", R"(,"step":)", R"(,"value":)", "}"}, {"[", ",", "]"}, kJsonNames};
constexpr Notation kJsonLists{{"[", ",", ",", "]"}, {"[", ",", "]"}, kJsonNames};
constexpr Notation kCsv{{"", ",", ",", "\r\n"}, {"", "", ""}, {"nan", "inf", "-inf"}};

nb::bytes written(const ServedCurve& curve, const Notation& notation) {
  std::string out = notation.around_points[0];
  {
    // Taking the GIL back for each short curve of a card would cost more than it frees.
    std::optional<ReleasedGil> released;
    if (curve.dots.size() > 10'000) released.emplace();
    for (const Dot& dot : curve.dots) {
      if (&dot != curve.dots.data()) out += notation.around_points[1];
      append_real(out += notation.around_fields[0], dot.wall_time, notation.not_finite);
      (out += notation.around_fields[1]) += std::to_string(dot.step);
      append_real(out += notation.around_fields[2], dot.number, notation.not_finite);
      out += notation.around_fields[3];
    }
    out += notation.around_points[2];
  }
  return nb::bytes(out.data(), out.size());
}

template <class T>
nb::bytes column_of(const ServedCurve& curve, T Dot::* field) {
  std::vector<T> column;
  column.reserve(curve.dots.size());
  for (const Dot& dot : curve.dots) column.push_back(dot.*field);
  return nb::bytes(column.data(), column.size() * sizeof(T));
}

ServedCurve sampled_curve(const nb::bytes& steps, const nb::bytes& wall_times,
                          const nb::bytes& numbers, size_t most) {
  if (steps.size() != wall_times.size() || steps.size() != numbers.size()) {
    throw Error(Error::Code::kInvalid, "the columns differ in length");
  }
  constexpr size_t kBytes = sizeof(double);
  std::vector<Dot> dots(steps.size() / kBytes);
  for (size_t at = 0; at < dots.size(); ++at) {
    std::memcpy(&dots[at].step, steps.c_str() + at * kBytes, kBytes);
    std::memcpy(&dots[at].wall_time, wall_times.c_str() + at * kBytes, kBytes);
    std::memcpy(&dots[at].number, numbers.c_str() + at * kBytes, kBytes);
  }
  return {indexing::sample(std::move(dots), most)};
}

void bind_curve(nb::module_& module) {
  nb::class_<ServedCurve>(module, "Curve")
      .def("__len__", [](const ServedCurve& curve) { return curve.dots.size(); })
      .def("points",
           [](const ServedCurve& curve) {
             nb::list points;
             for (const Dot& dot : curve.dots) {
               points.append(nb::make_tuple(dot.step, dot.wall_time, dot.number));
             }
             return points;
           })
      .def("columns",
           [](const ServedCurve& curve) {
             return nb::make_tuple(column_of(curve, &Dot::step), column_of(curve, &Dot::wall_time),
                                   column_of(curve, &Dot::number));
           })
      .def("csv", [](const ServedCurve& curve) { return written(curve, kCsv); })
      .def("json", [](const ServedCurve& curve, bool as_objects) {
        return written(curve, as_objects ? kJsonObjects : kJsonLists);
      });
  module.def("sampled_curve", sampled_curve);
}

const char* form_of(const ServedTag& served) {
  constexpr std::array kForms{"none", "simple", "histogram", "image", "audio", "tensor", "graph"};
  const IndexedTag::Facts& facts = served.tag->facts;
  return facts.is_run_metadata ? "run_metadata" : kForms.at(static_cast<size_t>(facts.form));
}

void bind_tag(nb::module_& module) {
  using Facts = IndexedTag::Facts;
  const auto fact = [](auto Facts::* field) {
    return [field](const ServedTag& served) { return served.tag->facts.*field; };
  };
  nb::class_<ServedTag>(module, "IndexedTag")
      .def_prop_ro("name", [](const ServedTag& served) { return served.tag->name; })
      .def_prop_ro("plugin", [](const ServedTag& served) { return served.tag->plugin; })
      .def_prop_ro("form", form_of)
      .def_prop_ro("metadata",
                   [](const ServedTag& served) {
                     return nb::bytes(served.tag->metadata.data(), served.tag->metadata.size());
                   })
      .def_prop_ro("is_scalar", fact(&Facts::is_scalar))
      .def_prop_ro("points", fact(&Facts::points))
      .def_prop_ro("max_step", fact(&Facts::max_step))
      .def_prop_ro("max_wall_time", fact(&Facts::max_wall_time))
      .def_prop_ro("max_length", fact(&Facts::max_length))
      .def_prop_ro("last",
                   [](const ServedTag& served) {
                     const Facts& facts = served.tag->facts;
                     return nb::make_tuple(facts.step, facts.wall_time, facts.number);
                   })
      .def_prop_ro("first_nan", [](const ServedTag& served) {
        const Facts& facts = served.tag->facts;
        return facts.has_nan ? std::optional(facts.nan_step) : std::nullopt;
      });
}

bool is_described(const IndexedTag& tag) {
  namespace field = summary::schema::metadata;
  try {
    const summary::Message metadata(tag.metadata);
    return !metadata.bytes(field::kDisplayName).empty() ||
           !metadata.bytes(field::kDescription).empty();
  } catch (const summary::Malformed&) {
    return false;
  }
}

std::vector<ServedTag> tags_of(const ServedRun& served, std::optional<std::string_view> plugin) {
  std::vector<ServedTag> tags;
  for (const IndexedTag& tag : served.run->tags) {
    if (!plugin || tag.plugin == *plugin) tags.push_back({served.run, &tag});
  }
  return tags;
}

std::vector<std::pair<std::string_view, int64_t>> first_nans_of(const ServedRun& served) {
  std::set<std::tuple<double, int64_t, std::string_view>> in_order;
  for (const IndexedTag& tag : served.run->tags) {
    if (tag.facts.has_nan) in_order.emplace(tag.facts.nan_wall_time, tag.facts.nan_step, tag.name);
  }
  std::vector<std::pair<std::string_view, int64_t>> nans;
  nans.reserve(in_order.size());
  for (const auto& [wall_time, step, tag] : in_order) nans.emplace_back(tag, step);
  return nans;
}

void bind_run(nb::module_& module) {
  nb::class_<ServedRun>(module, "IndexedRun")
      .def_ro("name", &ServedRun::name)
      .def_ro("version", &ServedRun::version)
      .def_prop_ro("start_time", [](const ServedRun& served) { return served.run->start_time; })
      .def_prop_ro("state", [](const ServedRun& served) { return name_of(served.state); })
      .def_prop_ro("cause", [](const ServedRun& served) { return to_str(served.cause); })
      .def_prop_ro("first_nans", first_nans_of)
      .def_prop_ro("plugins",
                   [](const ServedRun& served) {
                     std::set<std::string_view> plugins;
                     for (const IndexedTag& tag : served.run->tags) plugins.insert(tag.plugin);
                     return std::vector(plugins.begin(), plugins.end());
                   })
      .def("tags", tags_of, nb::arg().none() = nb::none())
      .def("described_tags",
           [](const ServedRun& served, std::string_view plugin) {
             std::vector<ServedTag> tags = tags_of(served, plugin);
             std::erase_if(tags, [](const ServedTag& one) { return !is_described(*one.tag); });
             return tags;
           })
      .def("tag_names",
           [](const ServedRun& served, std::string_view plugin) {
             std::vector<std::string_view> names;
             for (const IndexedTag& tag : served.run->tags) {
               if (tag.plugin == plugin) names.emplace_back(tag.name);
             }
             return names;
           })
      .def("tag", [](const ServedRun& served, std::string_view name) {
        const IndexedTag* tag = served.run->find(name);
        return tag != nullptr ? std::optional(ServedTag{served.run, tag}) : std::nullopt;
      });
}

void open_index(Index* index, const std::vector<std::pair<std::string, nb::bytes>>& roots,
                const std::optional<nb::bytes>& cache, size_t detail, bool follows) {
  // No curve is that long, and a multiple of it must not overflow.
  Index::Options options{.detail = detail > UINT32_MAX ? 0 : detail, .follows = follows};
  for (const auto& [prefix, path] : roots) options.roots.push_back({prefix, view_of(path)});
  if (cache) options.cache = view_of(*cache);
  new (index) Index(options);
}

using NameList = std::optional<std::vector<std::string>>;

std::vector<std::pair<std::string, ServedCurve>> card_of(Index& index, const std::string& tag,
                                                         const NameList& runs,
                                                         const NameList& selected, size_t budget) {
  const auto set_of = [](const NameList& names) {
    return names ? indexing::Names(std::in_place, names->begin(), names->end()) : std::nullopt;
  };
  std::vector<std::pair<std::string, ServedCurve>> curves;
  for (auto& [run, dots] : indexing::card(index, tag, set_of(runs), set_of(selected), budget)) {
    curves.emplace_back(std::move(run), ServedCurve{std::move(dots)});
  }
  return curves;
}

nb::list events_of(Index& index, const std::string& run, const std::string& tag,
                   const nb::list& keys) {
  std::vector<uint64_t> numbers;
  for (const nb::handle key : keys) {
    if (!nb::try_cast(key, numbers.emplace_back())) numbers.back() = UINT64_MAX;  // Which is none.
  }
  std::vector<std::optional<std::string>> events;
  {
    const ReleasedGil released;
    events = indexing::events(index, run, tag, numbers);
  }
  nb::list found;
  for (std::optional<std::string>& event : events) {
    event ? found.append(nb::bytes(event->data(), event->size())) : found.append(nb::none());
    event.reset();
  }
  return found;
}

}  // namespace

void bind_index(nb::module_& module) {
  bind_curve(module);
  bind_tag(module);
  bind_run(module);
  using Name = const std::string&;
  const nb::call_guard<ReleasedGil> released;
  const auto given = nb::arg();
  const auto or_none = nb::arg().none();
  nb::class_<Index>(module, "Index")
      .def("__init__", open_index, given, or_none, given, given)
      .def("close", &Index::close, released)
      .def(
          "wait",
          [](Index& index, uint64_t version, double seconds) {
            const std::chrono::duration<double> time(std::fmax(0, std::fmin(seconds, 1e6)));
            return index.wait(version, std::chrono::ceil<indexing::Clock::duration>(time));
          },
          released)
      .def("refresh", &Index::refresh, released)
      .def("progress", &Index::progress, released)
      .def("take_warnings", &Index::take_warnings, released)
      .def("runs", &Index::runs, released)
      .def("run", &Index::find, released)
      .def(
          "curve",
          [](Index& index, Name run, Name tag, size_t most) {
            return ServedCurve{indexing::curve(index, run, tag, most)};
          },
          released)
      .def(
          "whole_curve",
          [](Index& index, Name run, Name tag) {
            return ServedCurve{indexing::whole_curve(index, run, tag)};
          },
          released)
      .def("card", card_of, given, or_none, or_none, given, released)
      .def(
          "records",
          [](Index& index, Name run, Name tag, size_t most) {
            std::vector<std::tuple<int64_t, double, uint64_t>> all;
            for (const auto& [step, wall_time, key] : indexing::records(index, run, tag, most)) {
              all.emplace_back(step, wall_time, key);
            }
            return all;
          },
          released)
      .def("events", events_of);
}

}  // namespace tfeventd::python
