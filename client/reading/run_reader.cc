#include "reading/run_reader.h"

#include <algorithm>

#include "record/death_mark.h"
#include "summary/message.h"
#include "text/quote.h"

namespace tfeventd::reading {
namespace {

namespace schema = summary::schema;
using summary::Message;
using summary::StoredValue;
using Form = StoredValue::Form;

const Listener kSilent;

std::optional<Kind> kind_of_plugin(std::string_view name) {
  namespace plugin = schema::plugin;
  if (name.empty()) return std::nullopt;
  if (name == plugin::kScalars) return Kind::kScalar;
  if (name == plugin::kHistograms) return Kind::kHistogram;
  if (name == plugin::kImages) return Kind::kImage;
  if (name == plugin::kAudio) return Kind::kAudio;
  if (name == plugin::kText) return Kind::kText;
  if (name == plugin::kPrCurves) return Kind::kPrCurve;
  if (name == plugin::kMesh) return Kind::kMesh;
  if (name == plugin::kHParams) return Kind::kHParams;
  if (name == plugin::kCustomScalars) return Kind::kLayout;
  return Kind::kTensor;
}

// PyTorch stores a text under its tag and this.
bool is_chosen_text(std::string_view tag, const Patterns& tags) {
  constexpr std::string_view kSuffix = "/text_summary";
  return tag.ends_with(kSuffix) && tags.match(std::string(tag, 0, tag.size() - kSuffix.size()));
}

}  // namespace

std::optional<Kind> kind_of(const StoredValue& value) {
  if (value.form == Form::kSimple) return Kind::kScalar;
  if (value.form == Form::kHistogram) return Kind::kHistogram;
  if (value.form == Form::kImage) return Kind::kImage;
  if (value.form == Form::kAudio) return Kind::kAudio;
  if (value.form == Form::kGraph) return Kind::kGraph;
  const Message metadata(value.metadata.value_or(""));
  return kind_of_plugin(
      metadata.message(schema::metadata::kPluginData).bytes(schema::plugin_data::kName));
}

const Reading* RunReader::next() {
  while (next_reading_ == readings_.size()) {
    readings_.clear();
    next_reading_ = 0;
    const std::optional<std::string_view> record = next_record();
    if (!record) return nullptr;
    try {
      take_event(*record);
    } catch (const summary::Malformed&) {
      readings_.clear();
      file_->reject(Damage::Kind::kNoEvent, "the record is no Event");
    } catch (const std::bad_alloc&) {
      readings_ = std::vector<Reading>();
      event_ = {};
      reject_as_too_large();
    }
  }
  return &readings_[next_reading_++];
}

std::optional<std::string_view> RunReader::next_record() {
  for (;;) {
    if (file_) {
      if (const auto record = file_->next_record()) return record;
      done_[folder_.event_files[next_file_ - 1].path] = file_->done();
      file_.reset();
    }
    if (next_file_ == folder_.event_files.size()) return std::nullopt;
    const ListedFile& listed = folder_.event_files[next_file_++];
    const uint64_t start = done_[listed.path];
    if (start != listed.bytes) file_.emplace(listed, *listener_, start);
    resumes_.begin_job();
  }
}

void RunReader::take_event(std::string_view bytes) {
  event_.decode(bytes);
  if (event_.values.empty()) return take_event_without_values();
  for (const StoredValue& value : event_.values) {
    Tag& tag = tag_of(value);
    const uint64_t place = place_++;
    const bool is_point = value.form != Form::kNone;
    if (is_first_pass_) tag.points += is_point;
    if (!tag.is_chosen) continue;
    // TensorBoard keeps a run's first hyperparameters, whatever is purged.
    if (is_point && tag.kind != Kind::kHParams) {
      if (is_first_pass_) {
        resumes_.note(tag.resumes, place, event_.step);
      } else if (resumes_.is_abandoned(tag.resumes, place, event_.step)) {
        continue;
      }
    }
    Reading& reading = readings_.emplace_back();
    reading.series = &tag;
    reading.value = &value;
    reading.step = event_.step;
    reading.wall_time = event_.wall_time;
    if (tag.kind != Kind::kScalar) continue;
    if (value.form == Form::kSimple) {
      reading.number = value.simple;
    } else {
      reading.number = value.number();
    }
  }
  has_died_ = false;
  last_time_ = event_.wall_time;
}

void RunReader::take_event_without_values() {
  namespace session = schema::session_log;
  if (!last_time_ && event_.wall_time != 0) last_time_ = event_.wall_time;
  if (event_.is_version()) resumes_.begin_job();
  const Message log(event_.session_log);
  const int64_t status = log.integer(session::kStatus);
  if (status == session::kStart && is_first_pass_) resumes_.purge(place_, event_.step);
  if (status == session::kStop && log.bytes(session::kMessage).starts_with(record::kDeathMark)) {
    has_died_ = true;
    resumes_.begin_job();
  }
}

RunReader::Tag& RunReader::tag_of(const StoredValue& value) {
  Tag* tag = latest_tag_ != nullptr ? latest_tag_->follower : nullptr;
  if (tag == nullptr || tag->tag != value.tag) {
    tag = &look_up(value);
    if (latest_tag_ != nullptr) latest_tag_->follower = tag;
  }
  return *(latest_tag_ = tag);
}

RunReader::Tag& RunReader::look_up(const StoredValue& value) {
  if (const auto known = by_name_.find(value.tag); known != by_name_.end()) return *known->second;
  Series series{std::string(value.tag), kind_of(value).value_or(Kind::kTensor), all_tags_.size()};
  if (series.kind == Kind::kScalar && value.form != Form::kSimple && !value.declares_scalars()) {
    series.kind = Kind::kTensor;
  }
  series.is_chosen = series.kind == Kind::kHParams || tags_.match(series.tag) ||
                     (series.kind == Kind::kText && is_chosen_text(series.tag, tags_));
  Tag& tag = all_tags_.emplace_back(Tag{std::move(series)});
  by_name_.emplace(tag.tag, &tag);
  return tag;
}

bool RunReader::rewind_if_resumed() {
  if (!resumes_.found_any()) return false;
  if (!folder_.event_files.front().bytes) {
    listener_->warn("a pipe cannot be read twice, so the steps that a resumed job abandoned count");
    return false;
  }
  is_first_pass_ = false;
  listener_ = &kSilent;
  next_file_ = 0;
  place_ = 0;
  done_.clear();
  return true;
}

bool RunReader::follow(Folder folder, const Listener& listener) {
  const auto is_intact = [this](const ListedFile& file) {
    const auto known = done_.find(file.path);
    return known != done_.end() && file.bytes >= known->second;
  };
  if (std::ranges::count_if(folder.event_files, is_intact) != std::ssize(done_)) return false;
  folder_ = std::move(folder);
  listener_ = &listener;
  next_file_ = 0;
  is_first_pass_ = false;
  return true;
}

void RunReader::warn_once(const std::string& problem, const std::string& detail) {
  Tag& tag = all_tags_[readings_[next_reading_ - 1].series->index];
  if (std::exchange(tag.has_warned, true) || !listener_->warn) return;
  listener_->warn("run " + text::quote(folder_.name) + ": skipped the values of " +
                  text::quote(tag.tag) + " that " + problem + ", first at step " +
                  std::to_string(event_.step) + (detail.empty() ? "" : ": " + detail));
}

bool RunReader::has_only_single_points() const {
  return std::ranges::all_of(all_tags_, [](const Tag& tag) { return tag.points <= 1; });
}

}  // namespace tfeventd::reading
