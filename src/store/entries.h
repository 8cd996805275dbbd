// An entry is what one append adds to a side file. A file holds each entry once. In the projector's
// config an embedding takes the place of the first with its name, as TensorBoard reads no later
// one.
#pragma once

#include <string>
#include <string_view>

namespace tfeventd::store {

// The part of the `text` of `file` that is `entry`, or gives way to it. Empty if the entry is new.
std::string_view place_of(std::string_view entry, std::string_view file, std::string_view text);

// Puts `entry` in its place, or else at the end.
void add_entry(std::string_view entry, std::string_view file, std::string& text);

}  // namespace tfeventd::store
