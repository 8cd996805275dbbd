#pragma once

#include "store/records.h"

namespace tfeventd::writer {

// The record of an event that is `start` and then `rest`, which is still in the ring and has passed
// the check once. The client may have changed it since, so `passes` checks it again as it goes by,
// and the record gets its last CRC only then. Readers skip a record without one as torn.
store::Records streamed_record(const std::string& start, const record::Bytes& rest,
                               const std::function<bool(record::Bytes)>& passes);

}  // namespace tfeventd::writer
