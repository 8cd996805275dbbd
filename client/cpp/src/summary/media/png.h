#pragma once

#include <string>

#include "summary/media/pixels.h"

namespace tfeventd::summary {

// A PNG file. The picture must not be empty.
std::string encode_png(const Picture& picture);

}  // namespace tfeventd::summary
