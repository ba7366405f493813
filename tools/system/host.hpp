// What the command needs of the system and the standard library lacks. All its text is UTF-8, on Windows too.
#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

#include "platform/process.hpp"
#include "platform/text.hpp"

namespace tacho {

constexpr int kStandardInput = 0;
constexpr int kStandardOutput = 1;
constexpr int kStandardError = 2;

bool is_terminal(int descriptor);

// Standard input, which from now on is read without any change to its line ends.
std::FILE* binary_standard_input();

// A path that opens this descriptor's file anew, even if the file has no name. Empty if the system has none.
std::string path_of_descriptor(int descriptor);

// Each of these sets errno if it fails, and returns -1 or false.

// Creates or empties a file that only its owner may read.
int open_output(const std::string& path);
bool write_all(int descriptor, std::string_view bytes);
bool close_output(int descriptor);
bool may_create_in(const std::string& folder);

// Makes a temporary folder that only its owner may enter. Throws if that fails.
std::string make_private_folder();

// An environment variable without its surrounding spaces; empty if it is not set.
inline std::string_view variable(const char* name) {
  const char* value = environment_variable(name);
  return trim(value != nullptr ? value : "");
}

// Sets an environment variable for the programs that this one starts.
void set_variable(const char* name, const std::string& value);

}  // namespace tacho
