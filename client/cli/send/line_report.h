#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "cli/report.h"

namespace tfeventd::cli {

// Says where in the input a message belongs.
class LineReport {
 public:
  LineReport(std::string input, Report& report) : input_(std::move(input)), report_(report) {}

  void warn(uint64_t line, const std::string& message) const { report_.warn(at(line) + message); }
  void error(uint64_t line, const std::string& message) const { report_.error(at(line) + message); }

  // Nothing further can be read.
  [[noreturn]] void fail(uint64_t line, const std::string& message) const {
    throw std::runtime_error(at(line) + message);
  }

 private:
  std::string at(uint64_t line) const { return input_ + ": line " + std::to_string(line) + ": "; }

  std::string input_;
  Report& report_;
};

}  // namespace tfeventd::cli
