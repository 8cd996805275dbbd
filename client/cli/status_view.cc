#include "cli/status_view.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>
#include <sstream>

#include "cli/report.h"
#include "cli/terminal.h"
#include "text/quote.h"

namespace tfeventd::cli {
namespace {

using OrderedJson = nlohmann::ordered_json;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// Protobuf's own mapping to JSON would make strings of the 64-bit counters.
OrderedJson to_json(const Message& message) {
  OrderedJson json = OrderedJson::object();
  const auto& get = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    OrderedJson& value = json[field->name()];
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE:
        if (!field->is_repeated()) {
          value = to_json(get.GetMessage(message, field));
          break;
        }
        value = OrderedJson::array();
        for (int n = 0; n < get.FieldSize(message, field); ++n) {
          value.push_back(to_json(get.GetRepeatedMessage(message, field, n)));
        }
        break;
      case FieldDescriptor::CPPTYPE_STRING:
        value = get.GetString(message, field);
        break;
      case FieldDescriptor::CPPTYPE_BOOL:
        value = get.GetBool(message, field);
        break;
      case FieldDescriptor::CPPTYPE_DOUBLE:
        value = get.GetDouble(message, field);
        break;
      case FieldDescriptor::CPPTYPE_UINT32:
        value = get.GetUInt32(message, field);
        break;
      case FieldDescriptor::CPPTYPE_UINT64:
        value = get.GetUInt64(message, field);
        break;
      default:
        throw std::logic_error("status cannot show the type of " + field->full_name());
    }
  }
  return json;
}

OrderedJson with_rates(const pb::Status& now, const pb::Status& before) {
  // A restarted daemon has counted from 0.
  const pb::Status& start = now.pid() == before.pid() ? before : pb::Status::default_instance();
  const double seconds = now.uptime_seconds() - start.uptime_seconds();
  const auto rate = [seconds](uint64_t count, uint64_t earlier) {
    const auto added = static_cast<double>(count >= earlier ? count - earlier : count);
    return seconds > 0 ? std::round(10 * added / seconds) / 10 : 0;
  };
  OrderedJson json = to_json(now);
  json["events_per_second"] = rate(now.events(), start.events());
  json["bytes_per_second"] = rate(now.bytes(), start.bytes());
  std::map<std::string_view, uint64_t> earlier;
  for (const pb::Status::Run& run : start.runs()) earlier[run.directory()] = run.events();
  auto entry = json["runs"].begin();
  for (const pb::Status::Run& run : now.runs()) {
    (*entry++)["events_per_second"] = rate(run.events(), earlier[run.directory()]);
  }
  return json;
}

// The unit moves from a field's name to its value.
std::string label(std::string name) {
  for (const std::string_view unit : {"_bytes", "_seconds"}) {
    if (name.ends_with(unit)) name.resize(name.size() - unit.size());
  }
  if (name.ends_with("_per_second")) name = name.substr(0, name.find("_per_second")) + "/s";
  std::ranges::replace(name, '_', ' ');
  return name;
}

std::string shown(std::string_view name, const OrderedJson& value) {
  if (value.is_string()) {
    const auto text = value.get<std::string>();
    return text.empty() ? "-" : text::printable(text);
  }
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (!value.is_number()) return value.dump();
  if (name.ends_with("limit_bytes") && value == 0) return "none";
  if (name.find("bytes") != std::string_view::npos) return rounded_bytes(value.get<uint64_t>());
  if (value.is_number_integer()) return value.dump();
  const bool seconds = name.ends_with("_seconds");
  std::ostringstream out;
  out << std::fixed << std::setprecision(seconds ? 2 : 1) << value.get<double>();
  return out.str() + (seconds ? " s" : "");
}

std::string list_table(const std::string& title, const OrderedJson& entries) {
  if (entries.empty()) return "\nno " + label(title) + '\n';
  std::vector<std::string> names;
  for (const auto& [name, value] : entries.front().items()) {
    // The paths are too wide for a table, and a ring shows by its size.
    if (name != "directory" && name != "file" && name != "ring") names.push_back(name);
  }
  if (std::erase(names, "held_up") > 0) names.emplace_back("held_up");  // Prose goes last.
  Rows rows(1);
  for (const std::string& name : names) {
    std::string& heading = rows[0].emplace_back(label(name));
    for (char& c : heading) c = static_cast<char>(std::toupper(c));
  }
  for (const OrderedJson& entry : entries) {
    auto& row = rows.emplace_back();
    for (const std::string& name : names) row.push_back(shown(name, entry[name]));
  }
  return '\n' + label(title) + " (" + std::to_string(entries.size()) + ")\n" + aligned(rows);
}

std::string waiting_table(const pb::Status& status) {
  if (status.waiting().empty()) return "";
  Rows rows{{"EVENTS", "RUNS", "DIRECTORY", "STATE", "KEPT IN"}};
  for (const pb::Status::Backlog& left : status.waiting()) {
    rows.push_back({std::to_string(left.events()), std::to_string(left.runs()), left.directory(),
                    left.state(), left.ring()});
  }
  return "\nbacklogs of ended jobs (" + std::to_string(status.waiting_size()) +
         "), which the daemon of your next job stores if it sees their folders\n" + aligned(rows);
}

}  // namespace

std::string status_json(const pb::Status& now, const pb::Status& before) {
  return with_rates(now, before).dump(-1, ' ', true, OrderedJson::error_handler_t::replace) + '\n';
}

std::string status_table(const pb::Status& now, const pb::Status& before) {
  if (now.version().empty() && !now.waiting().empty()) {
    return "no private daemon is running for this shell's jobs\n" + waiting_table(now);
  }
  pb::Status sorted = now;
  auto& runs = *sorted.mutable_runs();
  std::sort(runs.pointer_begin(), runs.pointer_end(), [](const auto* a, const auto* b) {
    if (a->held_up().empty() != b->held_up().empty()) return b->held_up().empty();
    return a->name() < b->name();
  });
  const OrderedJson json = with_rates(sorted, before);
  Rows totals;
  std::string lists;
  for (const auto& [name, value] : json.items()) {
    if (name == "waiting") continue;
    if (value.is_array()) {
      lists += list_table(name, value);
    } else {
      // Free space is measured only in a log directory.
      const bool unknown = name == "free_bytes" && now.logdir().empty();
      totals.push_back({label(name), unknown ? "-" : shown(name, value)});
    }
  }
  // Two totals a line leave room on the screen for the runs.
  Rows pairs((totals.size() + 1) / 2);
  for (size_t i = 0; i < totals.size(); ++i) {
    std::ranges::move(totals[i], std::back_inserter(pairs[i % pairs.size()]));
  }
  return aligned(pairs) + lists + waiting_table(now);
}

}  // namespace tfeventd::cli
