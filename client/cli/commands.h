// The commands of tfeventctl. Each throws what ends it, and tells `report` what it got past.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/report.h"
#include "cli/send/points.h"

namespace tfeventd::cli {

struct StatusCommand {
  std::string socket;
  bool is_private = false;
  bool json = false;
  bool watch = false;
  double interval_seconds = 1;
};

struct ImportCommand {
  std::string socket;
  std::vector<std::string> paths;
  std::string run;
};

struct ExportCommand {
  std::string path;
  std::string format = "csv";
};

struct VerifyCommand {
  std::string path;
};

struct SendCommand {
  std::string socket;
  std::string path = "-";
  std::string run;
  ReadingOptions reading;
};

struct CompactCommand {
  std::string source;
  std::string destination;
  std::vector<std::string> dropped_tags;  // Shell patterns.
  uint32_t max_points = 0;                // 0 keeps all; never 1.
};

void execute(const StatusCommand& command, Report& report);
void execute(const ImportCommand& command, Report& report);
void execute(const ExportCommand& command, Report& report);
void execute(const VerifyCommand& command, Report& report);
void execute(const SendCommand& command, Report& report);
void execute(const CompactCommand& command, Report& report);

}  // namespace tfeventd::cli
