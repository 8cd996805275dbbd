// What each field of an event must hold, in the form that the check walks.
#pragma once

#include <vector>

#include "check/fields.h"

namespace tfeventd::check {

struct Schema {
  // For fields that a loader needs more of than that they parse.
  enum class Rule {
    kNone,
    kFinite,
    kMetaGraph,
    kValue,
    kTag,
    kPlugin,
    kLimit,
    kBucket,
    kDimension,
    kDimensionSize
  };

  struct Field {
    std::string_view name;
    WireType type = kVarint;
    bool packable = false;
    bool utf8 = false;
    const Schema* message = nullptr;
    Rule rule = Rule::kNone;
  };

  std::vector<std::optional<Field>> fields;  // By number.
};

struct Schemas {
  const Schema& event;
  const Schema& summary;
  const Schema& meta_graph;
};

const Schemas& schemas();

}  // namespace tfeventd::check
