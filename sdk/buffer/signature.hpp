// Makes a short name for a function from its signature, as GCC, Clang or MSVC spells it.
//
//   void Pool<T>::add(U) [with U = int; T = float]      ->  Pool<float>::add<int>
//   auto main()::(anonymous class)::operator()() const  ->  main::lambda_at_27
//
// Return types, parameters and anonymous namespaces are left out. Nothing here uses the heap, and any text gives a
// name.
#pragma once

#include <cstdint>
#include <string_view>

#include "platform/text.hpp"

namespace tacho {

class Signature {
 public:
  using Name = FixedText<1024>;

  // `line` tells the lambdas of a function apart.
  void parse(std::string_view signature, std::uint32_t line);

  [[nodiscard]] std::string_view name() const { return name_.view(); }
  // What tells overloads apart, such as "(int) const". Empty for a lambda, and for a function of C.
  [[nodiscard]] std::string_view parameters() const { return parameters_.view(); }

 private:
  void find_path(std::string_view text);

  FixedText<8192> normal_;  // the signature in one spelling for all compilers
  Name path_;               // the part of it that names the function
  Name name_;
  Name parameters_;
};

}  // namespace tacho
