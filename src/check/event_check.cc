#include "check/event_check.h"

#include <cmath>
#include <cstring>

#include "check/schema.h"
#include "text/quote.h"
#include "text/utf8.h"

namespace tfeventd::check {
namespace {

using Rule = Schema::Rule;

constexpr int kDeepestEvent = 32;
constexpr int kDeepestMetaGraph = 99;  // Python's parser stops at 100.
constexpr size_t kShownTagBytes = 512;

// Reads each byte once at the most, and in order.
class Walk {
 public:
  explicit Walk(const EventCheck& check) : check_(check) {}

  std::optional<std::string> problem(Bytes message, const Schema& schema) {
    if (walk(message, schema, kDeepestEvent)) return std::nullopt;
    return problem_ + (value_.tag.empty() ? "" : " (tag " + text::quote(value_.tag) + ")");
  }

 private:
  struct Counts {
    uint64_t limits = 0;
    uint64_t buckets = 0;
  };

  bool fail(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }
  bool fail(const Schema::Field& field, const char* problem) {
    return fail("its field `" + std::string(field.name) + "` " + problem);
  }

  bool walk(Bytes message, const Schema& schema, int levels_left) {
    if (levels_left < 0) return fail("its messages are nested too deeply");
    Counts counts;
    while (message.size() > 0) {
      const std::optional<Field> found = take_field(message);
      if (!found) return fail("it does not parse as protobuf");
      const bool is_known = found->number < schema.fields.size() && schema.fields[found->number];
      if (is_known && !check(*schema.fields[found->number], *found, levels_left, counts)) {
        return false;
      }
    }
    return counts.limits == counts.buckets ||
           fail("a histogram has " + std::to_string(counts.buckets) + " buckets but " +
                std::to_string(counts.limits) + " limits");
  }

  bool check(const Schema::Field& field, Field found, int levels_left, Counts& counts) {
    Bytes& contents = found.contents;
    if (found.type != field.type) {
      if (found.type != kBytes || !field.packable) {
        return in_meta_graph_ || fail(field, "has the wrong type");
      }
      if (!is_packed(contents, field.type)) return fail(field, "does not parse as protobuf");
    }
    if (field.message != nullptr && !walk(contents, *field.message, levels_left - 1)) return false;
    if (field.utf8 && !is_utf8(contents)) return fail(field, "is not UTF-8");
    switch (field.rule) {
      case Rule::kFinite:
        return std::isfinite(contents.take_number<double>()) || fail(field, "is not finite");
      case Rule::kMetaGraph: {
        in_meta_graph_ = true;
        const bool parses = check_.replaying
                                ? walk(contents, Schema{}, 0)
                                : walk(contents, schemas().meta_graph, kDeepestMetaGraph);
        in_meta_graph_ = false;
        value_ = {};
        return parses || fail(field, "does not parse as protobuf");
      }
      case Rule::kValue:
        return finish_value();
      case Rule::kTag:
        value_.tag = text_;
        break;
      case Rule::kPlugin:
        value_.says_audio = text_ == "audio";
        break;
      case Rule::kLimit:
      case Rule::kBucket:
        (field.rule == Rule::kLimit ? counts.limits : counts.buckets) += contents.size() / 8;
        break;
      case Rule::kDimensionSize:
        value_.dimension_size = found.varint;
        break;
      case Rule::kDimension:
        if (value_.dimensions++ > 0 && value_.dimension_size == 0) value_.has_empty_inner = true;
        value_.dimension_size = 0;
        break;
      case Rule::kNone:
        break;
    }
    return true;
  }

  bool finish_value() {
    const auto is_audio = [this](bool says_so) {
      return check_.audio_tags.is_audio(check_.run, value_.tag, says_so);
    };
    if (value_.has_empty_inner && (value_.says_audio || (!check_.replaying && is_audio(false)))) {
      return fail("an audio tensor has an inner dimension of size 0");
    }
    if (value_.says_audio) is_audio(true);
    value_ = {};
    return true;
  }

  static bool is_packed(Bytes values, WireType type) {
    if (type != kVarint) return values.size() % (type == kFixed64 ? 8 : 4) == 0;
    while (values.size() > 0) {
      if (!take_varint(values)) return false;
    }
    return true;
  }

  // Leaves the text's start in text_.
  bool is_utf8(const Bytes& bytes) {
    text_.clear();
    bool is_good = true;
    std::string unchecked;  // A piece may end inside a character, which then waits for the next.
    bytes.for_each_piece([&](std::string_view piece) {
      text_ += piece.substr(0, kShownTagBytes - text_.size());
      if (piece.size() == bytes.size()) {
        is_good = text::is_utf8(piece);
        return;
      }
      unchecked += piece;
      size_t last = unchecked.size() - 1;
      while (last > 0 && unchecked.size() - last < 4 && (unchecked[last] & 0xc0) == 0x80) --last;
      is_good = is_good && text::is_utf8(std::string_view(unchecked).substr(0, last));
      unchecked.erase(0, last);
    });
    return is_good && text::is_utf8(unchecked);
  }

  const EventCheck& check_;
  std::string text_;
  std::string problem_;
  bool in_meta_graph_ = false;  // Only Python's parser reads that, and it skips a mistyped field.

  // Of the Summary.Value that is being walked.
  struct {
    std::string tag;
    bool says_audio = false;
    uint64_t dimensions = 0;
    uint64_t dimension_size = 0;
    bool has_empty_inner = false;
  } value_;
};

}  // namespace

bool AudioTags::is_audio(std::string_view run, std::string_view tag, bool says_so) {
  constexpr size_t kMost = 1 << 16;
  const size_t hash = std::hash<std::string_view>()(run) * 31 + std::hash<std::string_view>()(tag);
  const os::Lock lock(mutex_);
  if (says_so && hashes_.size() == kMost) hashes_.clear();
  if (says_so) hashes_.insert(hash);
  return hashes_.contains(hash);
}

std::optional<std::string> EventCheck::event(Bytes bytes) const {
  return Walk(*this).problem(bytes, schemas().event);
}

std::optional<std::string> EventCheck::summary(Bytes bytes) const {
  return Walk(*this).problem(bytes, schemas().summary);
}

// 09 wall_time [10 step] 2a n+9 0a n+7 0a n tag 15 value
bool is_plain_scalar(std::string_view event) {
  constexpr size_t kShortest = 9 + 6 + 5;
  constexpr size_t kLongestTag = 127 - 9;
  if (event.size() < kShortest || event[0] != 0x09) return false;
  const auto* bytes = reinterpret_cast<const uint8_t*>(event.data());
  if ((bytes[8] & 0x7f) == 0x7f && bytes[7] >= 0xf0) return false;  // Not finite.
  size_t at = 9;
  if (bytes[at] == 0x10) {
    do {
      if (++at > 18) return false;
    } while (bytes[at] >= 0x80);
    ++at;
  }
  if (event.size() < at + 11) return false;
  const size_t tag = event.size() - at - 11;
  if (tag > kLongestTag || bytes[at] != 0x2a || bytes[at + 1] != tag + 9 || bytes[at + 2] != 0x0a ||
      bytes[at + 3] != tag + 7 || bytes[at + 4] != 0x0a || bytes[at + 5] != tag ||
      bytes[at + 6 + tag] != 0x15) {
    return false;
  }
  // The 8 bytes before the value end with the tag; those that precede a short tag are ASCII too.
  const size_t end = at + 6 + tag + 1;
  uint64_t seen = 0;
  std::memcpy(&seen, bytes + end - 8, sizeof seen);
  for (uint64_t word = 0; at + 8 < end; at += 8) {
    std::memcpy(&word, bytes + at, sizeof word);
    seen |= word;
  }
  return (seen & 0x8080808080808080) == 0;
}

}  // namespace tfeventd::check
