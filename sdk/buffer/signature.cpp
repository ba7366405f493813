#include "sdk/buffer/signature.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace tacho {
namespace {

using std::string_view;

// In the normal form, this character stands for a lambda. The punctuation in an operator's name is replaced by the
// control characters that follow it, so that it is not mistaken for brackets or separators.
constexpr char kLambda = '\1';
constexpr string_view kPunctuation = "<>()[] ,*&:=";

// Each is replaced where it starts a word. A spelling comes before any other that is a prefix of it.
constexpr auto kSpellings = std::to_array<std::pair<string_view, string_view>>({
    {"(anonymous namespace)::", ""},
    {"{anonymous}::", ""},
    {"`anonymous-namespace'::", ""},
    {"`anonymous namespace'::", ""},
    {"__cxx11::", ""},
    {"__1::", ""},
    {"[abi:cxx11]", ""},
    {"struct ", ""},
    {"class ", ""},
    {"union ", ""},
    {"enum ", ""},
    {"__ptr64", ""},
    {"(void)", "()"},
    {"long long unsigned int", "unsigned long long"},
    {"long long int", "long long"},
    {"long unsigned int", "unsigned long"},
    {"long int", "long"},
    {"short unsigned int", "unsigned short"},
    {"short int", "short"},
    {"__int64", "long long"},
});

constexpr auto kLambdaTypes =
    std::to_array<string_view>({"<lambda(", "<lambda_", "(lambda)", "(lambda at ", "(anonymous class)"});

bool is_word(char c) {
  const auto byte = static_cast<unsigned char>(c);
  const bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
  return is_letter || (c >= '0' && c <= '9') || c == '_' || c == '$' || byte < ' ' || byte >= 0x80;
}

bool starts_with_word(string_view text) { return !text.empty() && is_word(text.front()); }
bool ends_with_word(string_view text) { return !text.empty() && is_word(text.back()); }

string_view take(string_view& text, std::size_t size) {
  const string_view taken = text.substr(0, size);
  text.remove_prefix(taken.size());
  return taken;
}

bool skip_prefix(string_view& text, string_view prefix) {
  return text.starts_with(prefix) && !take(text, prefix.size()).empty();
}

// A word, or else one character.
string_view take_token(string_view& text) {
  const auto word = static_cast<std::size_t>(std::ranges::find_if_not(text, is_word) - text.begin());
  return take(text, std::max<std::size_t>(word, 1));
}

// A bracket with all that it encloses, or else one character. Angle brackets in parentheses may be comparisons.
string_view take_group(string_view& text) {
  std::size_t size = 0;
  int brackets = 0;
  int angles = 0;
  while (size < text.size() && (size == 0 || brackets > 0 || angles > 0)) {
    const char c = text[size++];
    if (c == '(' || c == '[' || c == '{') ++brackets;
    if (c == ')' || c == ']' || c == '}') --brackets;
    if (brackets == 0) angles += static_cast<int>(c == '<') - static_cast<int>(c == '>');
  }
  return take(text, size);
}

// Up to a separator outside all brackets, which is dropped.
string_view take_item(string_view& list, char separator) {
  string_view rest = list;
  while (!rest.empty() && rest.front() != separator) take_group(rest);
  const string_view item = take(list, list.size() - rest.size());
  take(list, 1);
  return item;
}

// Writes a signature with spaces only between words, and with one spelling for what compilers spell differently.
template <class Text>
class Normaliser {
 public:
  Normaliser(string_view signature, Text& out) : rest_(signature), out_(out) {
    out_.assign();
    while (!rest_.empty()) {
      if (skip_prefix(rest_, " ")) {
        space_is_pending_ = true;
      } else if (!take_lambda() && !take_spelling()) {
        const string_view token = take_token(rest_);
        put(token);
        if (token == "operator") take_operator();
      }
    }
  }

 private:
  void put(string_view token) {
    if (token.empty()) return;
    if (std::exchange(space_is_pending_, false) && ends_with_word(out_.view()) && starts_with_word(token))
      out_.append(' ');
    out_.append(token);
  }

  bool take_spelling() {
    const auto* const found = std::ranges::find_if(kSpellings, [this](const auto& spelling) {
      const string_view from = spelling.first;
      return rest_.starts_with(from) && !(ends_with_word(from) && starts_with_word(rest_.substr(from.size())));
    });
    if (found == kSpellings.end()) return false;
    take(rest_, found->first.size());
    put(found->second);
    return true;
  }

  bool take_lambda() {
    if (std::ranges::none_of(kLambdaTypes, [this](string_view type) { return rest_.starts_with(type); })) return false;
    take_group(rest_);
    if (!skip_prefix(rest_, "::operator()")) skip_prefix(rest_, "::operator ()");
    put({&kLambda, 1});
    return true;
  }

  void take_operator() {
    skip_prefix(rest_, " ");
    string_view name = take(rest_, rest_.find('(', rest_.starts_with("()") ? 2 : 0));
    while (name.ends_with(' ')) name.remove_suffix(1);
    const auto put_hidden = [this](char c) {
      const std::size_t index = kPunctuation.find(c);
      out_.append(index == string_view::npos ? c : static_cast<char>(kLambda + 1 + static_cast<int>(index)));
    };
    if (starts_with_word(name)) put_hidden(' ');
    std::ranges::for_each(name, put_hidden);
  }

  string_view rest_;
  Text& out_;
  bool space_is_pending_ = false;
};

// Turns a piece of the normal form back into what people write.
void append_readable(string_view text, Signature::Name& out) {
  for (const char c : text) {
    const auto hidden = static_cast<std::size_t>(c - kLambda - 1);
    if (c == kLambda) {
      out.append("lambda");
    } else if (hidden < kPunctuation.size()) {
      out.append(kPunctuation[hidden]);
    } else {
      out.append(c, c == ',' ? " " : "");
    }
  }
}

// A template's parameter and its argument, from the list in brackets with which GCC and Clang end a signature.
struct Binding {
  string_view key;
  string_view value;
  bool is_argument;  // GCC also lists the typedefs that the signature uses, and parameters that have no name
  bool is_auto;      // it belongs to a generic lambda

  explicit Binding(string_view item) : key(take_item(item, '=')), value(item) {
    is_auto = key.starts_with("auto:") || key.ends_with(":auto");
    if (const std::size_t space = key.rfind(' '); space != string_view::npos) key.remove_prefix(space + 1);
    if (const std::size_t dots = key.rfind("..."); dots != string_view::npos) key.remove_prefix(dots + 3);
    is_argument = is_auto || (std::ranges::all_of(key, is_word) && !key.ends_with("_t"));
    // A parameter pack is in braces or angle brackets.
    if (value.size() >= 2 && (value.front() == '{' || value.front() == '<')) value = value.substr(1, value.size() - 2);
    // Only GCC and MSVC say in which function a lambda is.
    if (value.ends_with(kLambda) && value.find(',') == string_view::npos) value = value.substr(value.size() - 1);
  }
};

// GCC writes a class's parameters in the path, and lists them after the function's own. Clang writes the class's
// arguments in the path, and lists them first.
class Bindings {
 public:
  // Removes the list from the end of `text`.
  explicit Bindings(string_view& text) {
    for (string_view rest = text; !rest.empty();) {
      const string_view group = take_group(rest);
      if (!rest.empty() || !group.starts_with('[') || group.find('=') == string_view::npos) continue;
      text.remove_suffix(group.size());
      list_ = group.substr(1, group.size() - 2);
    }
    is_gcc_ = skip_prefix(list_, "with ") || list_.starts_with("with<");
  }

  // Writes the path with arguments in place of parameters, and drops the bindings that it has shown.
  void append_path(string_view path, Signature::Name& out) {
    if (!is_gcc_) {
      drop_those_in(path);
      return append_readable(path, out);
    }
    const string_view all = list_;
    for (int depth = 0; !path.empty();) {
      string_view token = take_token(path);
      depth += static_cast<int>(token == "<") - static_cast<int>(token == ">");
      for (string_view rest = all; depth > 0 && !rest.empty();) {
        const std::size_t before = all.size() - rest.size();
        const Binding binding(take_item(rest, ';'));
        if (binding.key != token) continue;
        token = binding.value;
        skip_prefix(path, "...");
        list_ = list_.substr(0, before);
        break;
      }
      append_readable(token, out);
    }
  }

  void append_arguments(bool of_lambda, Signature::Name& out) const {
    bool any = false;
    for (string_view rest = list_; !rest.empty();) {
      const Binding binding(take_item(rest, is_gcc_ ? ';' : ','));
      if (!binding.is_argument || binding.is_auto != of_lambda || binding.value.empty()) continue;
      out.append(std::exchange(any, true) ? ", " : "<");
      append_readable(binding.value, out);
    }
    if (any) out.append('>');
  }

 private:
  void drop_those_in(string_view path) {
    take(path, path.find('<'));
    for (string_view rest = list_; !rest.empty(); list_ = rest) {
      const string_view value = Binding(take_item(rest, ',')).value;
      const std::size_t at = path.find(value);
      if (at == string_view::npos) return;
      take(path, at + value.size());
    }
  }

  string_view list_;
  bool is_gcc_ = false;
};

}  // namespace

// The path starts after the return type, and runs through the functions that enclose a lambda or a local class.
void Signature::find_path(string_view text) {
  path_.assign();
  parameters_.assign();
  while (!text.empty()) {
    const bool returns_function = text.starts_with("(*") || text.starts_with("(&");
    const string_view piece = returns_function ? take(text, 2) : take_group(text);
    if (piece.starts_with('(') && !returns_function && !path_.view().ends_with("decltype")) {
      const string_view qualifiers = take(text, text.find_first_of(":()-"));
      parameters_.assign();
      append_readable(piece, parameters_);
      if (!qualifiers.empty()) parameters_.append(' ', qualifiers);
      if (!text.starts_with("::")) return;
    } else if (piece == " " && path_.view().ends_with(kLambda)) {
      return;
    } else if (piece == " " || piece == "*" || piece == "&" || piece.starts_with('(') ||
               (piece.starts_with('<') && starts_with_word(text))) {
      path_.assign();
    } else {
      path_.append(piece);
    }
  }
}

void Signature::parse(string_view signature, std::uint32_t line) {
  Normaliser(signature, normal_);
  string_view text = normal_.view();
  Bindings bindings(text);
  find_path(text);

  // A function's template arguments come before the lambdas inside it.
  string_view rest = path_.view();
  string_view scan = rest;
  while (!scan.empty() && !scan.starts_with("::\1") && !scan.starts_with(kLambda)) take_group(scan);
  name_.assign();
  bindings.append_path(take(rest, rest.size() - scan.size()), name_);
  bindings.append_arguments(false, name_);
  const std::size_t last_lambda = rest.rfind(kLambda);
  if (last_lambda != string_view::npos) {
    append_readable(take(rest, last_lambda + 1), name_);
    name_.append("_at_", line);
    append_readable(rest, name_);
    parameters_.assign();
  }
  bindings.append_arguments(true, name_);
  if (name_.empty()) name_.assign(signature);
}

}  // namespace tacho
