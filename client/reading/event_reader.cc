#include "reading/event_reader.h"

#include "summary/message.h"
#include "text/quote.h"

namespace tfeventd::reading {

void EventReader::open(ListedFile file, uint64_t start, const Listener* instead) {
  file_.reset();
  listed_ = std::move(file);
  file_ = std::make_unique<EventFile>(listed_, instead != nullptr ? *instead : listener_, start);
}

bool EventReader::next() {
  if (!file_) return false;
  while (file_->next(record_)) {
    try {
      if (decode()) return true;
    } catch (const summary::Malformed&) {
      reject("the record is no Event");
    } catch (const std::bad_alloc&) {
      readings_ = std::vector<Reading>();
      event_ = {};
      reject_as_too_large();
    }
  }
  done_ = file_->done();
  file_.reset();
  return false;
}

inline bool EventReader::decode() {
  if (const auto problem = check_ ? check_(record_) : std::nullopt) {
    reject(*problem);
    return false;
  }
  event_.decode(record_);
  if (readings_.size() != event_.values.size()) readings_.resize(event_.values.size());
  Reading* reading = readings_.data();
  for (const summary::StoredValue& value : event_.values) {
    const Series& series = tags_.of(value);
    reading->series = &series;
    reading->value = &value;
    reading->step = event_.step;
    reading->wall_time = event_.wall_time;
    if (series.kind == Kind::kScalar && value.form == summary::StoredValue::Form::kSimple) {
      reading->number = value.simple;
    } else {
      reading->number =
          series.kind == Kind::kScalar && series.is_chosen ? value.number() : std::nullopt;
    }
    ++reading;
  }
  return true;
}

void EventReader::warn_once(const Series& series, int64_t step, const std::string& problem,
                            const std::string& detail) {
  if (!has_warned_.insert(series.index).second || !listener_.warn) return;
  listener_.warn("run " + text::quote(run_) + ": skipped the values of " + text::quote(series.tag) +
                 " that " + problem + ", first at step " + std::to_string(step) +
                 (detail.empty() ? "" : ": " + detail));
}

const Reading* ValueReader::next_value() {
  for (;;) {
    while (!rest_.empty()) {
      const Reading& reading = std::exchange(rest_, rest_.subspan(1)).front();
      if (reading.series->is_chosen) return &reading;
    }
    while (!next()) {
      if (files_.empty()) return nullptr;
      open(std::exchange(files_, files_.subspan(1)).front());
    }
    rest_ = readings();
  }
}

}  // namespace tfeventd::reading
