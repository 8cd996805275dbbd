#pragma once

#include <gmock/gmock.h>
#include <tfeventd/error.h>

#include <functional>
#include <string>

namespace tfeventd {

// The text of the Error that `call` throws, which must have the given code.
inline std::string refusal(const std::function<void()>& call,
                           Error::Code code = Error::Code::kInvalid) {
  try {
    call();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  return "no error";
}

}  // namespace tfeventd

#define EXPECT_REFUSED(call, words) EXPECT_THAT(refusal([&] { call; }), testing::HasSubstr(words))

#define EXPECT_WRONG_TYPE(call, words) \
  EXPECT_THAT(refusal([&] { call; }, Error::Code::kWrongType), testing::HasSubstr(words))
