#include "reading/index/queries.h"

#include <bit>
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "reading/index/sample.h"
#include "reading/scalars.h"
#include "record/crc32c.h"
#include "summary/message.h"
#include "text/quote.h"

namespace tfeventd::reading::indexing {
namespace {

struct Packed {
  std::shared_ptr<const IndexedRun> run;
  const IndexedTag* tag;
  std::string points;
};

std::optional<Packed> packed(Index& index, std::optional<ServedRun> served, const std::string& name,
                             bool is_scalar) {
  constexpr int kMostMendings = 3;  // The second leaves the cache alone.
  for (int mendings = 0; served; served = index.mend(*served), ++mendings) {
    const IndexedTag* tag = served->run->find(name);
    if (tag == nullptr || tag->facts.is_scalar != is_scalar) break;
    if (auto points = served->run->packed_points(*tag))
      return Packed{served->run, tag, std::move(*points)};
    if (mendings == kMostMendings) {
      throw Error(Error::Code::kSystem, "cannot read the index of " + text::quote(served->name));
    }
  }
  return std::nullopt;
}

size_t within_detail(const Index& index, size_t most) {
  return most == 0 || (index.detail() != 0 && most > index.detail()) ? index.detail() : most;
}

// It has 53 bits, which JSON keeps.
uint64_t key_of(const IndexedRun& run, const Spot& spot) {
  uint64_t key = record::crc32c(run.stamps[spot.place.file].name);
  for (const uint64_t part :
       {spot.place.offset, uint64_t{spot.place.value}, static_cast<uint64_t>(spot.step),
        std::bit_cast<uint64_t>(spot.wall_time)}) {
    key = scatter(std::rotl(key, 32) ^ part);
  }
  return key >> 11;
}

std::optional<std::string> event_at(const IndexedRun& run, const IndexedTag& tag,
                                    const Spot& spot) {
  namespace schema = summary::schema;
  const Stamp& stamp = run.stamps[spot.place.file];
  const ListedFile file{run.folder / stamp.name, stamp.bytes};
  const Listener silent;
  EventFile records(file, silent, spot.place.offset);
  std::string_view record;
  if (!records.next(record) || records.offset() != spot.place.offset) return std::nullopt;
  summary::StoredEvent stored;
  try {
    stored.decode(record);
  } catch (const summary::Malformed&) {
    return std::nullopt;
  }
  const double wall_time = std::isnan(stored.wall_time) ? 0 : stored.wall_time;
  if (stored.step != spot.step || wall_time != spot.wall_time) return std::nullopt;
  if (tag.facts.is_run_metadata) return std::string(record);
  if (spot.place.value >= stored.values.size()) return std::nullopt;
  const summary::StoredValue& value = stored.values[spot.place.value];
  if (as_text(value.tag) != tag.name) return std::nullopt;
  if (stored.values.size() == 1 || value.form == summary::StoredValue::Form::kGraph) {
    return std::string(record);
  }
  std::string alone;
  protozero::pbf_writer event(alone);
  event.add_double(schema::event::kWallTime, stored.wall_time);
  event.add_int64(schema::event::kStep, stored.step);
  protozero::pbf_writer(event, schema::event::kSummary)
      .add_message(schema::values::kValue, value.serialized.data(), value.serialized.size());
  return alone;
}

}  // namespace

std::vector<Dot> curve(Index& index, const std::string& run, const std::string& tag, size_t most) {
  const std::optional<Packed> found = packed(index, index.find(run), tag, true);
  return found ? sample(unpack_dots(found->points), within_detail(index, most))
               : std::vector<Dot>();
}

std::vector<Dot> whole_curve(Index& index, const std::string& run, const std::string& tag) {
  const std::optional<Packed> found = packed(index, index.find(run), tag, true);
  if (!found) return {};
  const Stamps stamps = stamps_of(index.files_of_run(run));
  if (found->tag->facts.is_whole && stamps == found->run->stamps) return unpack_dots(found->points);

  const Folder folder{found->run->folder, run, files_of(found->run->folder, stamps)};
  const Folder* const only = &folder;
  const std::string& stored_name = found->tag->stored_name.empty() ? tag : found->tag->stored_name;
  const Patterns chosen(std::vector{stored_name});
  const auto damage = [](const Damage& what) {
    if (what.kind == Damage::Kind::kUnreadable && !is_forbidden(what.file)) {
      throw Error(Error::Code::kSystem, std::string(what.cause));
    }
  };
  std::vector<Dot> dots;
  for (auto curves = read_scalars({&only, 1}, chosen, {.damage = damage}); Curve& one : curves[0]) {
    if (one.tag != stored_name) continue;
    dots.reserve(one.points.size());
    for (; !one.points.empty(); one.points.pop_front()) {
      const auto& [step, wall_time, number] = one.points.front();
      dots.push_back({step, wall_time, number});
    }
  }
  return dots;
}

std::vector<std::pair<std::string, std::vector<Dot>>> card(Index& index, const std::string& tag,
                                                           const Names& runs, const Names& selected,
                                                           size_t budget) {
  std::vector<ServedRun> shown;
  std::vector<Claim> claims;
  for (ServedRun& served : index.runs()) {
    const IndexedTag* found =
        !runs || runs->contains(served.name) ? served.run->find(tag) : nullptr;
    if (found == nullptr || !found->facts.is_scalar) continue;
    claims.push_back(
        {within_detail(index, found->facts.points), !selected || selected->contains(served.name)});
    shown.push_back(std::move(served));
  }
  const std::vector<size_t> shares = share(claims, budget);
  std::vector<std::pair<std::string, std::vector<Dot>>> curves;
  for (size_t at = 0; at < shown.size(); ++at) {
    if (const std::optional<Packed> found = packed(index, shown[at], tag, true)) {
      curves.emplace_back(shown[at].name, sample(unpack_dots(found->points), shares[at]));
    }
  }
  return curves;
}

std::vector<Record> records(Index& index, const std::string& run, const std::string& tag,
                            size_t most) {
  std::vector<Record> all;
  if (const std::optional<Packed> found = packed(index, index.find(run), tag, false)) {
    for (const Spot& spot : sample(unpack_spots(found->points), most)) {
      all.push_back({spot.step, spot.wall_time, key_of(*found->run, spot)});
    }
  }
  return all;
}

std::vector<std::optional<std::string>> events(Index& index, const std::string& run,
                                               const std::string& tag,
                                               std::span<const uint64_t> keys) {
  std::vector<std::optional<std::string>> all(keys.size());
  const std::optional<Packed> found = packed(index, index.find(run), tag, false);
  if (!found) return all;
  std::unordered_multimap<uint64_t, size_t> wanted;
  for (size_t at = 0; at < keys.size(); ++at) wanted.emplace(keys[at], at);
  for (const Spot& spot : unpack_spots(found->points)) {
    for (auto [one, end] = wanted.equal_range(key_of(*found->run, spot)); one != end; ++one) {
      all[one->second] = event_at(*found->run, *found->tag, spot);
    }
  }
  return all;
}

}  // namespace tfeventd::reading::indexing
