#include "cause.h"

#include <cxxabi.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <memory>
#include <set>
#include <typeinfo>

#include "record/end_mark.h"
#include "text/utf8.h"

namespace tfeventd::client {
namespace {

using View = std::string_view;

constexpr size_t kNowhere = View::npos;
constexpr View kBlanks = " \t\r\n";
constexpr View kWordEnds = " \t\r\n\"'<>";
constexpr View kDigits = "0123456789";

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

View up_to(View text, View ends) {
  return text.substr(0, text.find_first_of(ends));
}

View after(View text, View skipped) {
  return text.substr(std::min(text.find_first_not_of(skipped), text.size()));
}

bool speaks_of_a_secret(View name) {
  std::string upper = "_" + std::string(name) + "_";
  for (char& letter : upper) {
    letter = letter == '-' ? '_' : static_cast<char>(std::toupper(static_cast<uint8_t>(letter)));
  }
  // A bare `key` is a dictionary's, and PWD the working directory.
  if (name == "key" || name == "keys" || name == "PWD") return false;
  if (const size_t at = upper.find("TOKENIZER"); at != kNowhere) upper.erase(at, 5);
  constexpr View kWords[]{"KEY",        "TOKEN",         "SECRET", "PASSW", "PASSPHRASE",
                          "CREDENTIAL", "AUTHORIZATION", "_PASS_", "_PWD_"};
  return std::ranges::any_of(kWords, [&](View word) { return upper.find(word) != kNowhere; });
}

// How much of the start of `text` spells `secret`: as it is, as in a URL, or as in a quoted string.
size_t spelling_of(View secret, View text) {
  if (text.starts_with(secret)) return secret.size();
  size_t at = 0;
  for (const char letter : secret) {
    const View rest = text.substr(at);
    uint8_t coded = 0;
    if (rest.size() >= 3 && rest[0] == '%' &&
        std::from_chars(&rest[1], &rest[1] + 2, coded, 16).ptr == &rest[1] + 2 &&
        static_cast<char>(coded) == letter) {
      at += 3;
    } else if (rest.size() >= 2 && rest[0] == '\\' && rest[1] == letter) {
      at += 2;
    } else if (rest.starts_with(letter) || (letter == ' ' && rest.starts_with('+'))) {
      ++at;
    } else {
      return 0;
    }
  }
  return at;
}

// What stands between "://", after which `rest` begins, and the host.
View credentials_in(View rest) {
  const View url = up_to(rest, kWordEnds);
  const View host = up_to(url, "/");
  if (const size_t at = host.rfind('@'); at != kNowhere) return host.substr(0, at);
  // A password may have a slash that nobody has escaped. A port has only digits.
  const size_t colon = host.find(':');
  const bool is_port = colon == kNowhere || host.find_first_not_of(kDigits, colon + 1) == kNowhere;
  return is_port || url.rfind('@') == kNowhere ? View() : url.substr(0, url.rfind('@'));
}

// What `rest`, which follows a name, gives that name: a quoted string, or a word that is no code.
View value_given_by(View rest) {
  const bool is_quoted_name = rest.starts_with('"') || rest.starts_with('\'');
  rest = after(after(rest, "\"'"), " ");
  const bool is_assigned = rest.starts_with('=') || (is_quoted_name && rest.starts_with(':'));
  rest = after(rest, "=:, ");
  const bool is_string = rest.starts_with('"') || rest.starts_with('\'');
  if (is_string && is_assigned) return up_to(rest.substr(1), std::string{rest[0], '\n'});
  const View word = up_to(rest.substr(is_string ? 1 : 0), " \t\r\n\"'<>,;&()[]{}");
  return word.size() >= 8 && word.find_first_of(kDigits) != kNowhere ? word : View();
}

// Which bytes of a text are secret.
class Secrets {
 public:
  explicit Secrets(View text) : text_(text), is_secret_(text.size()) {}

  void add_variable(View name, View value) {
    if (speaks_of_a_secret(name)) add(value);
    for_each_credentials(value, [](View) {});
  }

  void find_in_text() {
    for_each_credentials(text_, [this](View part) { hide(part); });
    for (size_t at = 0, size = 0; at < text_.size(); at += size + 1) {
      const View rest = text_.substr(at);
      size = static_cast<size_t>(std::ranges::find_if_not(rest, is_in_name) - rest.begin());
      const View name = rest.substr(0, size);
      if (at > 0 && View("?&#").find(text_[at - 1]) != kNowhere && rest.substr(size, 1) == "=") {
        const View value = up_to(rest.substr(size + 1), " \t\r\n\"'<>&");
        hide(value);
        if (speaks_of_a_secret(name)) add(value);
      } else if (name == "Bearer" || (!name.ends_with("Error") && speaks_of_a_secret(name))) {
        const View value = value_given_by(rest.substr(size));
        hide(value);
        if (value.size() >= 8) add(value);
      }
    }
  }

  std::string blanked() {
    for (const View secret : known_) {
      for (size_t at = 0; at < text_.size(); ++at) {
        hide(text_.substr(at, spelling_of(secret, text_.substr(at))));
      }
    }
    std::string out;
    for (size_t at = 0; at < text_.size(); ++at) {
      if (!is_secret_[at]) {
        out += text_[at];
      } else if (at == 0 || !is_secret_[at - 1]) {
        out += "***";
      }
    }
    return out;
  }

 private:
  void hide(View part) {
    if (part.empty()) return;
    std::fill_n(is_secret_.begin() + (part.data() - text_.data()), part.size(), true);
  }

  // Line by line, since a message may quote a key file in any way. Anything shorter is a setting,
  // and would blank half of the text.
  void add(View value) {
    constexpr size_t kShortest = 4;
    while (!(value = after(value, kBlanks)).empty()) {
      View line = up_to(value, "\n");
      value.remove_prefix(line.size());
      line = line.substr(0, line.find_last_not_of(kBlanks) + 1);
      if (line.size() >= kShortest && line != "true" && line != "false") known_.insert(line);
    }
  }

  void for_each_credentials(View text, const auto& use) {
    for (size_t at = 0; (at = text.find("://", at)) != kNowhere;) {
      const View credentials = credentials_in(text.substr(at += 3));
      use(credentials);
      if (const size_t colon = credentials.find(':'); colon != kNowhere) {
        add(credentials.substr(colon + 1));
      }
    }
  }

  const View text_;
  std::vector<bool> is_secret_;
  std::set<View> known_;  // Wherever they stand.
};

std::string as_utf8(View bytes) {
  std::string out;
  while (!bytes.empty()) {
    const size_t size = text::utf8_character_bytes(bytes);
    out += size == 0 ? "?" : bytes.substr(0, size);
    bytes.remove_prefix(std::max<size_t>(size, 1));
  }
  return out;
}

}  // namespace

std::string without_secrets(View text, const Variables& others) {
  constexpr size_t kMostRead = 64 << 10;
  // No word is cut, since a part of a secret would not be known for one.
  if (text.size() > kMostRead) text = text.substr(0, text.find_last_of(kBlanks, kMostRead) + 1);
  Secrets secrets(text);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const View name = up_to(*entry, "=");
    secrets.add_variable(name, after(View(*entry).substr(name.size()), "="));
  }
  for (const auto& [name, value] : others) secrets.add_variable(name, value);
  secrets.find_in_text();
  return secrets.blanked();
}

std::string storable_cause(View text) {
  constexpr size_t kHead = 2000;
  constexpr View kGap = "\n[...]\n";
  std::string cause = without_secrets(text);
  if (cause.size() > record::kLongestCause) {
    cause.replace(kHead, cause.size() + kGap.size() - record::kLongestCause, kGap);
  }
  return as_utf8(cause);
}

std::string current_exception_in_words() {
  const std::type_info* type = abi::__cxa_current_exception_type();
  if (type == nullptr) return "an exception";
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr), std::free);
  std::string name = readable ? readable.get() : type->name();
  try {
    throw;
  } catch (const std::exception& error) {
    return name + ": " + error.what();
  } catch (...) {
    return name;
  }
}

}  // namespace tfeventd::client
