#include "cli/damage.h"

#include "text/quote.h"

namespace tfeventd::cli {
namespace {

using reading::Damage;

void tell(const Damage& damage, OnDamage on_damage, Report& report) {
  using enum Damage::Kind;
  const std::string cause(damage.cause);
  if (damage.kind == kUnreadable) return report.error(cause);
  const std::string place =
      damage.file.path.native() + ": offset " + std::to_string(damage.offset) + ": ";
  if (damage.kind == kNoEvent) return report.error(place + cause + "; skipped 1 record");
  const std::string skipped = "; skipped " + counted(damage.size, "byte");
  if (damage.kind == kTooLarge) return report.error(place + cause + skipped);

  const bool torn = damage.kind == kTornTail;
  const std::string message =
      place +
      (torn ? "torn tail: the file is truncated inside a record, by a crash or because it is still "
              "being written"
            : "corrupt: ") +
      cause + skipped;
  if (!torn && damage.size == damage.file.bytes) {
    report.error(message + ", the whole file: it is no event file, or a compressed one");
  } else if (on_damage == OnDamage::kFail) {
    report.error(message);
  } else if (!torn || on_damage != OnDamage::kFollow) {
    report.warn(message);
  }
}

void tell(const reading::Skipped& skipped, Report& report) {
  using enum reading::Skipped::Kind;
  const std::string path = text::quote(skipped.path.native());
  if (skipped.kind == kUnreadable) {
    return report.error("cannot read " + path + ": " + skipped.cause.message());
  }
  report.warn("skipped " + path +
              (skipped.kind == kLoop ? ", a link to a folder above it"
                                     : ", which is not a file, a folder or a link to one"));
}

}  // namespace

reading::Listener listener_for(Report& report, OnDamage on_damage) {
  return {.damage = [&report, on_damage](const Damage& damage) { tell(damage, on_damage, report); },
          .warn = [&report](const std::string& message) { report.warn(message); },
          .advance = [&report](uint64_t bytes) { report.advance(bytes); },
          .skipped = [&report](const reading::Skipped& skipped) { tell(skipped, report); }};
}

}  // namespace tfeventd::cli
