#pragma once

#include <cstddef>
#include <string_view>

namespace tfeventd::text {

// The length of the character that `bytes` starts with; 0 if it starts with none.
size_t utf8_character_bytes(std::string_view bytes);

// As strict as protobuf: no overlong forms, no surrogates, nothing past U+10FFFF.
bool is_utf8(std::string_view bytes);

}  // namespace tfeventd::text
