#pragma once

#include "cli/report.h"
#include "reading/listener.h"

namespace tfeventd::cli {

// What a torn tail or corrupt bytes are to a command. Other damage is always an error.
enum class OnDamage {
  kWarn,
  kFail,
  kFollow,  // As kWarn, but a torn tail is a record that is being written.
};

// Passes what a reader has to say on to `report`, progress included.
reading::Listener listener_for(Report& report, OnDamage on_damage = OnDamage::kWarn);

}  // namespace tfeventd::cli
