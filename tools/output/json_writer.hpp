// Writes JSON as it goes, so that a document need not fit in memory.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string_view>

#include "tools/output/output.hpp"

namespace tacho {

class JsonWriter {
 public:
  explicit JsonWriter(TextBuffer& out) : out_(out) {}

  // `members` and `items` write the contents.
  template <std::invocable Members>
  void object(Members members) {
    enclose('{', members, '}');
  }
  template <std::invocable Items>
  void array(Items items) {
    enclose('[', items, ']');
  }
  template <std::invocable Members>
  void object(std::string_view name, Members members) {
    plain_key(name).object(members);
  }
  template <std::invocable Items>
  void array(std::string_view name, Items items) {
    plain_key(name).array(items);
  }

  // `name` is one of ours, and needs no escaping.
  template <class Value>
  void member(std::string_view name, const Value& content) {
    plain_key(name).value(content);
  }
  JsonWriter& plain_key(std::string_view name) {
    first_ ? out_.write('"', name, "\":") : out_.write(",\"", name, "\":");
    first_ = true;
    return *this;
  }
  JsonWriter& key(std::string_view name) {
    value(name);
    out_.write(':');
    first_ = true;
    return *this;
  }

  void value(std::string_view text);
  void value(const char* text) { value(std::string_view(text)); }
  void value(double number);  // NaN and the infinities become strings
  void value(float number);
  void value(std::nullptr_t) { raw("null"); }
  void value(bool truth) { raw(truth ? "true" : "false"); }
  template <std::integral Integer>
  void value(Integer number) {
    separate();
    out_.write(+number);
  }
  template <class Value>
  void value(const std::optional<Value>& content) {
    content ? value(*content) : value(nullptr);
  }
  template <class Range>
  void values(std::string_view name, const Range& range) {
    array(name, [&] {
      for (const auto& item : range) value(item);
    });
  }

  // A value, or members, that are JSON already.
  void raw(std::string_view json) {
    separate();
    out_.write(json);
  }

  // Ends a document.
  void end_line() {
    out_.write('\n');
    first_ = true;
  }

 private:
  TACHO_ALWAYS_INLINE void separate() {
    if (!first_) out_.write(',');
    first_ = false;
  }
  template <class Contents>
  void enclose(char open, Contents& contents, char close) {
    separate();
    out_.write(open);
    first_ = true;
    contents();
    out_.write(close);
    first_ = false;
  }
  template <class Real>
  void real(Real number);

  TextBuffer& out_;
  bool first_ = true;
};

// For a member that is null where its text is empty.
inline std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

// What `write` gives to the JsonWriter that it is called with.
template <class Write>
std::string json_text(Write write) {
  TextBuffer text;
  JsonWriter json(text);
  write(json);
  return std::string(text.text());
}

}  // namespace tacho
