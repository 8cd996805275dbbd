// The settings that Transformers' Trainer logs as two texts of JSON, where others log
// hyperparameters.
#pragma once

#include <tfeventd/values.h>

#include <vector>

#include "reading/event_reader.h"

namespace tfeventd::reading {

class TextSettings {
 public:
  // Takes any text of the run. Of each of the two, it keeps the latest.
  void take(const Reading& text);

  // By name. An object's members are "outer/inner", and a list is its JSON. The model's are
  // "model_config/name" where the arguments have that name too. A text that is no JSON object has
  // none.
  std::vector<HParam> all() const;

 private:
  struct Text {
    std::string json;
    double wall_time = 0;
  };

  Text arguments_;
  Text model_;
};

}  // namespace tfeventd::reading
